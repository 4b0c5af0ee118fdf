"""Each criterion of the second study gives each verdict, on errors that are made up to deserve it."""

from dataclasses import asdict, replace

import numpy as np
import pytest

from icldyn.analysis.catalogue import catalogue
from icldyn.analysis.ode.claims import CLAIMS
from icldyn.analysis.ode.control_claims import CONTROLS
from icldyn.analysis.ode.evidence import STEPS, OdeEvidence
from icldyn.analysis.ode.hidden_claims import HIDDEN_CLAIMS
from icldyn.analysis.ode.measures import misfit_above_a_floor
from icldyn.analysis.ode.model_free import FINDINGS
from icldyn.analysis.ode.tables import table1
from icldyn.analysis.verdicts import itemise, judge
from icldyn.store.runs import EvaluatedSolver, SuiteResult
from icldyn.study.ode import RIVALS

RULES = {claim.number: claim for claim in (*CLAIMS, *CONTROLS, *FINDINGS, *HIDDEN_CLAIMS)}
SUITES = ("held_out", "outside", "easy", "stiff", "long", "controls", "alpha_map", "beta_map")
HIDDEN_SUITES = ("held_out", "wide_parameters", "outer_initial")
N, FIRST_ORDER, COUNTS = 256, (STEPS - 1.0) ** -2, np.arange(24)
MODEL = "gpt2-4l"


def blend(x, exponential):
    """From a power law at 0 to an exponential at 1. Halfway, each misfits it equally."""
    straight, logarithmic = ((values - values[0]) / values.std() for values in (1.0 * x, np.log(x)))
    return np.exp(-exponential * straight - (1 - exponential) * logarithmic)


def either_side(spread):
    """A factor for each equation, whose median is 1 in every run of sixteen."""
    return np.exp(spread * np.tile(np.linspace(-1, 1, 16), N // 16).reshape(16, -1).T.ravel())[:, None]


class MadeUp(OdeEvidence):
    """``changes`` replace arrays by ``(method, suite, dataset)``. Otherwise every method is about as good as Euler."""

    def __init__(self, changes, seeds=3, **scale):
        solvers = [EvaluatedSolver(f"gpt2-{n}l", "linear", n, seed, **scale) for n in (2, 4) for seed in range(seeds)]
        solvers += [EvaluatedSolver(name, "linear") for name in ("euler_explicit", "euler_implicit", "interpolation")]
        results = [SuiteResult(s, suite, f"{s.method}/{suite}/{s.seed}") for s in solvers for suite in SUITES]
        simple = [EvaluatedSolver(MODEL, "simple", 4, seed) for seed in range(seeds)]
        results += [SuiteResult(s, "example", f"{s.method}/example/{s.seed}") for s in simple]
        solvers = [EvaluatedSolver(MODEL, "own", 4, 0, hidden=True)]
        solvers += [EvaluatedSolver(name, "own", hidden=True) for name in RIVALS]
        results += [SuiteResult(s, suite, f"own-{s.method}/{suite}/0") for s in solvers for suite in HIDDEN_SUITES]
        super().__init__(None, list(map(asdict, results)))
        self._changes = changes

    def arrays(self, path, kind="errors"):
        method, suite, seed = path.split("/")
        hidden, wide = method.startswith("own-"), 2 if "map" in suite else 1
        parameters = np.random.default_rng(0).uniform([-1, -2, -2, -3, -1, 1], [1, 2, 2, 3, 1, 2], (N, 6)) * wide
        usual = 1 / (1.0 + COUNTS) if hidden else FIRST_ORDER
        found = dict.fromkeys(("mse", "own", "none", "other", "linear"), usual) | {"size": np.ones(41)}
        found["fixed_grid"] = np.ones(2)
        found |= {dataset: value for (*place, dataset), value in self._changes.items() if place == [method, suite]}
        found = {name: value(seed, parameters) if callable(value) else value for name, value in found.items()}
        found = {name: np.broadcast_to(value, (N, value.shape[-1])) for name, value in found.items()}
        return found | {"parameters": parameters, "contexts": np.array([5, 40])}


def scaled(factor, *suites, method=MODEL, dataset="mse", curve=FIRST_ORDER):
    return {(method, suite, dataset): factor * curve * either_side(0.5) for suite in suites}


def hidden(factor, *suites, dataset="mse", curve=None):
    curve = 1 / (1.0 + COUNTS) if curve is None else curve
    return scaled(factor, *suites, method=f"own-{MODEL}", dataset=dataset, curve=curve)


def rough(curve):
    """Each equation's own curve strays from it, in pairs that cancel."""
    half = np.random.default_rng(1).normal(0, 0.1, (N // 2, len(curve)))
    return curve * np.exp(np.concatenate([half, -half]))


def implicit_order(order):
    orders = order + np.random.default_rng(2).permutation(np.log(either_side(0.2)))
    return {("euler_implicit", "held_out", "mse"): FIRST_ORDER**orders}


def beyond(factor, rate=1):
    """Inside the training range, which is most of what a contour sees, it is far better than Euler."""

    def errors(_, parameters):
        outside = (np.abs(parameters[:, 2:4]) > [2, 3]).any(axis=1)
        noise = np.ones((N, 1))
        noise[outside, 0] = np.exp(np.random.default_rng(0).permutation(np.linspace(-0.3, 0.3, outside.sum())))
        curve = (FIRST_ORDER / FIRST_ORDER[-1]) ** (rate * noise) * FIRST_ORDER[-1]
        return np.where(outside[:, None], factor * noise * curve, 0.01 * FIRST_ORDER)

    return {(MODEL, "beta_map", "mse"): errors}


def slopes(spread):
    def curves(width, seed):
        return FIRST_ORDER ** (1 + width * np.random.default_rng(seed).permutation(np.log(either_side(0.1))))

    widths = {MODEL: (spread, 0), "euler_explicit": (1, 1), "euler_implicit": (1, 1)}
    jitter = np.random.default_rng(3).normal(1, 0.003, (N, 1))
    return {(method, suite, "mse"): curves(*widths[method]) ** jitter for method in widths for suite in SUITES[-2:]}


def by_seed(factor):
    def errors(scale):
        return lambda seed, _: scale * FIRST_ORDER * (0.9, 1, 1.1)[int(seed)]

    return {(MODEL, "held_out", "mse"): errors(0.9), (MODEL, "outside", "mse"): errors(factor)}


def when_stiff(factor, suite="held_out"):
    """Elsewhere it is better than Euler, so only the right quarter can give the verdict."""

    def errors(_, parameters):
        stiffness = (parameters[:, :1] * np.linspace(0, 1, 9) * parameters[:, 5:] + parameters[:, 1:2]).max(1)
        return FIRST_ORDER * either_side(0.5) * np.where(stiffness > np.quantile(stiffness, 0.7), factor, 0.01)[:, None]

    return scaled(0.01, "held_out", "alpha_map") | {(MODEL, suite, "mse"): errors}


def accurate(share):
    def errors(low, seed):
        return np.where(np.random.default_rng(seed).permutation(N) < low * N, 1e-3, 1)[:, None] * np.ones(41)

    shares = {MODEL: (share, 0), "euler_explicit": (0.5, 1), "euler_implicit": (0.5, 1)}
    return {(method, "outside", "mse"): errors(*shares[method]) for method in shares}


def hidden_form(exponential):
    return {(f"own-{MODEL}", "held_out", "mse"): rough(np.r_[2, blend(COUNTS[1:], exponential)])}


# How each rule's errors are made from a number, and the numbers for which it holds, is inconclusive and fails.
WORLDS = {
    1: (lambda k: scaled(k, "held_out"), 1.2, 2, 4),
    2: (lambda k: {(MODEL, "held_out", "mse"): rough(blend(STEPS, k))}, 1, 0.5, 0),
    3: (beyond, 1, 2, 5),
    4: (by_seed, 0.5, 1, 2),
    5: (lambda k: scaled(k, "easy"), 3, 1, 0.3),
    6: (implicit_order, 2, 1.75, 1),
    7: (when_stiff, 0.3, 1, 3),
    8: (slopes, 3, 1, 0.3),
    9: (lambda k: beyond(1, rate=k), 1, 0.5, 0.2),
    10: (
        lambda k: {(MODEL, "example", "mse"): lambda seed, _: STEPS ** (k + 0.03 * (int(seed) - 1))},
        -1.5,
        -0.92,
        -0.6,
    ),
    11: (lambda k: {(MODEL, "controls", "fixed_grid"): np.c_[np.ones(N), k * either_side(0.5)]}, 0.5, 1, 2),
    12: (lambda k: scaled(k, "controls", dataset="none"), 4, 2, 1),
    13: (lambda k: scaled(k, "controls", dataset="other"), 2, 10, 100),
    14: (lambda k: scaled(k, "controls", dataset="own"), 0.3, 1, 3),
    15: (lambda k: scaled(np.where(STEPS == 33, k, 0.1), "held_out"), 0.5, 1, 1.5),
    16: (accurate, 0.9, 0.5, 0.1),
    17: (lambda k: scaled(0.3, "long") | scaled(k, "stiff"), 0.3, 1, 3),
    18: (implicit_order, 1, 1.25, 2),
    19: (lambda k: {("euler_explicit", "held_out", "mse"): rough(blend(STEPS, k))}, 0, 0.5, 1),
    20: (lambda k: scaled(k, "controls", method="interpolation"), 0.01, 0.1, 1),
    21: (lambda k: hidden(k, "held_out", dataset="other"), 100, 10, 1),
    22: (lambda k: hidden(k, "held_out"), 0.3, 1, 3),
    23: (lambda k: scaled(k, "held_out", method="own-spline", curve=1 / (1.0 + COUNTS)), 3, 1, 0.3),
    24: (lambda k: hidden(k, "held_out"), 1, 2, 4),
    25: (hidden_form, 1, 0.5, 0),
    26: (lambda k: hidden(0.3, "wide_parameters") | hidden(k, "outer_initial"), 0.3, 1, 3),
    27: (lambda k: scaled(k, "held_out", method="own-fitted_field", curve=1 / (1.0 + COUNTS)), 3, 1, 0.3),
}


def verdict(number, evidence):
    model = f"own-{MODEL}" if RULES[number] in HIDDEN_CLAIMS else MODEL
    return judge([RULES[number]], evidence, [model]).rows[0]["verdict"]


@pytest.mark.parametrize("number", RULES)
def test_each_rule_gives_each_verdict(number):
    world, *knobs = WORLDS[number]
    assert [verdict(number, MadeUp(world(knob))) for knob in knobs] == ["holds", "inconclusive", "fails"]


def test_depth_is_not_tested_with_two_seeds():
    assert verdict(4, MadeUp(by_seed(0.5), seeds=2)) == "not tested"


def test_depths_within_the_margin_are_called_equal_on_either_side_of_one():
    for factor in (0.9, 1.1):
        errors = {(MODEL, "outside", "mse"): lambda seed, _, k=factor: k * FIRST_ORDER * (0.99, 1, 1.01)[int(seed)]}
        (row,) = judge([RULES[4]], MadeUp(errors), [MODEL]).rows
        assert (row["verdict"], row["note"]) == ("inconclusive", "equal, within a factor of 1.25")


def test_a_verdict_does_not_hold_if_trainings_disagree_about_it():
    def errors(*factors):
        return {(MODEL, "easy", "mse"): lambda seed, _: factors[int(seed)] * FIRST_ORDER}

    assert [verdict(5, MadeUp(errors(*each))) for each in ((2.9, 3, 3.1), (0.5, 3, 4))] == ["holds", "inconclusive"]


def test_an_error_that_rises_exponentially_does_not_fall_exponentially():
    assert verdict(2, MadeUp({(MODEL, "held_out", "mse"): rough(1 / blend(STEPS, 1))})) == "fails"


def test_an_exponential_above_a_floor_is_not_taken_for_a_power_law():
    world = {(MODEL, "held_out", "mse"): rough(np.exp(-0.25 * STEPS) + 0.003)}
    parts = {
        row["quantity"].partition(":")[0]: row["verdict"] for row in itemise([RULES[2]], MadeUp(world), [MODEL]).rows
    }
    assert (parts["without floors"], parts["with floors"]) == ("fails", "holds")
    assert verdict(2, MadeUp(world)) == "inconclusive"


@pytest.mark.parametrize("floor", [0, 1e-4, 1e-2])
def test_a_fit_above_a_floor_is_exact_for_its_own_form_alone(floor):
    forms = [(STEPS * 1.0, np.exp(-0.2 * STEPS)), (np.log(STEPS), STEPS**-2.0)]
    for (x, curve), (other_x, _) in (forms, forms[::-1]):
        assert misfit_above_a_floor(x, curve[None] + floor) < 1e-6
        assert misfit_above_a_floor(other_x, curve[None] + floor) > 0.01


def test_a_lead_elsewhere_on_the_papers_map_does_not_hide_a_loss_on_its_stiff_equations():
    assert [verdict(7, MadeUp(when_stiff(factor, "alpha_map"))) for factor in (0.3, 30)] == ["holds", "fails"]


def test_the_claims_are_numbered_through_the_tables_without_gaps():
    numbers = [claim.number for claim in (*CLAIMS, *CONTROLS, *FINDINGS, *HIDDEN_CLAIMS)]
    assert numbers == list(range(1, len(numbers) + 1))


def test_implicit_eulers_singular_coarse_grids_do_not_decide_whose_slopes_vary_more():
    world = slopes(3)
    for suite in SUITES[-2:]:
        world["euler_implicit", suite, "mse"][:, :4] *= np.random.default_rng(0).lognormal(0, 10, (N, 1))
    row = judge([RULES[8]], MadeUp(world), [MODEL]).rows[0]
    assert row["verdict"] == "holds"
    assert "(fails)" in row["depends"]


def test_a_small_model_does_not_speak_for_the_papers():
    evidence = MadeUp(slopes(3) | scaled(1, "held_out"), width=256, training_steps=600_000)

    def readings():
        return {row["claim"]: row["reading"] for row in catalogue()["ode_claims"][1].build(evidence, None).rows}

    assert readings()[1] == "holds on a small model; paper's scale not tested"
    assert readings()[6] == "fails, whatever the model"
    evidence.all = [replace(e, solver=replace(e.solver, layers=e.solver.layers and 12)) for e in evidence.all]
    assert readings()[1] == "holds"
    evidence.all = [replace(e, solver=replace(e.solver, training_steps=60_000)) for e in evidence.all]
    assert readings()[1] == "holds at the paper's size, after 60,000 of its 600,000 training steps"


def test_each_claims_evidence_is_a_product():
    assert {name for claim in RULES.values() for name in claim.figures} <= catalogue().keys()


def test_the_stable_share_is_of_the_median_over_training_seeds():
    def one_bad_seed(seed, _):
        return FIRST_ORDER * (1e6 if seed == "0" else 1)

    rows = table1(MadeUp({(MODEL, "outside", "mse"): one_bad_seed}), None).frame().set_index("method")
    assert rows.stable_share_outside[MODEL] == 1
