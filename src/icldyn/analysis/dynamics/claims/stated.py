"""The first paper's claims, each at the paper's own systems, loss and settings.

Where the paper's text and its code differ, we follow the code, since the code made the figures.
"""

from collections.abc import Iterator
from dataclasses import replace

from icldyn.analysis.dynamics.claims import variance
from icldyn.analysis.dynamics.claims.parts import (
    BEST_TEMPERATURE,
    EXPONENT_START,
    FEWEST_SEEDS,
    FEWEST_STATES,
    GREATEST_SCATTER,
    LATE_SLOPE_START,
    LEVEL_SLOPE,
    SystemRuns,
)
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.product import Product, RunNeeds
from icldyn.analysis.verdicts import TIE, Claim, Test, itemise, judge
from icldyn.published.paper import FIGURE_1_SYSTEMS, PAPERS_MODELS, SAID_TO_LEVEL_OFF

# The four systems on which the paper says that the loss goes on falling, as a power law.
POWER_LAW_SYSTEMS = tuple(system for system in FIGURE_1_SYSTEMS if system not in SAID_TO_LEVEL_OFF)
POWER_LAW_SYSTEMS_IN_WORDS = "Markov chains, the noisy logistic map, the logistic map and the Lorenz system"
DETERMINISTIC_SYSTEMS = ("logistic", "lorenz")

# The paper's settings.
LONG_CONTEXT = 1000
GBM_DIGITS = 3
KURTOSIS_TEMPERATURE = 0.2


def power_law(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    for system in POWER_LAW_SYSTEMS:
        runs = SystemRuns.of(evidence, model, system)
        yield runs.loss_falls()
        yield runs.near_power_law()
    for system in DETERMINISTIC_SYSTEMS:
        yield SystemRuns.of(evidence, model, system, deterministic_loss="squared_error").near_power_law(decides=False)
    yield SystemRuns.of(evidence, model, "brownian").near_power_law(decides=False)


def levelling_off(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    for system in FIGURE_1_SYSTEMS:
        runs = SystemRuns.of(evidence, model, system)
        if system == "gbm":
            runs = replace(runs, runs=evidence.finest(system, model))  # the runs with the most digits
        test = runs.levels_off(expected=system in SAID_TO_LEVEL_OFF)
        # With fewer digits than the paper's, the late loss on GBM is mostly quantisation error.
        if system == "gbm" and not test.why_not_tested and runs.runs[0].digits < GBM_DIGITS:
            test = replace(test, why_not_tested=f"{runs.runs[0].digits} digits, where the paper has {GBM_DIGITS}")
        yield test
        if system != "markov":  # whose symbols are not rounded
            yield from runs.role_of_quantisation(levels_off=system in SAID_TO_LEVEL_OFF)


def many_symbols(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    for symbols in (9, 10):
        yield SystemRuns.of_chain(evidence, model, symbols).levels_off(expected=True, start=EXPONENT_START)


def gaussian_shape(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    brownian = SystemRuns.of(evidence, model, "brownian")
    yield brownian.gaussian_kurtosis(KURTOSIS_TEMPERATURE, "density")
    yield brownian.gaussian_kurtosis(KURTOSIS_TEMPERATURE, "digits", decides=False)
    for temperature in (0.3, 0.5, 0.7, 1.0):
        yield brownian.gaussian_kurtosis(temperature, "density", decides=False)


def best_temperature(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    for system in ("noisy_logistic", "gbm"):
        runs = SystemRuns.of(evidence, model, system)
        yield from runs.best_temperature("density")
        yield min(runs.best_temperature("digits", decides=False), key=Test.worst_first)  # only the worst part


def beats_network(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    runs = SystemRuns.of(evidence, model, "noisy_logistic", fewest_states=LONG_CONTEXT)
    yield runs.beats_network("authors_network", "closed_form", last_share=0.1)
    yield runs.beats_network("authors_network", "closed_form", last_share=0.5, decides=False)
    yield runs.beats_network("authors_network", "bhattacharyya", last_share=0.1, decides=False)


def steadier(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    logistic = SystemRuns.of(evidence, model, "logistic")
    yield logistic.error_is_steadier("its curve's height")
    yield logistic.error_is_steadier("nothing", decides=False)
    yield logistic.error_is_steadier("its own mean", decides=False)


def learns_the_variance(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    for system in variance.CONTROLS:
        yield from variance.follows_truth(evidence, model, system)


CLAIMS = [
    Claim(
        1,
        "The model's loss falls with context length, roughly as a power law.",
        f"A power law is fitted to the mean loss from a context of {EXPONENT_START} states on, on each of "
        f"{POWER_LAW_SYSTEMS_IN_WORDS}. Its exponent must be below 0, and the loss must typically differ from it by a "
        f"factor below {GREATEST_SCATTER}. The loss is the Bhattacharyya distance or, on the two systems with no "
        "noise, the absolute error of the predicted mean, as in the published curves. Other falling curves can pass "
        "too, so this shows that the loss falls and does not settle the curve's form. Claim 16 tests the form.",
        power_law,
        ("dyn18", "dyn01"),
    ),
    Claim(
        2,
        "The loss levels off near 100 states on Brownian motion and geometric Brownian motion, and not on the paper's "
        "other four systems.",
        f"The log-log slope of the loss is fitted from a context of {LATE_SLOPE_START} states on. It must be above "
        f"{LEVEL_SLOPE}, which counts as level, on Brownian motion and geometric Brownian motion. It must be below "
        f"{LEVEL_SLOPE} on {POWER_LAW_SYSTEMS_IN_WORDS}. Geometric Brownian motion must be written with {GBM_DIGITS} "
        "digits, as in the paper.",
        levelling_off,
        ("dyn18", "dyn09", "dyn10"),
    ),
    Claim(
        3,
        "On Markov chains of 9 or more symbols, the loss does not fall with context length.",
        f"On chains of 9 and of 10 symbols, the log-log slope of the loss from a context of {EXPONENT_START} states on "
        f"must be above {LEVEL_SLOPE}, which counts as level.",
        many_symbols,
        ("dyn12",),
    ),
    Claim(
        4,
        "On Brownian motion, the kurtosis of the model's predicted distribution tends to 3, which is a Gaussian's.",
        "The median kurtosis of the predictions in the second half of a series must be between 2 and 4. The paper "
        f"gives no temperature. We use the temperature of its code, {KURTOSIS_TEMPERATURE}, applied to the predicted "
        "density. The claim is not tested if a typical prediction then has most of its probability in one bin.",
        gaussian_shape,
        ("dyn07",),
    ),
    Claim(
        5,
        f"The predicted standard deviation σ is nearest the true one at a temperature of {BEST_TEMPERATURE}.",
        "The error of σ is the mean of |log(predicted σ ÷ true σ)| in the second half of a series. On the noisy "
        f"logistic map and geometric Brownian motion, it must be lower at temperature {BEST_TEMPERATURE} than at each "
        "of 0.3, 0.5, 0.9 and 1. The temperature is applied to the predicted density, as in the paper's code.",
        best_temperature,
        ("spread", "dyn24", "dyn25"),
    ),
    Claim(
        6,
        "At long context, the language model beats the authors' small neural network (neural AR1), which is trained "
        "on the same series.",
        "The losses are averaged over the last 10% of each series of the noisy logistic map, which needs at least "
        f"{LONG_CONTEXT:,} states. The model's Bhattacharyya distance divided by the network's must be below "
        f"{1 / TIE:g}. The claim fails if that ratio is above {TIE}, and in between the two are called equal. As in "
        "the paper's code, the network is scored by the closed form for two Gaussians, and not on the model's bins. "
        "It is also trained as in that code.",
        beats_network,
        ("neural_ar1", "dyn19"),
    ),
    Claim(
        7,
        "On the logistic map, the error of the predicted mean (the paper's SDM) fluctuates less from state to state "
        "than the Bhattacharyya distance.",
        "In the second half of a series, the absolute error of the predicted mean must have a smaller standard "
        "deviation than the Bhattacharyya distance. Each standard deviation is first divided by the greatest height "
        "of its own smoothed curve, since the paper draws each curve on a linear axis of its own.",
        steadier,
        ("dyn14",),
    ),
    Claim(
        8,
        "The model learns a variance that depends on the state.",
        "On the noisy logistic map and geometric Brownian motion, the predicted standard deviation σ is compared with "
        "the true σ in the second half of a series. Their rank correlation must be above "
        f"{variance.LEAST_CORRELATION}, and above the correlation in a control. The controls are the logistic map "
        "with no noise and Brownian motion, whose true σ is the same in every state. In a control, the predicted σ is "
        "correlated with the σ that the tested system would have in the same state. The temperature is "
        f"{variance.TEMPERATURE}, applied to the predicted density as in the paper's code.",
        learns_the_variance,
        ("dyn06", "dyn11"),
    ),
]

# Sentences that the captions of the harder claims share.
HOW_CLAIMS_ARE_JUDGED = (
    "A claim's criterion, in the column rule, has one or more parts. The claim holds if every part's 95% confidence "
    "interval lies in the required range, and fails if any lies wholly outside it. Otherwise it is inconclusive. With "
    f"fewer than {FEWEST_SEEDS} series or {FEWEST_STATES} states it is not tested. A row's numbers are those of the "
    "claim's worst part, and the column depends gives the results of controls and other settings. The criteria were "
    "revised after their outcomes were known."
)
PARTS_CAPTION = (
    "Each row is one measured quantity, with its 95% confidence interval and the range that the criterion requires. "
    "The column decides is 1 if the row counts towards the claim's verdict. It is 0 for a control or another setting, "
    "which is shown only for comparison."
)


def verdict_label(model: str, verdict: str) -> str:
    """Word a verdict as "reproduced" or not for the paper's own models, and as "carries over" or not for others.

    Only the paper's own models can show whether the paper was right.
    """
    if model in PAPERS_MODELS:
        return {"holds": "reproduced", "fails": "not reproduced"}.get(verdict, verdict)
    return {"holds": "carries over", "fails": "does not carry over"}.get(verdict, verdict)


_NEEDS = RunNeeds(
    ("series", "pdfs", "losses", "baseline_losses"), FIGURE_1_SYSTEMS, scope="all", sizes=True, repeats=True
)

PRODUCTS = [
    Product(
        "dynamics_claims",
        "The first paper's claims, as it states them",
        "Each claim is judged at the paper's systems, loss and settings. The column reading puts the verdict in words. "
        "On LLaMA-2 it says whether the finding is reproduced. On another model it says only whether the finding "
        f"carries over, and not whether the paper was right. {HOW_CLAIMS_ARE_JUDGED}",
        _NEEDS,
        lambda evidence, _: judge(CLAIMS, evidence, evidence.models, verdict_label),
        path="claims/dynamics.csv",
    ),
    Product(
        "dynamics_claim_parts",
        "The first paper's claims, part by part",
        PARTS_CAPTION,
        _NEEDS,
        lambda evidence, _: itemise(CLAIMS, evidence, evidence.models),
        path="claims/dynamics_parts.csv",
    ),
]
