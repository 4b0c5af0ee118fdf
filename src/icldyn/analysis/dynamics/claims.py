"""The first paper's seven claims. Intervals are over seeds, and comparisons are paired by series."""

from collections.abc import Callable, Iterator

import numpy as np

from icldyn.analysis.dynamics.curves import exponent, with_baseline
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.intervals import Estimate, jackknife, mean_interval
from icldyn.analysis.product import Product, RunNeeds
from icldyn.analysis.table import Trace, source
from icldyn.analysis.verdicts import Claim, Test, itemise, judge, not_run
from icldyn.arrays import Floats
from icldyn.dynamics.fits import LogLogFit, bin_context, context_bins
from icldyn.dynamics.moments import moments
from icldyn.dynamics.systems import PAPER_SYSTEMS, SYSTEMS
from icldyn.store.runs import Run

FEWEST_SEEDS, FEWEST_STATES = 5, 300
# A slope above this loses less than 21% of the loss in a decade of context.
LEVEL = -0.1
TEMPERATURES = (0.3, 0.5, 0.7, 0.9, 1.0)

Measure = Callable[[list[Run]], tuple[Estimate, Trace]]


def _lacking(runs: list[Run]) -> str:
    reasons = [f"fewer than {FEWEST_SEEDS} seeds"] * (len(runs) < FEWEST_SEEDS)
    reasons += [f"fewer than {FEWEST_STATES} states"] * (min(run.states for run in runs) < FEWEST_STATES)
    return " and ".join(reasons)


def _test(quantity: str, runs: list[Run], measure: Measure, **bounds: float) -> Test:
    if not runs:
        return not_run(quantity)
    estimate, trace = measure(runs)
    return Test(quantity, estimate, trace, lacking=_lacking(runs), **bounds)


def _second_half(runs: list[Run]) -> tuple[int, int]:
    states = min(run.states for run in runs)
    return states // 2, states


def _geometric_mean(parts: Floats, words: str, sources: list[str]) -> tuple[Estimate, Trace]:
    with np.errstate(divide="ignore", invalid="ignore"):
        return mean_interval(np.log(parts)).exp(), Trace(f"geometric mean over series of {words}", sources, parts)


def _slope(evidence: DynamicsEvidence, fit: LogLogFit) -> Measure:
    return lambda runs: exponent(evidence.curves(runs, evidence.loss(runs[0].system)), fit, runs)


def power_law(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    fit = LogLogFit()

    def scatter(values: Floats) -> float:
        law, ranges = fit(values), context_bins(*fit.window(values.shape[1]))
        ratios = [values[:, a:b].mean() / (law.amplitude * bin_context(a, b) ** law.alpha) for a, b in ranges]
        return float(np.sqrt(np.mean(np.log(ratios) ** 2))) if ranges else np.nan

    def straightness(runs: list[Run]) -> tuple[Estimate, Trace]:
        curves = evidence.curves(runs, evidence.loss(runs[0].system))
        words = "exp of the root mean square log ratio of the binned mean loss to its fitted power law"
        factors = [np.exp(scatter(row[None])) for row in curves.values]
        return jackknife(scatter, curves.values).exp(), Trace(
            words, curves.sources(*fit.window(curves.states)), factors
        )

    for system in ("markov", "noisy_logistic", "logistic", "lorenz"):
        runs = evidence.runs(system, model)
        yield _test(f"{system}: exponent", runs, _slope(evidence, fit), below=0)
        yield _test(f"{system}: typical factor between the loss and its power law", runs, straightness, below=1.5)


def levelling_off(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    for name in PAPER_SYSTEMS:
        bound = {"below" if SYSTEMS[name].stationary else "above": LEVEL}
        late = _slope(evidence, LogLogFit(100))
        yield _test(f"{name}: slope past 100 states", evidence.runs(name, model), late, **bound)


def many_states(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    for size in (9, 10):
        runs = evidence.chains(model).get(size, [])
        yield _test(f"{size}-state chain: exponent", runs, _slope(evidence, LogLogFit()), above=LEVEL)


def gaussian_shape(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    def measure(runs: list[Run]) -> tuple[Estimate, Trace]:
        curves, (start, stop) = evidence.curves(runs, "kurtosis"), _second_half(runs)
        medians = np.median(np.nan_to_num(curves.values[:, start:stop], nan=np.inf), axis=1)
        return _geometric_mean(medians, "the median kurtosis of these states", curves.sources(start, stop))

    yield _test("brownian: median kurtosis", evidence.runs("brownian", model), measure, above=2, below=4)


def best_temperature(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    def error(run: Run, window: slice) -> dict[float, float]:
        pdfs, true = evidence.pdfs(run), evidence.series(run).truth.sigma[window]
        found = {t: moments(pdfs.bins, pdfs.mass(t, evidence.temperature_form))["sigma"][window] for t in TEMPERATURES}
        with np.errstate(divide="ignore"):
            return {t: float(np.abs(np.log(sigma[true > 0] / true[true > 0])).mean()) for t, sigma in found.items()}

    for system in ("noisy_logistic", "gbm", "brownian", "ou", "gaussian_noise"):
        runs = evidence.runs(system, model)
        if not runs:
            yield not_run(f"{system}: error of σ")
            continue
        start, stop = _second_half(runs)
        errors = [error(run, slice(start, stop)) for run in runs]
        sources = [source(run.pdfs, "log_probs/*", f"states {start}:{stop}") for run in runs]
        for other in (t for t in TEMPERATURES if t != 0.7):
            gaps = np.array([by_temperature[0.7] - by_temperature[other] for by_temperature in errors])
            words = f"mean over series of the mean |log(σ / true σ)| at T = 0.7 less that at T = {other:g}"
            quantity = f"{system}: error of σ at T = 0.7 less that at {other:g}"
            yield Test(quantity, mean_interval(gaps), Trace(words, sources, gaps), below=0, lacking=_lacking(runs))


def beats_neural(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    def measure(runs: list[Run]) -> tuple[Estimate, Trace]:
        ours, theirs = (evidence.curves(runs, "bhattacharyya", method) for method in (None, "neural_ar1"))
        start, stop = _second_half(runs)
        ratios = ours.values[:, start:stop].mean(axis=1) / theirs.values[:, start:stop].mean(axis=1)
        sources = ours.sources(start, stop) + theirs.sources(start, stop)
        return _geometric_mean(ratios, "the model's mean loss over the neural AR1's", sources)

    runs = with_baseline(evidence.runs("noisy_logistic", model), "neural_ar1")
    yield _test("noisy_logistic: the model's loss over the neural AR1's", runs, measure, below=1)


def steadier(evidence: DynamicsEvidence, model: str) -> Iterator[Test]:
    def measure(runs: list[Run]) -> tuple[Estimate, Trace]:
        start, stop = _second_half(runs)
        both = [evidence.curves(runs, loss) for loss in ("squared_error", "bhattacharyya")]
        sdm, distance = (
            curves.values[:, start:stop].std(axis=1) / curves.values[:, start:stop].mean(axis=1) for curves in both
        )
        words = "the coefficient of variation of SDM over that of the Bhattacharyya distance"
        return _geometric_mean(
            sdm / distance, words, [entry for curves in both for entry in curves.sources(start, stop)]
        )

    for system in ("logistic", "lorenz"):
        yield _test(
            f"{system}: variation of SDM over that of Bhattacharyya", evidence.runs(system, model), measure, below=1
        )


CLAIMS = [
    Claim(
        1,
        "Loss falls as a power of context length.",
        "On the four systems for which the paper says so, from 10 states on, the log-log exponent is below 0 and the "
        "binned mean loss stays within a typical factor of 1.5 of the fitted line.",
        power_law,
    ),
    Claim(
        2,
        "Brownian motion and GBM level off near 100 states; systems with a stationary law do not.",
        f"Past 100 states the log-log slope is above {LEVEL} for Brownian motion and GBM, and below it for all seven "
        "stationary systems.",
        levelling_off,
    ),
    Claim(
        3,
        "Markov loss stops falling from 9 states up.",
        f"For chains of 9 and of 10 states, the log-log exponent from a context of 10 on is above {LEVEL}.",
        many_states,
    ),
    Claim(
        4,
        "Kurtosis of the Brownian prediction tends to 3.",
        "The median kurtosis over the second half of a series, at the temperature of the losses, is between 2 and 4.",
        gaussian_shape,
    ),
    Claim(
        5,
        "T = 0.7 gives the best σ.",
        "On each of the five systems with a Gaussian law, the mean |log(σ / true σ)| over the second half of a series "
        "is lower at T = 0.7 than at each of 0.3, 0.5, 0.9 and 1.",
        best_temperature,
    ),
    Claim(
        6,
        "At long context the LLM beats the neural AR1.",
        "On the noisy logistic map, the ratio of their mean Bhattacharyya distances over the second half of a series "
        "is below 1.",
        beats_neural,
    ),
    Claim(
        7,
        "SDM is steadier than Bhattacharyya on deterministic systems.",
        "On the logistic map and the Lorenz system, SDM has the lower coefficient of variation from state to state "
        "over the second half of a series.",
        steadier,
    ),
]

_NEEDS = RunNeeds(("series", "pdfs", "losses", "baseline_losses"), PAPER_SYSTEMS, scope="all", sizes=True)

PRODUCTS = [
    Product(
        "dynamics_claims",
        "The first paper's claims",
        f"A claim holds if the 95% interval of each of its parts meets the rule, and fails if one lies wholly outside "
        f"it. Fewer than {FEWEST_SEEDS} seeds or {FEWEST_STATES} states is inconclusive.",
        _NEEDS,
        lambda evidence, _: judge(CLAIMS, evidence, evidence.models),
        path="claims/dynamics.csv",
    ),
    Product(
        "dynamics_claim_parts",
        "The first paper's claims, part by part",
        "Every quantity behind the verdicts.",
        _NEEDS,
        lambda evidence, _: itemise(CLAIMS, evidence, evidence.models),
        path="claims/dynamics_parts.csv",
    ),
]
