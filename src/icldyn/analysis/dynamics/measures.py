"""The quantities that the first paper's claims are about.

Every confidence interval is over seeds. A ratio is paired: both of its sides are measured on the same series.
"""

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

Measured = tuple[Estimate, Trace]  # a number with its confidence interval, and where the number came from

TEMPERATURES = (0.3, 0.5, 0.7, 0.9, 1.0)  # those at which the predicted σ is compared with the true σ


def late(runs: list[Run], share: float = 0.5) -> tuple[int, int]:
    """Give the start and stop of the last ``share`` of the states that all these runs have."""
    states = min(run.states for run in runs)
    return int(states * (1 - share)), states


def geometric_mean(parts: Floats, words: str, sources: list[str]) -> Measured:
    """Take the geometric mean of one value for each series. ``words`` say what those values are."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return mean_interval(np.log(parts)).exp(), Trace(f"geometric mean over series of {words}", sources, parts)


def factor(curves: Curves, log_error: Callable[[Floats], float], words: str) -> Measured:
    """Measure an error of the mean curve as a factor, so that 1 is no error.

    ``log_error`` takes the values of some runs, (runs, states), and gives the log of that factor.
    """
    seed_factors = [np.exp(log_error(row[None])) for row in curves.values]
    sources = curves.sources(*LogLogFit().window(curves.states))
    return jackknife(log_error, curves.values).exp(), Trace(words, sources, seed_factors)


def straightness(curves: Curves) -> Measured:
    """Measure the typical factor between the mean curve and its fitted power law. It is 1 for an exact power law."""

    def rms_log_ratio(values: Floats) -> float:
        law = LogLogFit()(values)
        context, loss = binned(values)
        ratios = loss / (law.amplitude * context**law.alpha)
        return float(np.sqrt(np.mean(np.log(ratios) ** 2))) if len(ratios) else np.nan

    words = (
        f"typical factor between the mean {curves.description} and its fitted power law: exp of the root mean square "
        "of log(mean ÷ power law), over log-spaced bins of context"
    )
    return factor(curves, rms_log_ratio, words)


def moment(evidence: DynamicsEvidence, run: Run, name: str, temperature: float, form: TemperatureForm) -> Floats:
    """Compute the "mean", "sigma" or "kurtosis" of each of a run's predictions at this temperature, (states,)."""
    pdfs = evidence.pdfs(run)
    return moments(pdfs.bins, pdfs.mass(temperature, form))[name]


def predictions(runs: list[Run], start: int, stop: int) -> list[str]:
    """List the stored predictions of these states, as the sources of a trace."""
    return [source(run.pdfs, "log_probs/*", f"states {start}:{stop}") for run in runs]


def kurtoses(
    evidence: DynamicsEvidence,
    runs: list[Run],
    temperature: float,
    form: TemperatureForm,
    ranges: Sequence[tuple[int, int]],
) -> list[Measured]:
    """Measure the predictions' kurtosis in each range of states: the geometric mean of each series' median.

    A prediction that is all in one bin counts as having infinite kurtosis.
    """
    by_run = [np.nan_to_num(moment(evidence, run, "kurtosis", temperature, form), nan=np.inf) for run in runs]
    words = f"the median kurtosis of these states' predictions, at temperature {temperature:g} {FORM_NAMES[form]}"
    measured = []
    for start, stop in ranges:
        medians = np.array([np.median(kurtosis[start:stop]) for kurtosis in by_run])
        measured.append(geometric_mean(medians, words, predictions(runs, start, stop)))
    return measured


def sigma_errors(evidence: DynamicsEvidence, runs: list[Run], form: TemperatureForm) -> dict[float, Floats]:
    """For each temperature, compute each series' mean |log(predicted σ ÷ true σ)| over its second half, (runs,)."""
    window = slice(*late(runs))
    errors = []  # (runs, temperatures)
    for run in runs:
        pdfs = evidence.pdfs(run)
        true = evidence.series(run).law.sigma[window]
        predicted = np.array(
            [moments(pdfs.bins, pdfs.mass(temperature, form))["sigma"][window] for temperature in TEMPERATURES]
        )
        with np.errstate(divide="ignore"):
            errors.append(np.abs(np.log(predicted[:, true > 0] / true[true > 0])).mean(axis=1))
    return dict(zip(TEMPERATURES, np.transpose(errors), strict=True))


def peak_share(evidence: DynamicsEvidence, runs: list[Run], temperature: float, form: TemperatureForm) -> float:
    """Compute the median probability of a prediction's likeliest bin, over the second halves of all series."""
    window = slice(*late(runs))
    return float(np.median([evidence.pdfs(run).probabilities(temperature, form)[window].max(axis=1) for run in runs]))


def loss_ratio(top: Curves, bottom: Curves, start: int, stop: int) -> Measured:
    """Divide one mean loss by another, where both are averaged over these states and over seeds.

    The paper plots such means. A mean of each seed's ratio would hide a network's rare large losses.
    """
    seed_means = np.stack([curves.values[:, start:stop].mean(axis=1) for curves in (top, bottom)], axis=1)
    if top.description == bottom.description:  # as for one model in two setups
        quotient = (
            f"the mean {top.description} in the first half of the sources, divided by its mean in the second half"
        )
    else:
        quotient = f"the mean {top.description}, divided by the mean {bottom.description}"
    words = f"{quotient}; both means are over these states and seeds"
    sources = top.sources(start, stop) + bottom.sources(start, stop)
    return ratio_of_means(seed_means), Trace(words, sources, seed_means.T.ravel())


def curve_heights(losses: Floats) -> Floats:
    """Give the highest point of each run's smoothed loss curve: (runs, states) → (runs,)."""
    return np.array([moving_average(row, min(SMOOTHING, len(row))).max() for row in losses])


def _late_means(losses: Floats) -> Floats:
    return losses[:, losses.shape[1] // 2 :].mean(axis=1)


# Two losses have different units. So before their standard deviations are compared, each is divided by one of these
# scales, which take (runs, states) and give (runs,).
FLUCTUATION_SCALES: dict[str, Callable[[Floats], Floats]] = {
    "its curve's height": curve_heights,
    "its own mean": _late_means,
    "nothing": lambda losses: np.ones(len(losses)),
}


def fluctuation_ratio(top: Curves, bottom: Curves, yardstick: str) -> Measured:
    """Divide one loss's standard deviation by another's, both taken over the second half of each series.

    Each standard deviation is first divided by the scale that ``yardstick`` names in ``FLUCTUATION_SCALES``.
    """
    start = top.states // 2

    def fluctuation(curves: Curves) -> Floats:
        return curves.values[:, start:].std(axis=1) / FLUCTUATION_SCALES[yardstick](curves.values)

    words = (
        f"the standard deviation of the {top.label}, divided by the standard deviation of the {bottom.label}, over the "
        "second half of the series"
    )
    if yardstick != "nothing":
        words += f"; each loss is first divided by {yardstick}"
    sources = top.sources(0, top.states) + bottom.sources(0, top.states)
    return geometric_mean(fluctuation(top) / fluctuation(bottom), words, sources)
