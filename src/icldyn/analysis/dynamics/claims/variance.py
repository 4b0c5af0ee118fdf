"""Whether a model's standard deviation σ follows the true σ from state to state: the parts of claims 8 and 17."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import scipy

from icldyn.analysis.dynamics.claims.parts import SystemRuns
from icldyn.analysis.dynamics.evidence import DynamicsEvidence
from icldyn.analysis.dynamics.measures import Measured, late, moment, predictions
from icldyn.analysis.intervals import Estimate, jackknife, mean_interval
from icldyn.analysis.table import Trace, source
from icldyn.analysis.verdicts import Test
from icldyn.arrays import Floats
from icldyn.dynamics.serialisation import cell_width
from icldyn.store.runs import Run

TEMPERATURE = 0.7  # of the paper's Figures 6 and 11, where it is applied to the density
LEAST_CORRELATION = 0.5
LEAST_SLOPE = 0.8
GREATEST_SLOPE = 1.25

Window = tuple[int, int]  # the first state, and the one after the last


@dataclass(frozen=True)
class Control:
    """A system that is like a tested one, but whose true σ is the same in every state.

    A model has no varying σ to learn there, so any correlation in the control has another cause. ``pattern`` maps the
    control's values to numbers that are in the same order as the tested system's true σ would be.
    """

    system: str
    pattern: Callable[[Floats], Floats]


# The control of each tested system. The noisy logistic map's true σ is proportional to the size of the map's slope, and
# so to |1 − 2x|. The true σ of geometric Brownian motion is proportional to x.
CONTROLS = {
    "noisy_logistic": Control("logistic", lambda x: np.abs(1 - 2 * x)),
    "gbm": Control("brownian", lambda x: x),
}


def _predicted_sigma(evidence: DynamicsEvidence, run: Run) -> Floats:
    return moment(evidence, run, "sigma", TEMPERATURE, "density")


def _correlations(runs: SystemRuns, window: Window, control: Control | None = None) -> Floats:
    """Give each series' rank correlation of the predicted σ with the true σ or, in a control, with its pattern."""
    states = np.arange(*window)
    correlations = []
    for run in runs.runs:
        series = runs.evidence.series(run)
        # The σ of a state is set by the value before it.
        expected = control.pattern(series.values[states - 1]) if control else series.law.sigma[states]
        predicted = _predicted_sigma(runs.evidence, run)[states]
        ranks = scipy.stats.rankdata([predicted, expected], axis=1)
        correlations.append(np.corrcoef(ranks)[0, 1])
    return np.array(correlations)


def difference_of_means(first: Floats, second: Floats) -> Estimate:
    """Estimate the first mean minus the second, with Welch's 95% interval for independent samples."""
    difference = float(first.mean() - second.mean())
    sizes = np.array([len(first), len(second)])
    if sizes.min() < 2:
        return Estimate(difference)
    variances = np.array([first.var(ddof=1), second.var(ddof=1)]) / sizes  # of the two means
    if not variances.any():
        return Estimate(difference, difference, difference)
    degrees_of_freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    half_width = float(scipy.special.stdtrit(degrees_of_freedom, 0.975) * np.sqrt(variances.sum()))
    return Estimate(difference, difference - half_width, difference + half_width)


def follows_truth(evidence: DynamicsEvidence, model: str, system: str) -> Iterator[Test]:
    """Give three parts: the rank correlation with the true σ, the correlation in the control, and their difference."""
    control = CONTROLS[system]
    tested = SystemRuns.of(evidence, model, system)
    controls = SystemRuns.of(evidence, model, control.system)
    both = tested.runs + controls.runs  # the two systems are compared on the states that both have

    def mean_correlation(runs: SystemRuns, window: Window, control: Control | None = None) -> Measured:
        correlations = _correlations(runs, window, control)
        expected = f"the σ that {system} would have" if control else "the true σ"
        words = f"mean over series of Spearman's correlation between the predicted σ and {expected} at these states"
        return mean_interval(correlations), Trace(words, predictions(runs.runs, *window), correlations)

    yield tested.test(
        f"rank correlation of the predicted σ with the true σ, at temperature {TEMPERATURE} on the density",
        lambda: mean_correlation(tested, late(tested.runs)),
        uses_losses=False,
        above=LEAST_CORRELATION,
    )

    in_control = controls.test(
        f"as a control, rank correlation of the predicted σ with the σ that the tested system ({tested.title}) would "
        "have in the same state",
        lambda: mean_correlation(controls, late(both), control),
        uses_losses=False,
        above=LEAST_CORRELATION,
        decides=False,
    )
    yield in_control

    def difference() -> Measured:
        window = late(both)
        of_tested = _correlations(tested, window)
        of_controls = _correlations(controls, window, control)
        words = f"the mean Spearman's correlation of the series of {system}, minus the mean for {control.system}"
        trace = Trace(words, predictions(both, *window), [*of_tested, *of_controls])
        return difference_of_means(of_tested, of_controls), trace

    compared = tested if controls.runs else replace(tested, runs=[])  # with no control there is nothing to measure
    excess = compared.test(
        f"rank correlation of the predicted σ with the true σ, minus the correlation in the control ({controls.title})",
        difference,
        uses_losses=False,
        above=0,
    )
    if tested.runs and in_control.why_not_tested:
        excess = replace(excess, why_not_tested=f"in its control {control.system}, {in_control.why_not_tested}")
    yield excess


def log_moments(predicted: Floats, true: Floats, least: float) -> tuple[float, float]:
    """Give Σxy and Σx², where x is log true σ and y is log predicted σ, each minus its mean.

    Σxy ÷ Σx² is the least-squares slope of one series. Only the states whose true σ is above ``least`` count.
    """
    kept = (true > least) & (predicted > 0)
    if kept.sum() < 2:
        return 0.0, 0.0
    x, y = np.log(true[kept]), np.log(predicted[kept])
    return float((x - x.mean()) @ (y - y.mean())), float((x - x.mean()) @ (x - x.mean()))


def slope(sums: Floats) -> float:
    """Fit one slope to series that each have their own intercept. ``sums`` is their ``log_moments``, (series, 2)."""
    products, squares = sums.sum(axis=0)
    return float(products / squares) if squares > 0 else np.nan


def half_a_bin(run: Run) -> float:
    """Give the σ, on the scaled axis from 0 to 10, below which the digits cannot show a law's width."""
    return cell_width(run.digits) / 2


def _sigma_slope(runs: SystemRuns, only_resolved: bool) -> Measured:
    """Measure the log-log slope of the predicted σ against the true σ, in the second half of each series.

    ``only_resolved`` leaves out the states whose law is too narrow for the digits to show.
    """
    start, stop = late(runs.runs)
    sums = []
    for run in runs.runs:
        predicted = _predicted_sigma(runs.evidence, run)[start:stop]
        true = runs.evidence.series(run).law.sigma[start:stop]
        sums.append(log_moments(predicted, true, half_a_bin(run) if only_resolved else 0))
    words = "least-squares slope of log predicted σ on log true σ, with an intercept for each series"
    if only_resolved:
        words += ", leaving out the states whose true σ is at most half a bin's width"
    truths = [source(run.series, "truth/sigma", f"{start}:{stop}") for run in runs.runs]
    return jackknife(slope, np.array(sums)), Trace(words, predictions(runs.runs, start, stop) + truths)


def proportional(evidence: DynamicsEvidence, model: str, system: str) -> Iterator[Test]:
    """Test the log-log slope of the predicted σ on the true σ: where the digits resolve the law, then everywhere."""
    runs = SystemRuns.of(evidence, model, system)
    quantity = "log-log slope of the predicted σ against the true σ"
    bounds: dict[str, Any] = {"above": LEAST_SLOPE, "below": GREATEST_SLOPE}
    yield runs.test(
        f"{quantity}, where the true σ is more than half a bin's width (1 is proportional)",
        partial(_sigma_slope, runs, only_resolved=True),
        uses_losses=False,
        **bounds,
    )
    yield runs.test(
        f"{quantity}, at every state in the second half of a series (1 is proportional)",
        partial(_sigma_slope, runs, only_resolved=False),
        uses_losses=False,
        decides=False,
        **bounds,
    )
