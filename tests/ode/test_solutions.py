import itertools

import numpy as np
import pytest
import torch
from scipy.integrate import solve_ivp

from icldyn.ode.evaluation import NODES, classical_solution, evaluate
from icldyn.ode.prompts import draw_prompts
from icldyn.ode.solutions import exact_solution, sliced_mse
from icldyn.ode.solvers import SOLVERS
from icldyn.ode.streams import CPU, stream
from icldyn.ode.suites import suite_parameters


def tensor(*values):
    return torch.tensor(values, dtype=torch.float64)


def relative_error(parameters, steps, nodes=8):
    a1, a2, b1, b2, y0, t_end = parameters
    t = np.linspace(0, t_end, steps)
    # One step's dense output is less exact than its end points, so the steps are kept short.
    options = {"method": "DOP853", "rtol": 1e-12, "atol": 1e-14, "max_step": 0.05, "t_eval": t}
    expected = solve_ivp(lambda t, y: b1 * np.exp(b2 * t) - (a1 * t + a2) * y, (0, t_end), [y0], **options).y[0]
    found = exact_solution("linear", tensor(*parameters), torch.tensor(steps), 64, nodes).numpy()
    assert not found[steps:].any()
    return np.abs(found[:steps] - expected).max() / np.abs(expected).max()


def test_solutions_match_solve_ivp_over_the_test_ranges():
    corners = itertools.product((-2, 0, 2), (-3, 0, 3), (0, 3), (-5, 0, 5), (0.6,), (2,))
    inside = np.random.default_rng(0).uniform([-2, -3, -3, -5, -1, 1], [2, 3, 3, 5, 1, 2], (20, 6))
    assert max(relative_error(parameters, 5) for parameters in corners) < 1e-8
    assert max(relative_error(parameters, steps) for parameters in inside for steps in (5, 64)) < 1e-8


@pytest.mark.parametrize("parameters", [(1, 50, 2, 3, 1, 2), (1, 2, 2, 3, 1, 4), (-1, -2, 2, -3, 1, 4)])
def test_and_over_the_stiff_and_long_suites(parameters):
    assert relative_error(parameters, 5, NODES) < 1e-8


@pytest.mark.parametrize("a", [1.7, -2, 1e-12, 0])
def test_the_simple_equation_has_its_closed_form(a):
    t = np.linspace(0, 1.9, 7)
    expected = 0.1 * np.exp(a * t) + (np.expm1(a * t) / a if a else t)
    assert exact_solution("simple", tensor(a, 1, 0.1, 1.9), torch.tensor(7), 7).numpy() == pytest.approx(
        expected, rel=1e-12
    )


@pytest.mark.parametrize("name", SOLVERS)
def test_each_solver_has_the_order_it_declares(name):
    parameters, steps = tensor(0.5, 1, 1, 1.3, 0.5, 2), torch.tensor([41, 81, 161])
    errors = (
        classical_solution(name, "linear", parameters, steps, 161) - exact_solution("linear", parameters, steps, 161)
    ).abs()
    assert -np.polyfit(np.log(steps.numpy() - 1), np.log(errors.amax(-1).numpy()), 1)[0] == pytest.approx(
        SOLVERS[name].order, abs=0.06
    )


def test_eulers_first_steps_by_hand():
    parameters, steps = tensor(1, 1, 2, 0, 1, 2), torch.tensor(5)  # h = 0.5, p(0) = 1, p(0.5) = 1.5, q = 2
    first = [
        classical_solution(name, "linear", parameters, steps, 5)[1] for name in ("euler_explicit", "euler_implicit")
    ]
    assert first == pytest.approx([1.5, 2 / 1.75])


def test_a_singular_implicit_step_is_an_infinite_error():
    mse = evaluate("euler_implicit", "linear", tensor(0, -2, 1, 0, 1, 2)[None])["mse"][0]
    assert np.isposinf(mse[0])
    assert np.isfinite(mse[1:]).all()


def test_sliced_mse_ignores_the_padding():
    assert sliced_mse(tensor(1, 2, 9, np.nan), tensor(0, 0, 0, 0), torch.tensor(2)) == 2.5


@pytest.mark.parametrize("mixed", [False, True])
def test_a_batch_depends_only_on_its_seed_and_step(mixed):
    first, again, later = (
        draw_prompts("linear", 8, 11, 20, 64, mixed, stream(CPU, "training", 0, step)) for step in (5, 5, 6)
    )
    assert torch.equal(first.solutions, again.solutions)
    assert not torch.equal(first.solutions, later.solutions)
    assert (first.steps.min(), first.steps.max()) == (5, 20)
    assert (first.parameters[:, 0] == first.parameters[:, 1]).all() != mixed


def test_suites():
    base = {"alpha1": 0, "alpha2": 0, "beta1": 7, "beta2": 0, "y0": 0, "t_end": 1}
    grid = suite_parameters("linear", {"base": base, "axes": [("alpha1", -2, 2, 2), ("beta2", 0, 1, 2)]})
    assert grid[:, [0, 2, 3]].tolist() == [[-2, 7, 0], [-2, 7, 1], [2, 7, 0], [2, 7, 1]]
    ranges = dict.fromkeys(base, (0, 0)) | {"alpha1": (-2, 2), "t_end": (1, 2)}
    outside = suite_parameters("linear", {"stream": "outside", "count": 50, "ranges": ranges, "outside": True})
    assert len(outside) == 50
    assert (outside[:, 0].abs() > 1).all()


def van_der_pol(t, y):
    return torch.stack([y[1], (1 - y[0] ** 2) * y[1] - y[0] + torch.sin(t)])


@pytest.mark.parametrize("name", SOLVERS)
def test_and_on_a_forced_nonlinear_system(name):
    starts = np.array([[2.0, 0.0], [0.5, -1.0], [-1.0, 1.0]])
    options = {"method": "DOP853", "rtol": 1e-12, "atol": 1e-14}
    ends = [
        solve_ivp(lambda t, y: van_der_pol(tensor(t)[0], tensor(*y)), (0, 2), y, **options).y[:, -1] for y in starts
    ]
    errors = [
        np.abs(SOLVERS[name].solve(van_der_pol, torch.tensor(starts.T), times)[..., -1].numpy().T - ends).max()
        for times in (torch.linspace(0, 2, points, dtype=torch.float64) for points in (101, 201))
    ]
    assert np.log2(errors[0] / errors[1]) == pytest.approx(SOLVERS[name].order, abs=0.15)


def test_an_implicit_step_solves_its_equation_or_is_no_number():
    """y = y0 + y²/2 has the root 1 − √(1 − 2·y0), and none past y0 = 1/2."""
    found = SOLVERS["euler_implicit"].solve(lambda t, y: y**2, tensor(0.3, 0.7)[None], tensor(0, 0.5))[0, :, 1]
    assert found[0] == pytest.approx(1 - 0.4**0.5, rel=1e-12)
    assert found[1].isnan()
