"""Whether a model's σ follows the true one from state to state: the parts of claims 8 and 17."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import scipy

from icldyn.analysis.dynamics.claims.parts import Subject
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
LEAST_SLOPE, GREATEST_SLOPE = 0.8, 1.25


@dataclass(frozen=True)
class Control:
    """A system whose true σ is the same in every state, so that a model has no such dependence to learn there.

    ``pattern`` takes the control's current value, and rises as the tested system's true σ would.
    """

    system: str
    pattern: Callable[[Floats], Floats]


CONTROLS = {
    "noisy_logistic": Control("logistic", lambda x: np.abs(1 - 2 * x)),
    "gbm": Control("brownian", lambda x: x),
}


def _predicted(evidence: DynamicsEvidence, run: Run) -> Floats:
    return moment(evidence, run, "sigma", TEMPERATURE, "density")


def _correlations(subject: Subject, window: tuple[int, int], control: Control | None = None) -> Floats:
    """Give each series' rank correlation of the predicted σ with the true one or, in a control, with its pattern."""
    states, found = np.arange(*window), []
    for run in subject.runs:
        series = subject.evidence.series(run)
        expected = control.pattern(series.values[states - 1]) if control else series.law.sigma[states]
        predicted = _predicted(subject.evidence, run)[states]
        ranks = scipy.stats.rankdata([predicted, expected], axis=1)
        found.append(np.corrcoef(ranks)[0, 1])
    return np.array(found)


def difference_of_means(first: Floats, second: Floats) -> Estimate:
    """Estimate the first mean minus the second, with Welch's 95% interval for independent samples."""
    difference, sizes = float(first.mean() - second.mean()), np.array([len(first), len(second)])
    if sizes.min() < 2:
        return Estimate(difference)
    variances = np.array([first.var(ddof=1), second.var(ddof=1)]) / sizes
    if not variances.any():
        return Estimate(difference, difference, difference)
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    half = float(scipy.special.stdtrit(freedom, 0.975) * np.sqrt(variances.sum()))
    return Estimate(difference, difference - half, difference + half)


def follows_truth(evidence: DynamicsEvidence, model: str, system: str) -> Iterator[Test]:
    """Test the rank correlation with the true σ, and its excess over the control's at the same contexts."""
    control = CONTROLS[system]
    tested, untaught = Subject.of(evidence, model, system), Subject.of(evidence, model, control.system)

    def correlation(subject: Subject, window: tuple[int, int], control: Control | None = None) -> Measured:
        parts = _correlations(subject, window, control)
        other = f"the σ that {system} would have at" if control else "the true σ of"
        words = f"mean over series of Spearman's correlation between the predicted σ and {other} these states"
        return mean_interval(parts), Trace(words, predictions(subject.runs, *window), parts)

    quantity = f"rank correlation of its σ with the true one, at T = {TEMPERATURE} on the density"
    yield tested.test(quantity, lambda: correlation(tested, late(tested.runs)), False, above=LEAST_CORRELATION)

    both = tested.runs + untaught.runs
    quantity = f"as a control, rank correlation of its σ with the one that {system} would have"
    rule = {"above": LEAST_CORRELATION, "decides": False}
    in_control = untaught.test(quantity, lambda: correlation(untaught, late(both), control), False, **rule)
    yield in_control

    def excess() -> Measured:
        first, second = _correlations(tested, late(both)), _correlations(untaught, late(both), control)
        words = f"the mean Spearman's correlation over the series of {system}, minus that over {control.system}"
        return difference_of_means(first, second), Trace(words, predictions(both, *late(both)), [*first, *second])

    quantity = f"rank correlation of its σ, minus that in the control {control.system}"
    compared = tested if untaught.runs else replace(tested, runs=[])
    test = compared.test(quantity, excess, False, above=0)
    if tested.runs and in_control.lacking:
        test = replace(test, lacking=f"in its control {control.system}, {in_control.lacking}")
    yield test


def log_moments(predicted: Floats, true: Floats, least: float) -> tuple[float, float]:
    """Sum the products of log true σ with log predicted σ, and with itself, about their means.

    Their ratio is the least-squares slope. Only states whose true σ is above ``least`` count.
    """
    kept = (true > least) & (predicted > 0)
    if kept.sum() < 2:
        return 0.0, 0.0
    x, y = np.log(true[kept]), np.log(predicted[kept])
    return float((x - x.mean()) @ (y - y.mean())), float((x - x.mean()) @ (x - x.mean()))


def slope(sums: Floats) -> float:
    """Fit one slope to series that each have their own intercept, from their rows of ``log_moments``."""
    products, squares = sums.sum(axis=0)
    return float(products / squares) if squares > 0 else np.nan


def half_a_bin(run: Run) -> float:
    """Give the σ, on the scaled axis, below which the digits cannot show a law's width."""
    return cell_width(run.digits) / 2


def proportional(evidence: DynamicsEvidence, model: str, system: str) -> Iterator[Test]:
    """Test the log-log slope of the predicted σ on the true one, where the digits resolve it, and then everywhere."""
    subject = Subject.of(evidence, model, system)

    def measure(resolved: bool) -> Measured:
        start, stop = late(subject.runs)
        rows = []
        for run in subject.runs:
            predicted, true = _predicted(evidence, run)[start:stop], evidence.series(run).law.sigma[start:stop]
            rows.append(log_moments(predicted, true, half_a_bin(run) if resolved else 0))
        sums = np.array(rows)
        words = "least-squares slope of log predicted σ on log true σ, with an intercept for each series"
        if resolved:
            words += ", at those of these states whose true σ is over half a bin"
        truths = [source(run.series, "truth/sigma", f"{start}:{stop}") for run in subject.runs]
        return jackknife(slope, sums), Trace(words, predictions(subject.runs, start, stop) + truths)

    quantity, bounds = "log-log slope of its σ on the true one", {"above": LEAST_SLOPE, "below": GREATEST_SLOPE}
    yield subject.test(f"{quantity}, where that is over half a bin", lambda: measure(True), False, **bounds)
    yield subject.test(f"{quantity}, at all late states", lambda: measure(False), False, decides=False, **bounds)
