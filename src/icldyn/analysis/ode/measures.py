"""Statistics of a solver's errors that tables and claims share. Intervals are over equations and training seeds."""

from collections.abc import Callable, Iterable

import numpy as np
import scipy

from icldyn.analysis.intervals import Estimate, jackknife, mean_interval, median_interval
from icldyn.analysis.ode.evidence import STEPS, Errors, OdeEvidence, slopes
from icldyn.analysis.ode.heat import RANGES
from icldyn.analysis.table import Trace
from icldyn.arrays import Bools, Floats, Ints

FEWEST_TRAINING_SEEDS = 3
GROUPS = 16  # of equations, left out in turn
STABLE = 0.1  # RMS error, as a share of the solution's RMS
LAST = len(STEPS) - 1

Measured = tuple[Estimate, Trace]


def over_equations(statistic: Callable[[Floats], float], values: Floats) -> Estimate:
    return jackknife(statistic, values, np.arange(len(values)) % GROUPS)


def with_training(estimate: Estimate, by_seed: Iterable[float]) -> Estimate:
    """An interval over equations, widened by that over training seeds. Being independent, their squares add."""
    seeds = np.array(by_seed)
    if len(seeds) < FEWEST_TRAINING_SEEDS or not np.isfinite([*seeds, estimate.value]).all():
        return estimate
    (value, lo, hi), half = estimate, mean_interval(seeds).hi - seeds.mean()
    return Estimate(value, value - np.hypot(value - lo, half), value + np.hypot(hi - value, half))


def beyond_training(evidence: OdeEvidence, suite: str, axes: Iterable[str]) -> Bools:
    """Of a map's cells."""
    return np.logical_or.reduce([np.abs(evidence.parameter(suite, axis)) > RANGES[axis][1] + 1e-9 for axis in axes])


def ratio(top: Errors, bottom: Errors, column: int, other: int | None = None, rows: Ints | None = None) -> Measured:
    """Equation by equation: of all, or of these ``rows``. ``other`` is the column of ``bottom``, if it differs."""
    other, chosen = column if other is None else other, slice(None) if rows is None else rows
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.nan_to_num(top.pooled[chosen, column] / bottom.pooled[chosen, other], nan=1, posinf=np.inf)
        parts = np.median(top.values[:, chosen, column] / bottom.pooled[chosen, other], axis=1)
        estimate = with_training(Estimate(*np.log(median_interval(ratios))), np.log(parts)).exp()
    words = f"median over {'equations' if rows is None else 'some equations'} of the ratio of MSEs"
    return estimate, Trace(words, top.sources(f":,{column}") + bottom.sources(f":,{other}"), parts)


def line(x: Floats, mse: Floats) -> tuple[float, float, float]:
    """The slope, intercept and RMS residual of a line through the log of the median MSE."""
    with np.errstate(divide="ignore"):
        y = np.log(np.median(mse, axis=0))
    if not np.isfinite(y).all():
        return np.nan, np.nan, np.nan
    slope, intercept = np.polyfit(x, y, 1)
    return float(slope), float(intercept), float(np.std(y - slope * x - intercept))


def measured(errors: Errors, statistic: Callable[[Floats], float], words: str) -> Measured:
    parts = [*map(statistic, errors.values)]
    return with_training(over_equations(statistic, errors.pooled), parts), Trace(words, errors.sources(), parts)


def order(errors: Errors) -> Measured:
    words = "log-log slope of the median RMS error against the step size"
    return measured(errors, lambda mse: line(-np.log(STEPS - 1), mse)[0] / 2, words)


def whole_slope(errors: Errors, index: int) -> Measured:
    """Fit the log-log slope of one equation's MSE over all the grids, and average it over the training seeds."""
    parts = slopes(errors.values[:, index], int(STEPS[0]))
    words = f"log-log slope of the sliced MSE from {STEPS[0]} steps on"
    if len(parts) > 1:
        words = f"mean over training seeds of the {words}"
    return mean_interval(parts), Trace(words, errors.sources(index), parts)


def misfit_above_a_floor(x: Floats, mse: Floats) -> float:
    """Fit exp(a + b·x) + floor to the median MSE, and give the RMS residual of its log. The floor may be zero."""
    slope, intercept, without_floor = line(x, mse)
    if not np.isfinite(without_floor):
        return np.nan
    log_median = np.log(np.median(mse, axis=0))
    least = log_median.min()

    def residuals(parameters: Floats) -> Floats:
        a, b, floor = parameters  # the floor is in units of the least error
        return np.logaddexp(a + b * x, np.log(floor) + least) - log_median

    bounds = ([-np.inf, -np.inf, 1e-12], np.inf)
    starts = ([intercept, slope, floor] for floor in (0.1, 0.9))
    fits = [scipy.optimize.least_squares(residuals, start, bounds=bounds, x_scale="jac") for start in starts]
    return min(without_floor, *(float(np.sqrt(np.mean(fit.fun**2))) for fit in fits))


def exponential_misfit(errors: Errors, x: Ints = STEPS, columns: slice = slice(None), floor: bool = False) -> Measured:
    """Divide the misfit of an exponential in ``x`` by a power law's, so that below 1 the exponential fits better.

    With ``floor``, each of the two forms has a fitted constant added.
    """

    def misfit(across: Floats, mse: Floats) -> float:
        return misfit_above_a_floor(across, mse) if floor else line(across, mse)[2]

    def log_ratio(mse: Floats) -> float:
        exponential, power = (misfit(across, mse[:, columns]) for across in (x.astype(float), np.log(x)))
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(np.log(exponential) - np.log(power))

    words = "RMS residual of an exponential fit to the median RMS error, over that of a power law"
    if floor:
        words += ", each above a fitted floor"
    estimate, trace = measured(errors, log_ratio, words)
    return estimate.exp(), Trace(words, trace.sources, np.exp(list(trace.parts)))


def stable(evidence: OdeEvidence, method: str) -> tuple[Floats, list[str]]:
    """(1 + seeds, equations) of the suite outside, pooled first: 1 if the RMS error at 45 steps is under a tenth."""
    errors, size = (evidence.errors(method, "outside", dataset) for dataset in ("mse", "size"))
    within = np.vstack([errors.pooled[:, -1], errors.values[..., -1]]) < STABLE**2 * size.pooled[:, -1]
    return within.astype(float), errors.sources(f":,{LAST}") + size.sources(f":,{LAST}")[:1]


def stiffness(evidence: OdeEvidence, suite: str) -> Floats:
    """Give each equation's fastest rate of decay, the greatest α1·t + α2.

    Fast growth is not stiffness: an implicit step gains nothing there.
    """
    alpha1, alpha2, t_end = (evidence.parameter(suite, name) for name in ("alpha1", "alpha2", "t_end"))
    return np.maximum(alpha2, alpha1 * t_end + alpha2)


def top_quarter(values: Floats) -> Bools:
    return values >= np.quantile(values, 0.75)
