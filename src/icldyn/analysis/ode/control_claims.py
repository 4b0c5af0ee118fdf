"""Our own claims on the paper's models, 11 to 17: what the context is used for, and harder versions of its claims.

On the suite ``controls``, a model's errors are in several datasets. They are named for what the context holds: ``own``
for the equation's own solutions, ``other`` for another equation's, and ``none`` for nothing. The dataset ``linear``
has the errors of linear interpolation. ``fixed_grid`` has a column for each number of examples in ``contexts``.
"""

from collections.abc import Iterator

import numpy as np

from icldyn.analysis.ode.evidence import EULER, FINEST_COLUMN, STEPS, TITLES, OdeEvidence
from icldyn.analysis.ode.measures import (
    ACCURATE,
    Measurement,
    median_ratio,
    over_equations,
    solved_accurately,
    widen_by_seeds,
)
from icldyn.analysis.ode.verdicts import SUITE_TITLES, VERDICT_CAPTION, compare_with_rival, mse_ratio_words
from icldyn.analysis.product import Product, SolverNeeds
from icldyn.analysis.table import Trace
from icldyn.analysis.verdicts import Claim, Test, judge

CONTROL_SUITES = ("controls", "held_out", "outside", "stiff", "long")
COPYING = 10  # a model copies if another equation's solutions in its context multiply its MSE by this or more


def _control_ratio(evidence: OdeEvidence, model: str, top: str, bottom: str) -> Measurement:
    """Divide one of a model's datasets on the suite ``controls`` by another, on the finest grid."""
    top_errors, bottom_errors = (evidence.errors(model, "controls", dataset) for dataset in (top, bottom))
    return median_ratio(top_errors, bottom_errors, FINEST_COLUMN)


def longer_context_helps(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    errors = evidence.errors(model, "controls", "fixed_grid")
    context_lengths = evidence.errors(model, "controls", "contexts").values[0].tolist()
    ratio = median_ratio(errors, errors, context_lengths.index(40), context_lengths.index(5))
    quantity = "45 grid points: GPT-2's MSE after 40 examples ÷ its MSE after 5 (below 1: a longer context helps)"
    yield Test(quantity, *ratio, below=1)


def context_matters(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    quantity = "45 grid points: GPT-2's MSE with no context ÷ its MSE with the paper's (above 1: the context helps)"
    yield Test(quantity, *_control_ratio(evidence, model, "none", "own"), above=2)


def does_not_copy(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    quantity = (
        "45 grid points: GPT-2's MSE with another equation's solutions as context ÷ its MSE with the right ones "
        "(far above 1: GPT-2 copies)"
    )
    yield Test(quantity, *_control_ratio(evidence, model, "other", "own"), below=COPYING)


def beats_interpolation(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    quantity = f"45 grid points: {mse_ratio_words('interpolation')}"
    yield Test(quantity, *_control_ratio(evidence, model, "own", "linear"), below=1)


def beats_euler_on_every_grid(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    for rival in EULER:
        by_grid = [compare_with_rival(evidence, model, rival, "held_out", steps, below=1) for steps in STEPS]
        yield min(by_grid, key=Test.worst_first)  # the worst grid


def more_often_accurate_outside(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    accurate, sources = solved_accurately(evidence, model)
    words = f"share of equations that the model solves to within {ACCURATE:.0%}, minus the rival's share"
    for rival in EULER:
        rival_accurate, rival_sources = solved_accurately(evidence, rival)
        pooled_gain, *gain_by_seed = accurate - rival_accurate[0]  # row 0 is for the median over seeds
        estimate = over_equations(lambda gains: float(gains.mean()), pooled_gain)
        yield Test(
            f"{SUITE_TITLES['outside']}: share that GPT-2 solves to within {ACCURATE:.0%} minus the share that "
            f"{TITLES[rival]} does (above 0: GPT-2 is better)",
            widen_by_seeds(estimate, np.mean(gain_by_seed, axis=1)),
            Trace(words, sources + rival_sources),
            above=0,
        )


def wins_on_far_harder_equations(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    for suite in ("stiff", "long"):
        for rival in EULER:
            yield compare_with_rival(evidence, model, rival, suite, below=1)


CONTROLS = [
    Claim(
        11,
        "If the query's grid stays the same, a longer context lowers GPT-2's error.",
        "The query has 45 grid points, and the examples have random grids. The median ratio of the MSE after 40 "
        "examples to the MSE after 5 is below 1.",
        longer_context_helps,
        ("ode_fixed_grid",),
    ),
    Claim(
        12,
        "The context matters: without it, GPT-2's error is more than twice as large.",
        "At 45 grid points, the median ratio of the MSE with no context to the MSE with the paper's context is above "
        "2.",
        context_matters,
        ("ode_controls",),
    ),
    Claim(
        13,
        "GPT-2 solves the equation in its query, and does not copy the solutions in its context.",
        "The solutions in the context are replaced by another equation's. At 45 grid points, the median ratio of the "
        f"MSE with those wrong solutions to the MSE with the right ones is below {COPYING}.",
        does_not_copy,
        ("ode_controls",),
    ),
    Claim(
        14,
        "GPT-2 beats linear interpolation of the last example in its context.",
        "At 45 grid points, the median ratio of GPT-2's MSE to the interpolation's is below 1.",
        beats_interpolation,
        ("ode_controls",),
    ),
    Claim(
        15,
        "Harder than claim 1: GPT-2 beats both Euler methods on every grid.",
        "On held-out equations, the median ratio of GPT-2's MSE to each Euler method's is below 1 on every grid from "
        "5 to 45 points. The grid on which GPT-2 does worst is shown.",
        beats_euler_on_every_grid,
        ("ode_held_out",),
    ),
    Claim(
        16,
        "Harder than claim 3: outside the training ranges, GPT-2 is accurate more often than Euler's methods.",
        "α1, α2, β1 and β2 are drawn from the maps' ranges, with at least one outside its training range. A solution "
        f"on 45 grid points is accurate if its RMS error is below {ACCURATE:.0%} of the exact solution's RMS. GPT-2 "
        "is accurate on a larger share of the equations than each Euler method is.",
        more_often_accurate_outside,
        ("ode04", "ode09"),
    ),
    Claim(
        17,
        "Harder than claim 7: GPT-2 beats Euler's methods on far stiffer equations and longer intervals than it was "
        "trained on.",
        "The stiff equations have α2 from 10 to 50, and the long intervals have t_end from 2 to 4. On each set, the "
        "median ratio of GPT-2's MSE to each Euler method's is below 1 at 45 grid points.",
        wins_on_far_harder_equations,
        ("ode_hardness",),
    ),
]

PRODUCTS = [
    Product(
        "ode_control_claims",
        "Controls, and our harder tests",
        f"{VERDICT_CAPTION} These claims are ours, and not the paper's.",
        SolverNeeds(CONTROL_SUITES, controls=True),
        lambda evidence, _: judge(CONTROLS, evidence, evidence.trained(controls=True)),
        path="claims/ode_controls.csv",
    ),
]
