"""Our claims on hidden equations, 21 to 27. A model is named by its family and method, as in ``nonlinear-gpt2-4l``."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from icldyn.analysis.ode.evidence import Errors, OdeEvidence
from icldyn.analysis.ode.hidden import FEWEST_EQUATIONS, OUTSIDE_SUITES, SUITES
from icldyn.analysis.ode.measures import exponential_misfit, fit_log_median, measure, median_ratio
from icldyn.analysis.ode.verdicts import MISFIT_RATIO, PARTS_CAPTION, SUITE_TITLES, VERDICT_CAPTION, mse_ratio_words
from icldyn.analysis.product import Product, SolverNeeds
from icldyn.analysis.verdicts import Claim, Test, itemise, judge, not_run

EXAMPLE_COUNTS = (2, 4, 8, 16)  # at which a model is compared with a rival
EARLY_EXAMPLES = 8  # up to this many examples, the error is still well above the least that the model can reach


def _errors(evidence: OdeEvidence, model: str, suite: str = "held_out", dataset: str = "mse") -> Errors:
    """Give a model's errors. Column n holds the errors after n examples."""
    family, _, method = model.partition("-")
    return evidence.errors(method, suite, dataset, family)


def learns_from_examples(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    errors = _errors(evidence, model)
    with_wrong_examples = _errors(evidence, model, dataset="other")
    most = errors.pooled.shape[1] - 1
    yield Test(
        f"GPT-2's MSE with no examples ÷ its MSE with {most} (above 1: examples help)",
        *median_ratio(errors, errors, 0, most),
        above=10,
    )
    yield Test(
        f"{most} examples: GPT-2's MSE with another equation's examples ÷ its MSE with the right ones "
        "(above 1: the right examples help)",
        *median_ratio(with_wrong_examples, errors, most),
        above=10,
    )


def compare_by_examples(
    evidence: OdeEvidence, model: str, rival: str, below: float = 1, suites: tuple[str, ...] = ("held_out",)
) -> Iterator[Test]:
    """Test the median ratio of a model's MSE to a rival's, after each number of examples that the rival can use."""
    family = model.partition("-")[0]
    for suite in suites:
        errors = _errors(evidence, model, suite)
        rival_errors = evidence.errors(rival, suite, equation=family)
        if errors.equation_count < FEWEST_EQUATIONS:
            yield not_run(f"{SUITE_TITLES[suite]}: {mse_ratio_words(rival)}", "too few of the equations have solutions")
            continue
        for count in EXAMPLE_COUNTS:
            if not np.isnan(rival_errors.pooled[0, count]):
                quantity = f"{SUITE_TITLES[suite]}, {count} examples: {mse_ratio_words(rival)}"
                yield Test(quantity, *median_ratio(errors, rival_errors, count), below=below)


def falls_exponentially(evidence: OdeEvidence, model: str) -> Iterator[Test]:
    errors = _errors(evidence, model)
    most = errors.pooled.shape[1] - 1
    quantity = f"GPT-2's MSE with {most} examples ÷ its MSE with 1 (below 1: the error falls)"
    yield Test(quantity, *median_ratio(errors, errors, most, 1), below=1)
    for last in (most, EARLY_EXAMPLES):
        misfit = exponential_misfit(errors, np.arange(1, last + 1), slice(1, last + 1))
        yield Test(f"1 to {last} examples: {MISFIT_RATIO}", *misfit, below=1, decides=last == most)
    log_counts = np.log(np.arange(1, most + 1))
    words = "exponent of a power law fitted to the median MSE against the number of examples"
    exponent = measure(errors, lambda mse: fit_log_median(log_counts, mse[:, 1:]).slope, words)
    yield Test(f"1 to {most} examples: {words} (below 0: the error falls)", *exponent, below=0, decides=False)


def _criterion(rival: str, bound: int = 1) -> str:
    return (
        f"The median ratio of GPT-2's MSE to that of {rival} is below {bound}, with 2, 4, 8 and 16 examples. A number "
        "of examples that is too few for the rival is left out."
    )


HIDDEN_CLAIMS = [
    Claim(
        21,
        "GPT-2 learns a hidden equation from example solutions.",
        "GPT-2's MSE with a full context is the reference. As median ratios, its MSE is more than 10 times as large "
        "with no examples, and more than 10 times as large with another equation's examples.",
        learns_from_examples,
        ("ode_hidden", "ode_hidden_sharpening"),
    ),
    Claim(
        22,
        "GPT-2 beats linear interpolation between its examples.",
        _criterion("linear interpolation"),
        partial(compare_by_examples, rival="interpolation"),
        ("ode_hidden",),
    ),
    Claim(
        23,
        "GPT-2 beats a spline through its examples.",
        _criterion("a cubic smoothing spline"),
        partial(compare_by_examples, rival="spline"),
        ("ode_hidden",),
    ),
    Claim(
        24,
        "GPT-2 matches a least-squares fit that is told the equation's form.",
        _criterion("the fitted equation, solved by RK4,", bound=2),
        partial(compare_by_examples, rival="least_squares", below=2),
        ("ode_hidden",),
    ),
    Claim(
        25,
        "GPT-2's error falls exponentially with the number of examples, and not as a power law.",
        "The MSE is lower with a full context than with one example. Over that range, an exponential fits the log of "
        "the median MSE with a smaller residual than a power law does.",
        falls_exponentially,
        ("ode_hidden_forms",),
    ),
    Claim(
        26,
        "Harder than claim 22: GPT-2 still beats linear interpolation outside its training ranges.",
        "The criterion of claim 22 is met on two sets of equations: one whose parameters are drawn 1.5 times as "
        "widely, and one whose initial values all lie outside the training range.",
        partial(compare_by_examples, rival="interpolation", suites=OUTSIDE_SUITES),
        ("ode_hidden",),
    ),
    Claim(
        27,
        "GPT-2 beats a vector field that is fitted to the same examples without knowing the equation's form.",
        _criterion("the fitted field, solved by RK4,"),
        partial(compare_by_examples, rival="fitted_field"),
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
        f"{VERDICT_CAPTION} A hidden equation is never stated, so the model must infer it from example solutions. "
        "The paper has no such experiment.",
        _NEEDS,
        lambda evidence, _: judge(HIDDEN_CLAIMS, evidence, _models(evidence)),
        path="claims/ode_hidden.csv",
        comes_with="ode_hidden",
    ),
    Product(
        "ode_hidden_claim_parts",
        "Hidden equations, part by part",
        PARTS_CAPTION,
        _NEEDS,
        lambda evidence, _: itemise(HIDDEN_CLAIMS, evidence, _models(evidence)),
        path="claims/ode_hidden_parts.csv",
        comes_with="ode_hidden",
    ),
]
