import os
import signal
from dataclasses import replace

import numpy as np
import pytest
import torch
import yaml
from support import ROOT

from icldyn.ode.body import causal_mask
from icldyn.ode.evaluation import controls, evaluate, rising_prompts
from icldyn.ode.model import InContextSolver
from icldyn.ode.prompts import draw_parameters
from icldyn.ode.recipe import Training
from icldyn.ode.streams import CPU, stream
from icldyn.ode.trainer import Trainer
from icldyn.store.formats.solvers import load_solver, save_solver
from icldyn.store.formats.weights import read_header
from icldyn.store.training import TrainingStopped, resume, train

RECIPES = yaml.safe_load((ROOT / "config/recipes.yaml").read_text())["ode"]["recipes"]
EQUATIONS = draw_parameters("linear", (48,), stream(CPU, "tests"))


def recipe(name):
    return Training.from_dict(RECIPES[name]["linear"]["training"])


def tiny(name, steps=50, device=CPU, **changes):
    full = recipe(name)
    small = replace(full.architecture, width=16, heads=1, hidden=16)
    return Trainer(
        "linear", 1, replace(full.stretched(steps / full.steps), architecture=small, prompts=4, **changes), 0, device
    )


def test_the_paper_recipe_is_the_papers():
    paper = recipe("paper")
    rates = [paper.schedule.rate(step) for step in (0, 5000, 10_000, 50_000, 55_000, 60_000, 599_999)]
    assert rates == pytest.approx([1e-6, 1.505e-4, 3e-4, 3e-4, 1.55e-4, 1e-5, 1e-5])
    assert [paper.batch(step) for step in (0, 1999, 2000, 30_000, 599_999)] == [
        (64, 11),
        (64, 11),
        (64, 13),
        (64, 41),
        (64, 41),
    ]
    assert [paper.curriculum.most_steps(step, 64) for step in (0, 30_000)] == [5, 64]
    with torch.device("meta"):
        weights = sum(weight.numel() for weight in InContextSolver("linear", 12, paper.architecture).parameters())
    assert weights == pytest.approx(9.6e6, rel=0.01)


@pytest.mark.parametrize("equation", ["linear", "simple"])
def test_the_default_recipe_has_the_papers_prompts(equation):
    small = Training.from_dict(RECIPES["small"][equation]["training"])
    assert {small.batch(step)[1] for step in range(small.steps)} == set(range(11, 42, 2))
    assert small.curriculum.most_steps(small.steps - 1, small.architecture.padded) == 64


@pytest.mark.parametrize("name", RECIPES)
def test_a_prediction_sees_neither_its_own_solution_nor_later_ones(name):
    model = tiny(name).model
    prompts = rising_prompts("linear", EQUATIONS[:2], model.architecture.padded)
    spoiled = prompts.solutions.clone()
    spoiled[:, 10:] += 1
    before, after = model.solve(prompts), model.solve(prompts._replace(solutions=spoiled))
    assert torch.equal(before[:, :11], after[:, :11])
    assert not torch.equal(before[:, 11], after[:, 11])


@pytest.mark.parametrize("name", RECIPES)
def test_off_the_cpu_the_loss_reads_nothing_back_and_compiles_as_one_graph(name):
    trainer = tiny(name)
    prompts = trainer.batch()
    tokens = torch.randn(2, 9, 16)
    masked, usual = (
        trainer.model.body(inputs_embeds=tokens, attention_mask=mask)[0] for mask in (causal_mask(tokens), None)
    )
    assert torch.allclose(masked, usual, atol=1e-5)
    trainer.model.to("meta")  # its tensors have no values, so any look at one raises
    inputs = [tensor.to("meta") for tensor in (*prompts[:2], trainer.model.encode(prompts.solutions))]
    trainer._loss(*inputs).backward()
    assert torch.compile(trainer._loss, backend="eager", fullgraph=True)(*inputs).shape == ()


def test_a_short_training_learns_and_survives_saving(tmp_path):
    full = recipe("fast")
    trainer = Trainer("linear", 2, full.stretched(300 / full.steps), 0, CPU)
    untrained = np.median(evaluate(trainer.model, "linear", EQUATIONS)["mse"])
    train(trainer, tmp_path / "checkpoint", 1e9, {300: lambda: save_solver(tmp_path / "final", trainer.model)}, "")
    trained = evaluate(load_solver(tmp_path / "final"), "linear", EQUATIONS)["mse"]
    assert np.median(trained) < untrained / 30
    assert trained == pytest.approx(evaluate(trainer.model, "linear", EQUATIONS)["mse"], rel=1e-3)

    found = controls(trainer.model, EQUATIONS)
    for name in ("none", "other"):  # the first example has no context to take away
        assert found[name][:, 0] == pytest.approx(found["own"][:, 0], rel=1e-2)
    assert found["fixed_grid"][:, 0] == pytest.approx(found["none"][:, -1], rel=1e-2)
    assert np.median(found["other"][:, -1]) > 3 * np.median(found["own"][:, -1])
    orders = [np.log2(np.median(found[name][:, 17] / found[name][:, 38])) / 2 for name in ("linear", "cubic")]
    assert orders == pytest.approx([2, 4], abs=0.6)  # of the interpolation, as the step halves


@pytest.mark.parametrize("name", ["paper", "small"])
def test_the_order_of_the_parameters_in_x_cannot_matter(name):
    """With β before α, and the read-in's random columns in that order, training takes the very same course."""
    usual, swapped = tiny(name, 10), tiny(name, 10)
    order = torch.arange(swapped.model.read_x.in_features)
    order[:4] = torch.tensor([2, 3, 0, 1])
    swapped.model.read_x.weight.data = swapped.model.read_x.weight.data[:, order]
    swapped.model.read_x.register_forward_pre_hook(lambda _, inputs: inputs[0][..., order])
    for trainer in (usual, swapped) * 10:
        trainer.advance()
    assert swapped.losses.numpy() == pytest.approx(usual.losses.numpy(), rel=1e-3)


def test_mixed_prompts_score_each_equation_at_each_grid():
    class Recalling(InContextSolver):
        """Off by y0 everywhere, and sure that its prompt holds different equations."""

        def solve(self, prompts):
            assert (prompts.parameters[:, 0] != prompts.parameters[:, 1]).all()
            return prompts.solutions + prompts.parameters[..., 4:5]

    found = evaluate(Recalling("linear", 1, recipe("fast").architecture), "linear", EQUATIONS, mixed=True)["mse"]
    assert found == pytest.approx(np.tile(EQUATIONS[:, 4:5].numpy() ** 2, 41))


@pytest.mark.parametrize("name", RECIPES)
def test_a_stopped_training_ends_with_the_weights_of_an_undisturbed_one(tmp_path, name):
    checkpoint, whole = tmp_path / "checkpoint", tiny(name)
    train(whole, tmp_path / "unused", 1e9, {}, "")
    for stop in (1, 27, None):
        trainer = tiny(name)
        resume(trainer, checkpoint)
        if stop is None:
            assert trainer.step == 28
            train(trainer, checkpoint, 1e9, {}, "")
        else:
            with pytest.raises(TrainingStopped, match="resume"):
                train(trainer, checkpoint, 1e9, {stop: lambda: os.kill(os.getpid(), signal.SIGTERM)}, "")
    assert all(torch.equal(tensor, trainer.state()[key]) for key, tensor in whole.state().items())


def test_a_damaged_checkpoint_is_passed_over_with_a_warning(tmp_path, caplog):
    checkpoint, trainer = tmp_path / "checkpoint", tiny("fast")
    train(tiny("fast", 5), checkpoint, 0, {}, "")
    checkpoint.write_bytes(checkpoint.read_bytes()[:-100])
    resume(trainer, checkpoint)
    assert trainer.step == 0
    assert "Training starts afresh" in caplog.text


@pytest.mark.parametrize("name", RECIPES)
def test_a_non_finite_loss_stops_and_keeps_the_last_good_checkpoint(tmp_path, name):
    trainer, checkpoint = tiny(name), tmp_path / "checkpoint"
    advance = trainer.advance

    def poisoned():
        if trainer.step == 7:
            trainer.model.read_out.bias.data[0] = torch.inf
        advance()

    trainer.advance = poisoned
    with pytest.raises(TrainingStopped, match=r"not finite at step 7.*last good checkpoint"):
        train(trainer, checkpoint, 0, {}, "")
    assert read_header(checkpoint, "checkpoint")["step"] == 7
    again = tiny(name)
    resume(again, checkpoint)
    assert again.first_bad_step() is None


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("precision", ["tf32", "bfloat16"])
def test_cuda_trains_through_the_compiled_graphs_and_resumes(tmp_path, monkeypatch, precision):
    monkeypatch.setattr("icldyn.ode.optimisation.FEWEST_COMPILED_STEPS", 100)
    trainer, again = (tiny("paper", 200, torch.device("cuda"), precision=precision, loss="root") for _ in range(2))
    trainer.training = replace(trainer.training, schedule=replace(trainer.training.schedule, final=3e-3))
    train(trainer, tmp_path / "checkpoint", 0, {}, "")
    assert trainer.losses[-30:].mean() < trainer.losses[10:40].mean()
    assert trainer.compiled_steps or trainer.notices  # a node may have no compiler
    resume(again, tmp_path / "checkpoint")
    again.advance()
    assert again.losses[-1].item() == pytest.approx(trainer.losses[-1].item(), rel=1e-2)


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize(("name", "gap"), [("paper", 5e-3), ("small", 1e-3)])
def test_cudas_replayed_step_has_the_loss_and_gradients_of_a_plain_one_in_float32(name, gap):
    torch.compiler.reset()
    training, device = recipe(name), torch.device("cuda")
    fast = Trainer("linear", 2, training, 0, device, compile="always")
    plain = Trainer("linear", 2, replace(training, precision="float32"), 0, device, compile="never")
    for step in (0, training.steps // 40, training.steps - 1):  # each with other weights and another batch
        fast.model.load_state_dict(plain.model.state_dict())
        for trainer in (fast, plain):
            trainer.step = step
            trainer.advance()
        assert fast.losses[step].item() == pytest.approx(plain.losses[step].item(), rel=gap)
        ours, theirs = (torch.cat([w.grad.flatten() for w in each._weights]) for each in (fast, plain))
        assert (ours - theirs).norm() < gap * theirs.norm()
    if fast.notices:
        pytest.skip(fast.notices[0])  # a node may have no compiler
