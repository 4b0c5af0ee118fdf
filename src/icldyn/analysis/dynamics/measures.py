"""The quantities that the first paper's claims are about. Intervals are over seeds, and ratios are paired by series."""

from collections.abc import Callable, Sequence

import numpy as np

from icldyn.analysis.dynamics.evidence import Curves, DynamicsEvidence
from icldyn.analysis.dynamics.settings import FORM_NAMES, SMOOTHING
from icldyn.analysis.intervals import Estimate, jackknife, mean_interval, ratio_of_means
from icldyn.analysis.table import Trace, source
from icldyn.arrays import Floats
from icldyn.dynamics.fits import LogLogFit, moving_average
from icldyn.dynamics.forms import binned
from icldyn.dynamics.moments import moments
from icldyn.dynamics.pdfs import TemperatureForm
from icldyn.store.runs import Run

Measured = tuple[Estimate, Trace]

TEMPERATURES = (0.3, 0.5, 0.7, 0.9, 1.0)


def late(runs: list[Run], share: float = 0.5) -> tuple[int, int]:
    """The last so much of the states that all these runs have."""
    states = min(run.states for run in runs)
    return int(states * (1 - share)), states


def geometric_mean(parts: Floats, words: str, sources: list[str]) -> Measured:
    with np.errstate(divide="ignore", invalid="ignore"):
        return mean_interval(np.log(parts)).exp(), Trace(f"geometric mean over series of {words}", sources, parts)


def factor(curves: Curves, log_error: Callable[[Floats], float], words: str) -> Measured:
    """The exp of a log error of the mean curve."""
    parts = [np.exp(log_error(row[None])) for row in curves.values]
    sources = curves.sources(*LogLogFit().window(curves.states))
    return jackknife(log_error, curves.values).exp(), Trace(words, sources, parts)


def straightness(curves: Curves) -> Measured:
    def scatter(values: Floats) -> float:
        law, (context, loss) = LogLogFit()(values), binned(values)
        ratios = loss / (law.amplitude * context**law.alpha)
        return float(np.sqrt(np.mean(np.log(ratios) ** 2))) if len(ratios) else np.nan

    return factor(curves, scatter, f"exp of the RMS log ratio of the binned mean {curves.quantity} to its power law")


def moment(evidence: DynamicsEvidence, run: Run, name: str, temperature: float, form: TemperatureForm) -> Floats:
    pdfs = evidence.pdfs(run)
    return moments(pdfs.bins, pdfs.mass(temperature, form))[name]


def predictions(runs: list[Run], start: int, stop: int) -> list[str]:
    return [source(run.pdfs, "log_probs/*", f"states {start}:{stop}") for run in runs]


def kurtoses(
    evidence: DynamicsEvidence,
    runs: list[Run],
    temperature: float,
    form: TemperatureForm,
    ranges: Sequence[tuple[int, int]],
) -> list[Measured]:
    """In each range of states. A prediction that is all in one bin counts as infinite."""
    values = [np.nan_to_num(moment(evidence, run, "kurtosis", temperature, form), nan=np.inf) for run in runs]
    words = f"the median kurtosis of these states at temperature {temperature:g} {FORM_NAMES[form]}"
    return [
        geometric_mean(np.array([np.median(series[a:b]) for series in values]), words, predictions(runs, a, b))
        for a, b in ranges
    ]


def sigma_errors(evidence: DynamicsEvidence, runs: list[Run], form: TemperatureForm) -> dict[float, Floats]:
    """At each temperature, each series' mean |log(σ / true σ)| over its second half."""
    window, errors = slice(*late(runs)), []
    for run in runs:
        pdfs, true = evidence.pdfs(run), evidence.series(run).law.sigma[window]
        sigmas = np.array([moments(pdfs.bins, pdfs.mass(t, form))["sigma"][window] for t in TEMPERATURES])
        with np.errstate(divide="ignore"):
            errors.append(np.abs(np.log(sigmas[:, true > 0] / true[true > 0])).mean(axis=1))
    return dict(zip(TEMPERATURES, np.transpose(errors), strict=True))


def peak_share(evidence: DynamicsEvidence, runs: list[Run], temperature: float, form: TemperatureForm) -> float:
    """The median, over the late states of all series, of the likeliest bin's probability."""
    window = slice(*late(runs))
    return float(np.median([evidence.pdfs(run).probabilities(temperature, form)[window].max(axis=1) for run in runs]))


def loss_ratio(top: Curves, bottom: Curves, start: int, stop: int) -> Measured:
    """Of the means over seeds, as the paper plots them. A mean of ratios would hide a network's rare large losses."""
    means = np.stack([curves.values[:, start:stop].mean(axis=1) for curves in (top, bottom)], axis=1)
    estimate = ratio_of_means(means)
    words = f"the mean of {top.dataset} over these states and seeds, over that of {bottom.dataset}"
    return estimate, Trace(words, top.sources(start, stop) + bottom.sources(start, stop), means.T.ravel())


# What a loss's standard deviation can be measured against, for each series: (runs, states) → (runs,).
YARDSTICKS: dict[str, Callable[[Floats], Floats]] = {
    "its curve's height": lambda values: np.array(
        [moving_average(row, min(SMOOTHING, len(row))).max() for row in values]
    ),
    "its own mean": lambda values: values[:, values.shape[1] // 2 :].mean(axis=1),
    "nothing": lambda values: np.ones(len(values)),
}


def fluctuation_ratio(top: Curves, bottom: Curves, yardstick: str) -> Measured:
    """From state to state, over the second half of each series."""
    start, both = top.states // 2, (top, bottom)
    above, below = (curves.values[:, start:].std(axis=1) / YARDSTICKS[yardstick](curves.values) for curves in both)
    words = f"the standard deviation of {top.quantity} over that of {bottom.quantity}, each divided by {yardstick}"
    return geometric_mean(above / below, words, [entry for curves in both for entry in curves.sources(0, top.states)])
