"""Our harder versions of the first paper's claims. The paper does not make these, so none is a verdict on it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from icldyn.analysis.dynamics import measures
from icldyn.analysis.dynamics.claims import variance
from icldyn.analysis.dynamics.claims.parts import (
    BEST_TEMPERATURE,
    EXPONENT_START,
    GREATEST_SCATTER,
    LATE_SLOPE_START,
    LEVEL_SLOPE,
    SystemRuns,
)
from icldyn.analysis.dynamics.claims.stated import (
    DETERMINISTIC_SYSTEMS,
    HOW_CLAIMS_ARE_JUDGED,
    PARTS_CAPTION,
    POWER_LAW_SYSTEMS,
    POWER_LAW_SYSTEMS_IN_WORDS,
)
from icldyn.analysis.dynamics.evidence import Curves, DynamicsEvidence
from icldyn.analysis.dynamics.measures import Measured
from icldyn.analysis.product import Product, RunNeeds
from icldyn.analysis.verdicts import TIE, Claim, Test, itemise, judge
from icldyn.arrays import Floats
from icldyn.dynamics.forms import FORMS, prediction_error
from icldyn.dynamics.systems import PAPER_SYSTEMS
from icldyn.published.paper import SAID_TO_LEVEL_OFF

# A form of curve is fitted to the loss at short contexts, and predicts the loss at longer ones. Its "miss" is the
# typical factor by which that prediction is wrong, so 1 is perfect.
GREATEST_MISS = 1.25
# The limit on a power law's miss divided by another form's. It is above 1 because two of the other forms include the
# power law as a special case, so even a true power law only ties with them.
GREATEST_MISS_RATIO = 1.1
OTHER_FORMS = tuple(form for form in FORMS if form != "power law")


def squared_power_law(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    for system in POWER_LAW_SYSTEMS:
        runs = SystemRuns.of(evidence, model, system, deterministic_loss="squared_error")
        yield runs.loss_falls()
        yield runs.near_power_law()


def only_two_level_off(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    for system in PAPER_SYSTEMS:
        yield SystemRuns.of(evidence, model, system).levels_off(expected=system in SAID_TO_LEVEL_OFF)


def nine_is_the_limit(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    for symbols in range(4, 11):
        yield SystemRuns.of_chain(evidence, model, symbols).levels_off(expected=symbols >= 9, start=EXPONENT_START)


def gaussian_as_scored(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    yield SystemRuns.of(evidence, model, "brownian").gaussian_kurtosis(1.0, "digits")


def one_best_temperature(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    for system in ("noisy_logistic", "gbm", "brownian", "ou", "gaussian_noise"):
        yield from SystemRuns.of(evidence, model, system).best_temperature("digits")


def beats_our_network(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    runs = SystemRuns.of(evidence, model, "noisy_logistic")
    yield runs.beats_network("neural_ar1", "bhattacharyya", last_share=0.5)
    yield runs.beats_network("neural_ar1", "closed_form", last_share=0.5, decides=False)
    for scoring in ("bhattacharyya", "closed_form"):
        yield runs.beats_network("authors_network", scoring, last_share=0.5, decides=False)


def steadier_for_its_size(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    for system in DETERMINISTIC_SYSTEMS:
        runs = SystemRuns.of(evidence, model, system, deterministic_loss="squared_error")
        yield runs.error_is_steadier("its own mean")


def _miss(curves: Curves) -> Measured:
    """Measure the typical factor by which a power law misses the loss at longer contexts."""
    words = f"exp of the RMS log error of a power law in predicting the mean {curves.label} at longer contexts"
    return measures.factor(curves, partial(prediction_error, FORMS["power law"]), words)


def _miss_ratio(curves: Curves, other_form: str) -> Measured:
    """Measure a power law's miss divided by another form's."""

    def log_ratio(values: Floats) -> float:
        return prediction_error(FORMS["power law"], values) - prediction_error(FORMS[other_form], values)

    words = (
        f"a power law's miss divided by the miss of the {other_form}; a miss is the exp of the RMS log error in "
        f"predicting the mean {curves.label} at longer contexts"
    )
    return measures.factor(curves, log_ratio, words)


def _miss_name(runs: SystemRuns) -> str:
    return f"typical factor by which a power law misses the {runs.loss_name} at longer contexts (1 is perfect)"


def _power_law_predicts(runs: SystemRuns, decides: bool) -> Iterator[Test]:
    """Test that a power law's miss is small, and then that it is little more than each other form's."""
    miss = runs.test_curves(_miss_name(runs), _miss, below=GREATEST_MISS, decides=decides)
    yield miss
    for form in OTHER_FORMS:
        quantity = (
            f"factor by which a power law misses the {runs.loss_name} at longer contexts ÷ the same factor for the "
            f"{form} (below 1: the plain power law is better)"
        )
        measure = partial(_miss_ratio, other_form=form)
        ratio = runs.test_curves(quantity, measure, below=GREATEST_MISS_RATIO, decides=decides)
        # No form's miss is below 1, so the ratio cannot exceed the power law's own miss. This narrows the interval
        # where the other form's fits vary much from seed to seed.
        upper_end = min(ratio.estimate.hi, miss.estimate.hi)
        yield replace(ratio, estimate=ratio.estimate._replace(hi=upper_end))


def best_form(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    for system in POWER_LAW_SYSTEMS:
        yield from _power_law_predicts(SystemRuns.of(evidence, model, system), decides=True)
    for system in DETERMINISTIC_SYSTEMS:
        runs = SystemRuns.of(evidence, model, system)
        yield runs.test_without_quantisation(_miss_name(runs), _miss, below=GREATEST_MISS)
    for system in SAID_TO_LEVEL_OFF:
        tests = _power_law_predicts(SystemRuns.of(evidence, model, system), decides=False)
        yield min(tests, key=Test.worst_first)  # only the worst part


def proportional_sigma(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    for system in variance.CONTROLS:
        yield from variance.proportional(evidence, model, system)


CLAIMS = [
    Claim(
        9,
        "Harder than claim 1: the loss also falls roughly as a power law if the systems with no noise are scored by "
        "squared error, as the paper's text says they are.",
        f"A power law is fitted to the mean loss from a context of {EXPONENT_START} states on, on each of "
        f"{POWER_LAW_SYSTEMS_IN_WORDS}. Its exponent must be below 0, and the loss must typically differ from it by a "
        f"factor below {GREATEST_SCATTER}. The logistic map and the Lorenz system are scored by the squared error of "
        "the predicted mean.",
        squared_power_law,
        ("fits",),
    ),
    Claim(
        10,
        "Harder than claim 2: of all nine systems, the loss levels off only on Brownian motion and geometric Brownian "
        "motion.",
        f"The log-log slope of the loss is fitted from a context of {LATE_SLOPE_START} states on. It must be above "
        f"{LEVEL_SLOPE}, which counts as level, on Brownian motion and geometric Brownian motion. It must be below "
        f"{LEVEL_SLOPE} on the other seven systems: the four of claim 2, the Ornstein-Uhlenbeck process, and Gaussian "
        "and uniform white noise. Any number of digits is accepted.",
        only_two_level_off,
        ("baselines", "stationarity"),
    ),
    Claim(
        11,
        "Harder than claim 3: the loss falls with context length on Markov chains of 4 to 8 symbols, and not on chains "
        "of 9 or 10.",
        f"The log-log slope of the loss is fitted from a context of {EXPONENT_START} states on. It must be below "
        f"{LEVEL_SLOPE} for each number of symbols from 4 to 8. It must be above {LEVEL_SLOPE}, which counts as level, "
        "for 9 and 10.",
        nine_is_the_limit,
        ("dyn12",),
    ),
    Claim(
        12,
        "Harder than claim 4: on Brownian motion, the kurtosis of the predicted distribution tends to a Gaussian's 3 "
        "at temperature 1.",
        "The median kurtosis of the predictions in the second half of a series must be between 2 and 4. The "
        "temperature is 1, at which the paper computes its losses.",
        gaussian_as_scored,
        ("dyn07",),
    ),
    Claim(
        13,
        "Harder than claim 5: on all five systems with a Gaussian law, the predicted standard deviation σ is nearest "
        f"the true one at a temperature of {BEST_TEMPERATURE}.",
        "The error of σ is the mean of |log(predicted σ ÷ true σ)| in the second half of a series. It must be lower at "
        f"temperature {BEST_TEMPERATURE} than at each of 0.3, 0.5, 0.9 and 1. The systems are the noisy logistic map, "
        "geometric Brownian motion, Brownian motion, the Ornstein-Uhlenbeck process and Gaussian white noise. The "
        "temperature is applied to each digit, as it is when a language model samples.",
        one_best_temperature,
        ("spread",),
    ),
    Claim(
        14,
        "Harder than claim 6: the language model beats our own small neural network (neural AR1), which is trained "
        "with early stopping and scored on the model's bins.",
        "The losses are averaged over the second half of each series of the noisy logistic map. The model's "
        f"Bhattacharyya distance divided by our network's must be below {1 / TIE:g}. The claim fails if that ratio is "
        f"above {TIE}. Like the model, our network sees only the digits.",
        beats_our_network,
        ("neural_ar1",),
    ),
    Claim(
        15,
        "Harder than claim 7: on both systems with no noise, the squared error fluctuates less than the Bhattacharyya "
        "distance, relative to the mean of each.",
        "In the second half of a series, each loss's standard deviation is divided by its mean. On the logistic map "
        "and the Lorenz system, the result must be lower for the squared error of the predicted mean than for the "
        "Bhattacharyya distance.",
        steadier_for_its_size,
        ("dyn14",),
    ),
    Claim(
        16,
        "Harder than claim 1: a power law that is fitted to short contexts predicts the loss at longer ones, and no "
        "other form of curve does clearly better.",
        "Each form of curve is fitted to the loss at short contexts, and predicts the loss at longer ones. Its miss is "
        f"the typical factor by which that prediction is wrong. On {POWER_LAW_SYSTEMS_IN_WORDS}, a power law's miss "
        f"must be below {GREATEST_MISS}. It must also be below {GREATEST_MISS_RATIO} times the miss of each other "
        "form: a power law plus a constant floor, a broken power law (two that meet), and an exponential.",
        best_form,
        ("forms",),
    ),
    Claim(
        17,
        "Harder than claim 8: the predicted standard deviation σ is proportional to the true one.",
        "On the noisy logistic map and geometric Brownian motion, the slope of log predicted σ against log true σ must "
        f"be between {variance.LEAST_SLOPE} and {variance.GREATEST_SLOPE}. A slope of 1 means proportional. The fit "
        "gives each series its own intercept. It uses the states in the second half of a series whose true σ is more "
        f"than half a bin's width. The temperature is {variance.TEMPERATURE}, applied to the predicted density.",
        proportional_sigma,
        ("dyn06", "dyn11", "spread"),
    ),
]

_NEEDS = RunNeeds(("series", "pdfs", "losses", "baseline_losses"), PAPER_SYSTEMS, scope="all", sizes=True)

PRODUCTS = [
    Product(
        "dynamics_extended_claims",
        "Our harder versions of the first paper's claims",
        "The paper does not make these claims, so a failure here is no verdict on the paper. The column reading "
        f"repeats the verdict. {HOW_CLAIMS_ARE_JUDGED}",
        _NEEDS,
        lambda evidence, _: judge(CLAIMS, evidence, evidence.models),
        path="claims/dynamics_extended.csv",
    ),
    Product(
        "dynamics_extended_claim_parts",
        "Our harder versions, part by part",
        PARTS_CAPTION,
        _NEEDS,
        lambda evidence, _: itemise(CLAIMS, evidence, evidence.models),
        path="claims/dynamics_extended_parts.csv",
    ),
]
