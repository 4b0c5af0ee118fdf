"""Our own tests of the paper's models: what the context is used for, and harder versions of the paper's claims."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from icldyn.analysis.ode.evidence import EULER, STEPS, TITLES, OdeEvidence
from icldyn.analysis.ode.measures import LAST, over_equations, ratio, stable, with_training
from icldyn.analysis.ode.verdicts import RULE, against
from icldyn.analysis.product import Product, SolverNeeds
from icldyn.analysis.table import Trace
from icldyn.analysis.verdicts import Claim, Test, judge

CONTROL_SUITES = ("controls", "held_out", "outside", "stiff", "long")


def _control(quantity: str, top: str, bottom: str, **bounds: Any) -> Callable[[OdeEvidence, str], Iterator[Test]]:
    def tests(evidence: OdeEvidence, model: str) -> Iterator[Test]:
        measured = ratio(evidence.errors(model, "controls", top), evidence.errors(model, "controls", bottom), LAST)
        yield Test(quantity, *measured, **bounds)

    return tests


def longer_context(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    errors = evidence.errors(model, "controls", "fixed_grid")
    contexts = evidence.errors(model, "controls", "contexts").values[0].tolist()
    measured = ratio(errors, errors, contexts.index(40), contexts.index(5))
    yield Test("45 steps: MSE after 40 examples over that after 5", *measured, below=1)


def always_beats_euler(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    for rival in EULER:
        yield min((against(evidence, model, rival, "held_out", steps, below=1) for steps in STEPS), key=Test.standing)


def accurate_outside(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    ours, sources = stable(evidence, model)
    for rival in EULER:
        theirs, more = stable(evidence, rival)
        trace = Trace("mean over equations of the difference in being within a tenth", sources + more)
        pooled, *seeds = ours - theirs[0]
        estimate = with_training(over_equations(lambda kept: float(kept.mean()), pooled), np.mean(seeds, axis=1))
        yield Test(f"outside: share solved to a tenth, less that of {TITLES[rival]}", estimate, trace, above=0)


def far_harder(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    for suite in ("stiff", "long"):
        for rival in EULER:
            yield against(evidence, model, rival, suite, below=1)


CONTROLS = [
    Claim(
        11,
        "At a fixed grid, a longer context lowers the error.",
        "At 45 steps, the median ratio of the MSE after 40 random examples to that after 5 is below 1.",
        longer_context,
        ("ode_fixed_grid",),
    ),
    Claim(
        12,
        "The context matters: without it the error is much larger.",
        "At 45 steps, the median ratio of the MSE with no context to that with the paper's is above 2.",
        _control("45 steps: MSE with no context over that with its own", "none", "own", above=2),
        ("ode_controls",),
    ),
    Claim(
        13,
        "It solves the equation it is given, and does not copy the solutions in its context.",
        "At 45 steps, the median ratio of the MSE with another equation's solutions to that with its own is below 10.",
        _control("45 steps: MSE with another equation's solutions over that with its own", "other", "own", below=10),
        ("ode_controls",),
    ),
    Claim(
        14,
        "It does better than interpolating its context.",
        "At 45 steps, the median ratio of its MSE to a linear interpolation's of the previous example is below 1.",
        _control("45 steps: MSE over that of linear interpolation", "own", "linear", below=1),
        ("ode_controls",),
    ),
    Claim(
        15,
        "It beats both Euler methods on every grid.",
        "On held-out equations at each of 5 to 45 steps, the median ratio of its MSE to each method's is below 1. The "
        "worst grid is shown.",
        always_beats_euler,
        ("ode_held_out",),
    ),
    Claim(
        16,
        "Outside the training ranges it is accurate more often than Euler.",
        "With all four parameters drawn from the maps' ranges, and one or more outside training's, it solves a larger "
        "share than each Euler method to an RMS error under a tenth of the solution's RMS, at 45 steps.",
        accurate_outside,
        ("ode04", "ode09"),
    ),
    Claim(
        17,
        "It beats Euler on far stiffer equations and longer intervals than it was trained on.",
        "With α2 from 10 to 50, and with t_end from 2 to 4, the median ratio of its MSE at 45 steps to each Euler "
        "method's is below 1.",
        far_harder,
        ("ode_hardness",),
    ),
]

PRODUCTS = [
    Product(
        "ode_control_claims",
        "Controls, and our harder tests",
        RULE + " These are not the paper's.",
        SolverNeeds(CONTROL_SUITES, controls=True),
        lambda evidence, _: judge(CONTROLS, evidence, evidence.trained(controls=True)),
        path="claims/ode_controls.csv",
    ),
]
