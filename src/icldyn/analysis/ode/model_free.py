"""Our findings on the second paper that need no trained model, and so hold at any scale: claims 18 to 20."""

from collections.abc import Iterator

import numpy as np

from icldyn.analysis.ode.evidence import EULER, EXPLICIT_EULER, IMPLICIT_EULER, NO_MODEL, STEPS, OdeEvidence
from icldyn.analysis.ode.measures import convergence_order, exponential_misfit, fit_log_median, measure
from icldyn.analysis.ode.verdicts import MISFIT_RATIO, VERDICT_CAPTION, compare_with_rival
from icldyn.analysis.product import Product, SolverNeeds
from icldyn.analysis.verdicts import Claim, Test, judge


def implicit_euler_is_first_order(evidence: OdeEvidence, _: str) -> Iterator[Test]:
    order = convergence_order(evidence.errors(IMPLICIT_EULER, "held_out"))
    yield Test("order of convergence of implicit Euler", *order, above=0.75, below=1.25)


def straight_line_is_a_power_law(evidence: OdeEvidence, _: str) -> Iterator[Test]:
    errors = evidence.errors(EXPLICIT_EULER, "held_out")
    words = "RMS residual of a line through the log of the median MSE against log grid points"
    residual = measure(errors, lambda mse: fit_log_median(np.log(STEPS), mse).rms_residual, words)
    yield Test(f"explicit Euler: {words} (0: perfectly straight)", *residual, below=0.2)
    yield Test(f"explicit Euler: {MISFIT_RATIO}", *exponential_misfit(errors), above=1)


def context_holds_the_answer(evidence: OdeEvidence, _: str) -> Iterator[Test]:
    for steps in (10, 20, 45):
        for rival in EULER:
            yield compare_with_rival(evidence, "interpolation", rival, "controls", steps, below=0.1)


FINDINGS = [
    Claim(
        18,
        "Implicit Euler converges with order 1, and not with order 2 as the paper's Table 1 says.",
        "On held-out equations, its measured order is within 0.25 of 1.",
        implicit_euler_is_first_order,
        ("ode01", "ode_table1"),
    ),
    Claim(
        19,
        "A straight line on log-log axes does not show exponential convergence.",
        "Explicit Euler is a counterexample. Its median MSE is straight on log-log axes, with an RMS residual below "
        "0.2 in the log. Yet an exponential fits it worse than a power law does.",
        straight_line_is_a_power_law,
        ("ode01",),
    ),
    Claim(
        20,
        "The paper's context nearly gives the answer away: interpolating its last example beats Euler's methods.",
        "The last example is interpolated linearly onto the query's grid. At 10, 20 and 45 grid points, the median "
        "ratio of the interpolation's MSE to each Euler method's is below 0.1.",
        context_holds_the_answer,
        ("ode_controls",),
    ),
]

PRODUCTS = [
    Product(
        "ode_model_free_claims",
        "Findings that need no model",
        f"{VERDICT_CAPTION} These claims are ours. They use no trained model, so they do not depend on its scale.",
        SolverNeeds(("held_out", "controls"), trained=False),
        lambda evidence, _: judge(FINDINGS, evidence, [NO_MODEL]),
        path="claims/ode_model_free.csv",
    ),
]
