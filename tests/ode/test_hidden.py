"""Hidden equations: the truth, the rivals and the model. The truths are solve_ivp, closed forms and SciPy's splines."""

import os
import signal
from dataclasses import replace

import numpy as np
import pytest
import torch
import yaml
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline
from support import ROOT

from icldyn import InputError
from icldyn.ode.hidden import interpolation
from icldyn.ode.hidden.evaluation import evaluate, sharpening
from icldyn.ode.hidden.families import FAMILIES, Family, uniform
from icldyn.ode.hidden.prompts import draw_problems, solved_prompts, training_prompts
from icldyn.ode.hidden.trainer import BATCHES_TOGETHER, USES, HiddenTrainer
from icldyn.ode.recipe import BlockShape, HiddenTraining
from icldyn.ode.streams import CPU, stream
from icldyn.store.formats.hidden_solvers import load_hidden_solver, save_hidden_solver
from icldyn.store.training import TrainingStopped, resume, train

RECIPE = HiddenTraining.from_dict(
    yaml.safe_load((ROOT / "config/recipes.yaml").read_text())["ode"]["hidden"]["training"]
)
K = np.arange(1, 5)
FIELDS = {
    "nonlinear": lambda t, y, p: -0.3 * y + p[:4] @ np.sin(K * np.pi * y / 2) + p[4:] @ np.cos(K * np.pi * y / 2),
    "noisy_linear": lambda t, y, p: p[2] * np.exp(p[3] * t) - (p[0] * t + p[1]) * y,
    "lotka_volterra": lambda t, y, p: [p[0] * y[0] - p[1] * y[0] * y[1], p[3] * y[0] * y[1] - p[2] * y[1]],
}
BLOWS_UP = Family("y′ = k·y²", lambda t, y, k: k * y**2, {"k": uniform(1, 1)}, {"y": uniform(0, 2)}, t_end=1)


def tiny(name="nonlinear", steps=20, device=CPU, compile="auto"):
    training = replace(RECIPE.stretched(steps / RECIPE.steps), architecture=BlockShape(16, 1, 16), prompts=2)
    return HiddenTrainer(FAMILIES[name], 1, training, 0, device, compile)


@pytest.mark.parametrize("suite", ["held_out", "wide_parameters", "outer_initial"])
@pytest.mark.parametrize("name", FAMILIES)
def test_the_truth_matches_solve_ivp_where_solutions_bend_most(name, suite):
    family, generator = FAMILIES[name], stream(CPU, "tests")
    parameters, initial = draw_problems(family, 2000, 1, generator, suite)
    exact, t = (
        solved_prompts(family, parameters, initial, generator).exact[:, 0].numpy(),
        np.linspace(0, family.t_end, 16),
    )
    options = {"method": "DOP853", "rtol": 1e-13, "atol": 1e-14, "max_step": t[1] / 3, "t_eval": t}
    for i in [0, 1, *np.abs(np.diff(exact, 4)).max((1, 2)).argsort()[-4:]]:
        start, args = initial[:, i, 0].numpy(), (parameters[:, i].numpy(),)
        assert exact[i] == pytest.approx(solve_ivp(FIELDS[name], t[[0, -1]], start, args=args, **options).y, abs=1e-8)


def test_the_families_are_drawn_as_the_manual_says():
    parameters, initial = draw_problems(FAMILIES["nonlinear"], 20_000, 1, stream(CPU, "tests"))
    assert parameters.std(1).numpy() == pytest.approx(np.tile(0.5 / K, 2), rel=0.03)
    assert (initial.min(), initial.max()) == pytest.approx((-2, 2), abs=0.01)
    wide = draw_problems(FAMILIES["nonlinear"], 20_000, 1, stream(CPU, "tests"), "wide_parameters")
    assert torch.allclose(wide[0], 1.5 * parameters)
    outer = draw_problems(FAMILIES["nonlinear"], 20_000, 1, stream(CPU, "tests"), "outer_initial")[1]
    assert (outer.abs().min(), outer.abs().max(), outer.mean()) == pytest.approx((2, 3, 0), abs=0.05)
    exact, shown = training_prompts(FAMILIES["noisy_linear"], 100, 20, stream(CPU, "tests"))
    assert torch.equal(exact[..., 0], shown[..., 0])
    assert (shown - exact)[..., 1:].std() == pytest.approx(0.1, rel=0.02)


def test_a_solution_that_blows_up_is_no_number_and_spoils_no_other():
    initial = torch.tensor([[[0.5, 0.9, 1.9]]], dtype=torch.float64)
    found, t = (
        solved_prompts(BLOWS_UP, torch.ones(1, 1), initial, stream(CPU, "")).exact[0, :, 0].numpy(),
        np.linspace(0, 1, 16),
    )
    assert found[:2] == pytest.approx(1 / (1 / np.array([[0.5], [0.9]]) - t), rel=1e-8)
    assert np.array_equal(np.isnan(found[2]), t > 1 / 1.9)
    with pytest.raises(InputError, match=r"from k = 1, y = 1\.\d+ blows up"):
        training_prompts(BLOWS_UP, 1, 4, stream(CPU, "tests"))
    rooted = replace(BLOWS_UP, field=lambda t, y, k: k * y.sqrt())
    assert evaluate("least_squares", rooted, "outer_initial", 2, 17)["mse"].shape == (0, 17)


def test_interpolation_is_the_line_through_the_two_nearest_and_the_natural_spline(monkeypatch):
    starts = torch.tensor([-2, 1.5, -1.2, 0.1, -0.5, 0.8, 2, 1.1, -1.6], dtype=torch.float64)
    context, query = torch.stack([starts, starts.sin()], 1)[None, :, None], torch.tensor([[0.2]], dtype=torch.float64)
    line = np.sin(0.1) + 0.1 * (np.sin(0.8) - np.sin(0.1)) / 0.7
    assert interpolation.linear(context, query)[0, 0].tolist() == pytest.approx([0.2, line])
    monkeypatch.setattr(interpolation, "SMOOTHINGS", interpolation.SMOOTHINGS[:1])
    natural = CubicSpline(starts.sort().values, starts.sort().values.sin(), bc_type="natural")
    assert interpolation.spline(context, query)[0, 0].tolist() == pytest.approx([0.2, float(natural(0.2))], abs=1e-8)


@pytest.mark.parametrize("rival", ["interpolation", "spline"])
def test_interpolation_is_exact_for_a_linear_system(rival):
    initial = dict.fromkeys("xv", uniform(-1, 1))
    spring = Family("", lambda t, y, k: (y[1], 1 - k * y[0]), {"k": uniform(1, 2)}, initial, t_end=2)
    mse = evaluate(rival, spring, "held_out", 16, 8)["mse"]
    assert np.isnan(mse[:, :3]).all()
    assert np.median(mse[:, 3:]) < 1e-16


def test_the_spline_averages_noise_that_interpolation_copies():
    nearest, spline = (
        evaluate(r, FAMILIES["noisy_linear"], "held_out", 32, 17)["mse"] for r in ("interpolation", "spline")
    )
    assert np.median(spline[:, 12:]) < 0.1**2 / 3 < np.median(nearest[:, 12:])


@pytest.mark.parametrize(
    ("name", "most"), [("nonlinear", 1e-9), ("lotka_volterra", 1e-7), ("noisy_linear", 0.1**2 / 10)]
)
def test_least_squares_recovers_the_equation(name, most):
    mse = evaluate("least_squares", FAMILIES[name], "held_out", 24, 12)["mse"]
    assert np.isnan(mse[:, 0]).all()
    assert np.median(mse[:, -1]) < most


@pytest.mark.parametrize("name", ["nonlinear", "lotka_volterra"])
def test_a_prediction_sees_only_its_first_point_and_the_examples_before_it(name):
    trainer = tiny(name)
    shown = trainer.batch().shown
    spoiled = shown.clone()
    spoiled[:, 10, :, 1:] += 1
    spoiled[:, 11:] += 1
    before, after = trainer.model.solve(shown), trainer.model.solve(spoiled)
    assert torch.equal(before[:, :11], after[:, :11])
    assert not torch.allclose(before[:, 11, :, 1:] + 1, after[:, 11, :, 1:])
    assert torch.allclose(trainer.model.predict(shown[0, :5], shown[0, 5, None, :, 0])[0], before[0, 5], atol=1e-5)


def test_every_method_meets_the_same_queries_and_other_swaps_only_the_context():
    class Repeating:
        """Answers with the solution that it is shown, which it could not in truth."""

        def solve(self, shown):
            starts.append(shown[..., 0])
            return shown

    starts = []
    rooted = Family("", lambda t, y, k: k.sqrt() * y, {"k": uniform(-1, 2)}, {"y": uniform(1, 2)}, t_end=1, points=4)
    found = evaluate(Repeating(), rooted, "held_out", 16, 17)
    assert 4 < len(found["mse"]) == len(evaluate("spline", rooted, "held_out", 16, 17)["mse"]) < 16
    assert np.isfinite(found["other"]).all()
    assert not found["mse"].any()
    assert found["other"].min() > 0
    assert torch.equal(*starts)


def test_a_prompt_serves_a_few_steps_in_new_orders_and_is_never_held_out():
    trainer, starts = tiny(), []
    for trainer.step in (0, 1, BATCHES_TOGETHER, BATCHES_TOGETHER * USES):
        starts.append(trainer.batch().exact[..., 0].flatten().tolist())
    assert starts[0] != starts[2]
    assert sorted(starts[0]) == sorted(starts[2])
    held_out = draw_problems(FAMILIES["nonlinear"], 64, 24, stream(CPU, "hidden held_out"))[1].flatten().tolist()
    assert not set(starts[0]) & {*starts[1], *starts[3], *held_out}


def test_a_stopped_training_ends_with_the_weights_of_an_undisturbed_one(tmp_path):
    whole, stopped, resumed = (tiny("noisy_linear") for _ in range(3))
    train(whole, tmp_path / "unused", 1e9, {}, "")
    with pytest.raises(TrainingStopped):
        train(stopped, tmp_path / "checkpoint", 1e9, {7: lambda: os.kill(os.getpid(), signal.SIGTERM)}, "")
    resume(resumed, tmp_path / "checkpoint")
    assert resumed.step == 8
    train(resumed, tmp_path / "checkpoint", 1e9, {}, "")
    torch.testing.assert_close(resumed.state(), whole.state(), rtol=0, atol=0)


def test_a_short_training_learns_from_its_examples_and_survives_saving(tmp_path):
    family, training = FAMILIES["noisy_linear"], replace(RECIPE.stretched(200 / RECIPE.steps), prompts=8)
    trainer = HiddenTrainer(family, 1, training, 0, CPU)
    train(trainer, tmp_path / "checkpoint", 1e9, {}, "")
    save_hidden_solver(tmp_path / "final", trainer.model, family)
    model = load_hidden_solver(tmp_path / "final")
    found = evaluate(model, family, "held_out", 64, 24)
    assert found["mse"] == pytest.approx(evaluate(trainer.model, family, "held_out", 64, 24)["mse"], rel=1e-3)
    own, other = (np.median(found[name], 0) for name in ("mse", "other"))
    assert 10 * own[-1] < min(own[0], other[-1])
    shown = sharpening(model, family)
    errors = ((shown["predicted"] - shown["exact"]) ** 2).mean((1, 2, 3))
    assert errors[-1] < errors[0]


def test_off_the_cpu_the_loss_reads_nothing_back_and_compiles_as_one_graph():
    trainer = tiny("lotka_volterra")
    shown = trainer.batch().shown.to("meta")
    trainer.model.to("meta")
    inputs = [trainer.model.encode(shown)] * 2
    trainer._loss(*inputs).backward()
    assert torch.compile(trainer._loss, backend="eager", fullgraph=True)(*inputs).shape == ()


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("compile", ["never", "always"])
def test_cuda_takes_the_cpus_steps(compile):
    torch.compiler.reset()
    trainers = [tiny("lotka_volterra"), tiny("lotka_volterra", device=torch.device("cuda"), compile=compile)]
    for trainer in trainers * 5:
        trainer.advance()
    assert trainers[1].losses.tolist() == pytest.approx(trainers[0].losses.tolist(), rel=1e-2)
