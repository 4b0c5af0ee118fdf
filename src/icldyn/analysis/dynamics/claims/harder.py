"""Our harder versions of the first paper's claims. The paper does not make these, so none is a verdict on it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from icldyn.analysis.dynamics import measures
from icldyn.analysis.dynamics.claims import variance
from icldyn.analysis.dynamics.claims.parts import LEVEL, Subject
from icldyn.analysis.dynamics.claims.stated import POWER_LAWS, VERDICTS
from icldyn.analysis.dynamics.evidence import Curves, DynamicsEvidence
from icldyn.analysis.dynamics.measures import Measured
from icldyn.analysis.product import Product, RunNeeds
from icldyn.analysis.verdicts import Claim, Test, itemise, judge
from icldyn.arrays import Floats
from icldyn.dynamics.forms import FORMS, prediction_error
from icldyn.dynamics.systems import PAPER_SYSTEMS
from icldyn.published.paper import LEVELLING

# Two of the rivals contain the power law, so at best it ties with them, and needs a margin.
GREATEST_MISS, MARGIN = 1.25, 1.1


def squared_power_law(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    for system in POWER_LAWS:
        subject = Subject.of(evidence, model, system, sdm="squared_error")
        yield subject.slope("exponent", 10, below=0)
        yield subject.straightness()


def only_two_level_off(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    for system in PAPER_SYSTEMS:
        yield Subject.of(evidence, model, system).levels_off(system in LEVELLING)


def nine_is_the_limit(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    for size in range(4, 11):
        yield Subject.chain(evidence, model, size).slope("exponent", 10, **{"above" if size >= 9 else "below": LEVEL})


def gaussian_as_scored(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    yield Subject.of(evidence, model, "brownian").kurtosis(1.0, "digits")


def one_best_temperature(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    for system in ("noisy_logistic", "gbm", "brownian", "ou", "gaussian_noise"):
        yield from Subject.of(evidence, model, system).best_temperature("digits")


def beats_our_network(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    subject = Subject.of(evidence, model, "noisy_logistic")
    yield subject.against("neural_ar1", "bhattacharyya", 0.5)
    yield subject.against("neural_ar1", "closed_form", 0.5, decides=False)
    for scoring in ("bhattacharyya", "closed_form"):
        yield subject.against("authors_network", scoring, 0.5, decides=False)


def steadier_for_its_size(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    for system in ("logistic", "lorenz"):
        yield Subject.of(evidence, model, system, sdm="squared_error").steadier("its own mean")


def _miss(curves: Curves, rival: str | None = None) -> Measured:
    def log_error(values: Floats) -> float:
        return prediction_error(FORMS["power law"], values) - (prediction_error(FORMS[rival], values) if rival else 0)

    words = f"exp of the RMS log error of a power law in predicting the mean {curves.quantity} at longer contexts"
    return measures.factor(curves, log_error, words + f", over the same for the {rival}" * bool(rival))


def _predicts(subject: Subject, decides: bool) -> Iterator[Test]:
    quantity = "factor by which a power law misses longer contexts"
    yield (alone := subject.of_curves(quantity, _miss, below=GREATEST_MISS, decides=decides))
    for rival in list(FORMS)[1:]:
        quantity = f"a power law's miss over that of the {rival}"
        test = subject.of_curves(quantity, partial(_miss, rival=rival), below=MARGIN, decides=decides)
        # However unsteady a rival's fits are, it cannot do better than not to miss at all.
        yield replace(test, estimate=test.estimate._replace(hi=min(test.estimate.hi, alone.estimate.hi)))


def best_form(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    for system in POWER_LAWS:
        yield from _predicts(Subject.of(evidence, model, system), decides=True)
    for system in ("logistic", "lorenz"):
        quantity = "factor by which a power law misses longer contexts"
        yield Subject.of(evidence, model, system).above_floor(quantity, _miss, below=GREATEST_MISS)
    for system in LEVELLING:
        yield min(_predicts(Subject.of(evidence, model, system), decides=False), key=Test.standing)


def proportional_sigma(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    for system in variance.CONTROLS:
        yield from variance.proportional(evidence, model, system)


CLAIMS = [
    Claim(
        9,
        "Harder than claim 1: loss falls roughly as a power by the squared error too, which the paper's text defines.",
        "Claim 1, with the two deterministic systems scored by squared error.",
        squared_power_law,
        ("fits",),
    ),
    Claim(
        10,
        "Harder than claim 2: of all nine systems, only Brownian motion and geometric Brownian motion level off.",
        "Claim 2, with the Ornstein-Uhlenbeck process and both white noises added, at any digits.",
        only_two_level_off,
        ("baselines", "stationarity"),
    ),
    Claim(
        11,
        "Harder than claim 3: a Markov chain's loss falls up to 8 symbols, and stops falling from 9.",
        f"The exponent is below {LEVEL} for each size from 4 to 8, and above it for 9 and 10.",
        nine_is_the_limit,
        ("dyn12",),
    ),
    Claim(
        12,
        "Harder than claim 4: the kurtosis of the prediction of Brownian motion tends to 3 at temperature 1.",
        "Claim 4, at the temperature of its losses.",
        gaussian_as_scored,
        ("dyn07",),
    ),
    Claim(
        13,
        "Harder than claim 5: a temperature of 0.7 gives the best σ on all five systems with a Gaussian law.",
        "Claim 5, with Brownian motion, the Ornstein-Uhlenbeck process and Gaussian noise added, and the "
        "temperature applied to each digit, as a language model samples.",
        one_best_temperature,
        ("spread",),
    ),
    Claim(
        14,
        "Harder than claim 6: the language model beats a neural AR1 network that is stopped early and scored on the "
        "same bins.",
        "On the noisy logistic map, over the second half of a series, its mean Bhattacharyya distance over that of "
        "our network, which sees only the digits, is below 0.8. It fails if that is above 1.25.",
        beats_our_network,
        ("neural_ar1",),
    ),
    Claim(
        15,
        "Harder than claim 7: for its size, the squared error is steadier than Bhattacharyya distance on both "
        "deterministic systems.",
        "On the logistic map and the Lorenz system, over the second half of a series, its standard deviation over "
        "its mean is the lower.",
        steadier_for_its_size,
        ("dyn14",),
    ),
    Claim(
        16,
        "Harder than claim 1: a power law predicts the loss at longer contexts, and no other form does clearly better.",
        "On the four systems of claim 1, fitted to shorter contexts, a power law misses the longer ones by a typical "
        f"factor below {GREATEST_MISS}. That factor is below {MARGIN} times those of a power law over a floor, a "
        "broken power law and an exponential.",
        best_form,
        ("forms",),
    ),
    Claim(
        17,
        "Harder than claim 8: the predicted σ is proportional to the true one.",
        "On the two systems of claim 8, and at its temperature, the slope of log predicted σ on log true σ is between "
        f"{variance.LEAST_SLOPE} and {variance.GREATEST_SLOPE}. It is fitted within series, over the states of their "
        "second half whose true σ is over half a bin.",
        proportional_sigma,
        ("dyn06", "dyn11", "spread"),
    ),
]

_NEEDS = RunNeeds(("series", "pdfs", "losses", "baseline_losses"), PAPER_SYSTEMS, scope="all", sizes=True)

PRODUCTS = [
    Product(
        "dynamics_extended_claims",
        "Our harder versions of the first paper's claims",
        "The paper does not claim these, so a failure here is no verdict on it. " + VERDICTS,
        _NEEDS,
        lambda evidence, _: judge(CLAIMS, evidence, evidence.models),
        path="claims/dynamics_extended.csv",
    ),
    Product(
        "dynamics_extended_claim_parts",
        "Our harder versions, part by part",
        "Every quantity behind the verdicts. A row with 0 in the column decides is there for comparison, and does not "
        "count towards the verdict.",
        _NEEDS,
        lambda evidence, _: itemise(CLAIMS, evidence, evidence.models),
        path="claims/dynamics_extended_parts.csv",
    ),
]
