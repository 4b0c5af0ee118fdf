"""The first paper's claims, each at the paper's own systems, loss and settings.

Where its text and its code differ, the code decides, since the code made the figures.
"""

from collections.abc import Iterator
from dataclasses import replace

from icldyn.analysis.dynamics.claims import variance
from icldyn.analysis.dynamics.claims.parts import FEWEST_SEEDS, FEWEST_STATES, LEVEL, STRAIGHT, Subject
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.product import Product, RunNeeds
from icldyn.analysis.verdicts import TIE, Claim, Test, itemise, judge
from icldyn.published.paper import LEVELLING, PAPERS_MODELS, SIX

POWER_LAWS = tuple(system for system in SIX if system not in LEVELLING)
LONG_CONTEXT = 1000
GBM_DIGITS = 3


def power_law(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    for system in POWER_LAWS:
        subject = Subject.of(evidence, model, system)
        yield subject.slope("exponent", 10, below=0)
        yield subject.straightness()
    for system in ("logistic", "lorenz"):
        yield Subject.of(evidence, model, system, sdm="squared_error").straightness(decides=False)
    yield Subject.of(evidence, model, "brownian").straightness(decides=False)


def levelling_off(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    for system in SIX:
        runs = evidence.finest(system, model) if system == "gbm" else evidence.runs(system, model)
        test = (subject := Subject(evidence, system, runs)).levels_off(system in LEVELLING)
        if system == "gbm" and not test.lacking and runs[0].digits < GBM_DIGITS:  # rounding then sets the late loss
            test = replace(test, lacking=f"{runs[0].digits} digits, where the paper has {GBM_DIGITS}")
        yield test
        yield from subject.floor(system in LEVELLING) if system != "markov" else ()


def many_symbols(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    for size in (9, 10):
        yield Subject.chain(evidence, model, size).slope("exponent", 10, above=LEVEL)


def gaussian_shape(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    brownian = Subject.of(evidence, model, "brownian")
    yield brownian.kurtosis(0.2, "density")
    yield brownian.kurtosis(0.2, "digits", decides=False)
    for temperature in (0.3, 0.5, 0.7, 1.0):
        yield brownian.kurtosis(temperature, "density", decides=False)


def best_temperature(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    for system in ("noisy_logistic", "gbm"):
        subject = Subject.of(evidence, model, system)
        yield from subject.best_temperature("density")
        yield min(subject.best_temperature("digits", decides=False), key=Test.standing)


def beats_network(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    subject = Subject.of(evidence, model, "noisy_logistic", fewest_states=LONG_CONTEXT)
    yield subject.against("authors_network", "closed_form", 0.1)
    yield subject.against("authors_network", "closed_form", 0.5, decides=False)
    yield subject.against("authors_network", "bhattacharyya", 0.1, decides=False)


def steadier(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    logistic = Subject.of(evidence, model, "logistic")
    yield logistic.steadier("its curve's height")
    yield logistic.steadier("nothing", decides=False)
    yield logistic.steadier("its own mean", decides=False)


def learns_the_variance(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    for system in variance.CONTROLS:
        yield from variance.follows_truth(evidence, model, system)


CLAIMS = [
    Claim(
        1,
        "Loss falls with context length, roughly as a power of it.",
        "On Markov chains, the noisy logistic map, the logistic map and the Lorenz system, from 10 states on, the "
        f"log-log exponent is below 0 and the mean loss stays within a typical factor of {STRAIGHT} of the fitted "
        "line. The last two are scored by absolute error, as in the published curves. Other falling curves can pass "
        "too, so this shows the fall and does not settle its form, which claim 16 tests.",
        power_law,
        ("dyn18", "dyn01"),
    ),
    Claim(
        2,
        "Brownian motion and geometric Brownian motion level off near 100 states, and the other four systems do not.",
        f"Past 100 states the log-log slope is above {LEVEL} for those two, and below it for the four of claim 1. "
        f"Geometric Brownian motion (gbm) must have {GBM_DIGITS} digits, as in the paper.",
        levelling_off,
        ("dyn18", "dyn09", "dyn10"),
    ),
    Claim(
        3,
        "A Markov chain's loss stops falling from 9 symbols up.",
        f"For chains of 9 and of 10 symbols, the log-log exponent from a context of 10 on is above {LEVEL}.",
        many_symbols,
        ("dyn12",),
    ),
    Claim(
        4,
        "The kurtosis of the prediction of Brownian motion tends to 3, a Gaussian's.",
        "The median kurtosis over the second half of a series is between 2 and 4. The paper gives no temperature; "
        "this is at its code's, 0.2, applied to the density. It is not tested if that leaves most of the "
        "mass in one bin.",
        gaussian_shape,
        ("dyn07",),
    ),
    Claim(
        5,
        "A temperature T of 0.7 gives the best σ.",
        "On the noisy logistic map and geometric Brownian motion, the mean |log(σ / true σ)| over the second half of "
        "a series is lower at T = 0.7 than at each of 0.3, 0.5, 0.9 and 1. T is applied to the density, as in the "
        "paper's code.",
        best_temperature,
        ("spread", "dyn24", "dyn25"),
    ),
    Claim(
        6,
        "At long context the language model beats the neural AR1 network.",
        f"On the noisy logistic map, over the last tenth of {LONG_CONTEXT:,} states, its mean Bhattacharyya distance "
        f"over the network's is below {1 / TIE:g}, and the claim fails only if it is above {TIE}. Between those the "
        "two are called equal. The network is trained, and scored by the closed form, as in the paper's code.",
        beats_network,
        ("neural_ar1", "dyn19"),
    ),
    Claim(
        7,
        "On the logistic map, the error of the mean (SDM) is steadier than Bhattacharyya distance.",
        "Over the second half of a series, the absolute error has the smaller standard deviation. Each is taken as a "
        "share of its own curve's height, which is how the paper's two linear axes show them.",
        steadier,
        ("dyn14",),
    ),
    Claim(
        8,
        "It learns a variance that depends on the state.",
        "On the noisy logistic map and geometric Brownian motion, over the second half of a series, the rank "
        f"correlation of the predicted σ with the true one is above {variance.LEAST_CORRELATION}, and above that in a "
        "control. The controls are the logistic map with no noise and Brownian motion, whose true σ does not depend on "
        "the state. There the predicted σ is ranked against the σ that the tested system would have. The temperature "
        f"is {variance.TEMPERATURE}, applied to the density as in the paper's code.",
        learns_the_variance,
        ("dyn06", "dyn11"),
    ),
]

VERDICTS = (
    "A claim holds if the 95% interval of each of its parts meets the rule, and fails if one lies wholly outside it. "
    f"With fewer than {FEWEST_SEEDS} series or {FEWEST_STATES} states it is not tested. These rules were revised after "
    "their outcomes were known."
)


def reading(model: str, verdict: str) -> str:
    """Only the paper's own models can bear on whether it was right."""
    if model in PAPERS_MODELS:
        return {"holds": "reproduced", "fails": "not reproduced"}.get(verdict, verdict)
    return {"holds": "carries over", "fails": "does not carry over"}.get(verdict, verdict)


_NEEDS = RunNeeds(("series", "pdfs", "losses", "baseline_losses"), SIX, scope="all", sizes=True, repeats=True)

PRODUCTS = [
    Product(
        "dynamics_claims",
        "The first paper's claims, as it states them",
        "Each is judged at the paper's systems, loss and settings. On a model other than LLaMA-2, a verdict says "
        "whether the finding carries over, and not whether the paper was right. " + VERDICTS,
        _NEEDS,
        lambda evidence, _: judge(CLAIMS, evidence, evidence.models, reading),
        path="claims/dynamics.csv",
    ),
    Product(
        "dynamics_claim_parts",
        "The first paper's claims, part by part",
        "Every quantity behind the verdicts. A row with 0 in the column decides is a control or another setting, and "
        "does not count towards the verdict.",
        _NEEDS,
        lambda evidence, _: itemise(CLAIMS, evidence, evidence.models),
        path="claims/dynamics_parts.csv",
    ),
]
