"""Findings on the second paper that need no trained model, and so hold at any scale."""

from collections.abc import Iterator

import numpy as np

from icldyn.analysis.ode.evidence import EULER, NO_MODEL, STEPS, OdeEvidence
from icldyn.analysis.ode.measures import exponential_misfit, line, measured, order
from icldyn.analysis.ode.verdicts import RULE, against
from icldyn.analysis.product import Product, SolverNeeds
from icldyn.analysis.verdicts import Claim, Test, judge


def first_order(evidence: OdeEvidence, _: str) -> Iterator[Test]:
    yield Test("order of implicit Euler", *order(evidence.errors("euler_implicit", "held_out")), above=0.75, below=1.25)


def straight_is_a_power(evidence: OdeEvidence, _: str) -> Iterator[Test]:
    errors, words = evidence.errors("euler_explicit", "held_out"), "RMS residual of the log of the median MSE"
    straightness = measured(errors, lambda mse: line(np.log(STEPS), mse)[2], f"{words} about a log-log line")
    yield Test(f"explicit Euler: {words} about a log-log line", *straightness, below=0.2)
    yield Test("explicit Euler: RMS misfit of an exponential over a power law's", *exponential_misfit(errors), above=1)


def context_holds_the_answer(evidence: OdeEvidence, _: str) -> Iterator[Test]:
    for steps in (10, 20, 45):
        for rival in EULER:
            yield against(evidence, "interpolation", rival, "controls", steps, below=0.1)


FINDINGS = [
    Claim(
        18,
        "Implicit Euler is of first order, and not of second as in Table 1.",
        "Its order on held-out equations is within 0.25 of 1.",
        first_order,
        ("ode01", "ode_table1"),
    ),
    Claim(
        19,
        "A straight line on log-log axes does not show exponential convergence.",
        "Explicit Euler's median MSE is straight on those axes, to an RMS residual of 0.2 in its log, and yet an "
        "exponential fits it worse than a power law.",
        straight_is_a_power,
        ("ode01",),
    ),
    Claim(
        20,
        "The paper's context nearly gives the answer away.",
        "At 10, 20 and 45 steps, linear interpolation of the previous example has under a tenth of each Euler method's "
        "MSE, as a median ratio.",
        context_holds_the_answer,
        ("ode_controls",),
    ),
]

PRODUCTS = [
    Product(
        "ode_model_free_claims",
        "Findings that need no model",
        RULE + " These are ours, and do not depend on a model's scale.",
        SolverNeeds(("held_out", "controls"), trained=False),
        lambda evidence, _: judge(FINDINGS, evidence, [NO_MODEL]),
        path="claims/ode_model_free.csv",
    ),
]
