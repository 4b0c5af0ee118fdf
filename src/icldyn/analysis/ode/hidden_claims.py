"""Our claims on hidden equations. A model goes by its family and method, as in ``nonlinear-gpt2-4l``."""

from collections.abc import Callable, Iterator

import numpy as np

from icldyn.analysis.ode.evidence import TITLES, Errors, OdeEvidence
from icldyn.analysis.ode.hidden import FEWEST_EQUATIONS, SUITES
from icldyn.analysis.ode.measures import exponential_misfit, line, measured, ratio
from icldyn.analysis.ode.verdicts import RULE
from icldyn.analysis.product import Product, SolverNeeds
from icldyn.analysis.verdicts import Claim, Test, itemise, judge, not_run

COUNTS = (2, 4, 8, 16)  # of examples
EARLY = 8  # examples, before the error nears what the model can resolve


def _errors(evidence: OdeEvidence, model: str, suite: str = "held_out", dataset: str = "mse") -> Errors:
    family, _, method = model.partition("-")
    return evidence.errors(method, suite, dataset, family)


def learns(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    own, other = (_errors(evidence, model, dataset=dataset) for dataset in ("mse", "other"))
    most = own.pooled.shape[1] - 1
    yield Test(f"MSE with no examples over that with {most}", *ratio(own, own, 0, most), above=10)
    yield Test(
        f"{most} examples: MSE with another equation's over that with its own", *ratio(other, own, most), above=10
    )


def _against(rival: str, below: float, *suites: str) -> Callable[[OdeEvidence, str], Iterator[Test]]:
    def tests(evidence: OdeEvidence, model: str) -> Iterator[Test]:
        for suite in suites:
            ours, theirs = _errors(evidence, model, suite), _errors(evidence, f"{model.split('-')[0]}-{rival}", suite)
            if len(ours.pooled) < FEWEST_EQUATIONS:
                yield not_run(f"{suite}: MSE over that of {TITLES[rival]}", "too few of its equations have solutions")
                continue
            for count in (count for count in COUNTS if not np.isnan(theirs.pooled[0, count])):
                quantity = f"{suite}, {count} examples: MSE over that of {TITLES[rival]}"
                yield Test(quantity, *ratio(ours, theirs, count), below=below)

    return tests


def exponential(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    errors = _errors(evidence, model)
    most = errors.pooled.shape[1] - 1
    yield Test(f"MSE with {most} examples over that with 1", *ratio(errors, errors, most, 1), below=1)
    for last in (most, EARLY):
        yield Test(
            f"1 to {last} examples: RMS misfit of an exponential over that of a power law",
            *exponential_misfit(errors, np.arange(1, last + 1), slice(1, last + 1)),
            below=1,
            decides=last == most,
        )
    words = "log-log slope of the median MSE against examples"
    slope = measured(errors, lambda mse: line(np.log(np.arange(1, most + 1)), mse[:, 1:])[0], words)
    yield Test(f"1 to {most} examples: {words}", *slope, below=0, decides=False)


_AT_COUNTS = "With 2, 4, 8 and 16 examples, where the rival has enough, the median ratio of its MSE to"

HIDDEN_CLAIMS = [
    Claim(
        21,
        "It learns a hidden equation from its examples.",
        "With the most examples, its MSE is under a tenth of that with none, and of that with another equation's.",
        learns,
        ("ode_hidden", "ode_hidden_sharpening"),
    ),
    Claim(
        22,
        "It beats linear interpolation of its examples.",
        f"{_AT_COUNTS} linear interpolation's is below 1.",
        _against("interpolation", 1, "held_out"),
        ("ode_hidden",),
    ),
    Claim(
        23,
        "It beats a spline through its examples.",
        f"{_AT_COUNTS} a cubic smoothing spline's is below 1.",
        _against("spline", 1, "held_out"),
        ("ode_hidden",),
    ),
    Claim(
        24,
        "It matches least squares that is told the equation's form.",
        f"{_AT_COUNTS} that of least squares and RK4 is below 2.",
        _against("least_squares", 2, "held_out"),
        ("ode_hidden",),
    ),
    Claim(
        25,
        "Its error falls exponentially with examples, and not as a power.",
        "From one example to the most its MSE falls, and an exponential leaves a smaller residual than a power law in "
        "the log of its median.",
        exponential,
        ("ode_hidden_forms",),
    ),
    Claim(
        26,
        "It still beats linear interpolation outside the training ranges.",
        "As claim 22, with parameters drawn 1.5 times as widely, and with every initial value beyond its range.",
        _against("interpolation", 1, "wide_parameters", "outer_initial"),
        ("ode_hidden",),
    ),
    Claim(
        27,
        "It beats a vector field that is fitted to its examples with no knowledge of the equation's form.",
        f"{_AT_COUNTS} that of the fitted field and RK4 is below 1.",
        _against("fitted_field", 1, "held_out"),
        ("ode_hidden",),
    ),
]


def _models(evidence: OdeEvidence) -> list[str]:
    return [f"{family}-{method}" for family in evidence.equations for method in evidence.trained(family)]


_NEEDS = SolverNeeds(tuple(SUITES), hidden="all")

PRODUCTS = [
    Product(
        "ode_hidden_claims",
        "Hidden equations",
        RULE + " The paper has no such experiment.",
        _NEEDS,
        lambda evidence, _: judge(HIDDEN_CLAIMS, evidence, _models(evidence)),
        path="claims/ode_hidden.csv",
        comes_with="ode_hidden",
    ),
    Product(
        "ode_hidden_claim_parts",
        "Hidden equations, part by part",
        "Every quantity behind the verdicts.",
        _NEEDS,
        lambda evidence, _: itemise(HIDDEN_CLAIMS, evidence, _models(evidence)),
        path="claims/ode_hidden_parts.csv",
        comes_with="ode_hidden",
    ),
]
