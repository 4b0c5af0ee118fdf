"""Statistics of a solver's errors that tables and claims share.

Confidence intervals cover the choice of equations and, if there are enough training seeds, the variation between them.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import scipy

from icldyn.analysis.intervals import Estimate, jackknife, mean_interval, median_interval
from icldyn.analysis.ode.evidence import FINEST_COLUMN, STEPS, Errors, OdeEvidence
from icldyn.analysis.ode.heat import MAP_PARAMETERS, TRAINING_RANGES
from icldyn.analysis.ode.slopes import ALL_GRID_SLOPE
from icldyn.analysis.table import Trace
from icldyn.arrays import Bools, Floats, Ints

FEWEST_TRAINING_SEEDS = 3
JACKKNIFE_GROUPS = 16  # of equations, which are left out in turn
ACCURATE = 0.1  # an accurate solution's RMS error is below this share of the exact solution's RMS
EDGE_TOLERANCE = 1e-9  # so that rounding does not put a cell on the training range's edge outside it

Measurement = tuple[Estimate, Trace]


class LineFit(NamedTuple):
    slope: float
    intercept: float
    rms_residual: float


def over_equations(statistic: Callable[[Floats], float], values: Floats) -> Estimate:
    """Give a statistic of ``values``, (equations, ...), with its jackknife confidence interval over the equations."""
    return jackknife(statistic, values, np.arange(len(values)) % JACKKNIFE_GROUPS)


def widen_by_seeds(estimate: Estimate, by_seed: Iterable[float]) -> Estimate:
    """Widen a confidence interval over equations by the interval over training seeds.

    The two sources of error are independent, so the squares of their half-widths add.
    """
    seeds = np.array(by_seed)
    if len(seeds) < FEWEST_TRAINING_SEEDS or not np.isfinite([*seeds, estimate.value]).all():
        return estimate
    value, lo, hi = estimate
    half_width = mean_interval(seeds).hi - seeds.mean()
    return Estimate(value, value - np.hypot(value - lo, half_width), value + np.hypot(hi - value, half_width))


def measure(errors: Errors, statistic: Callable[[Floats], float], words: str) -> Measurement:
    """Give a statistic of the pooled errors, with a confidence interval over equations and training seeds."""
    by_seed = [statistic(mse) for mse in errors.values]
    estimate = widen_by_seeds(over_equations(statistic, errors.pooled), by_seed)
    return estimate, Trace(words, errors.sources(), by_seed)


def median_ratio(
    top: Errors, bottom: Errors, column: int, bottom_column: int | None = None, rows: Ints | None = None
) -> Measurement:
    """Divide ``top`` by ``bottom`` equation by equation, and give the median of those ratios.

    Both are read at ``column``, unless ``bottom_column`` is given. ``rows`` selects equations. 0 ÷ 0 counts as 1.
    """
    if bottom_column is None:
        bottom_column = column
    chosen = slice(None) if rows is None else rows
    divisor = bottom.pooled[chosen, bottom_column]
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.nan_to_num(top.pooled[chosen, column] / divisor, nan=1, posinf=np.inf)
        by_seed = np.median(top.values[:, chosen, column] / divisor, axis=1)
        log_median = Estimate(*np.log(median_interval(ratios)))
        estimate = widen_by_seeds(log_median, np.log(by_seed)).exp()
    equations = "equations" if rows is None else "some equations"
    sources = top.sources(f":,{column}") + bottom.sources(f":,{bottom_column}")
    return estimate, Trace(f"median over {equations} of the ratio of MSEs", sources, by_seed)


def fit_log_median(x: Floats, mse: Floats) -> LineFit:
    """Fit a line in ``x`` to the log of the median MSE. ``mse`` is (equations, len(x))."""
    with np.errstate(divide="ignore"):
        y = np.log(np.median(mse, axis=0))
    if not np.isfinite(y).all():
        return LineFit(np.nan, np.nan, np.nan)
    slope, intercept = np.polyfit(x, y, 1)
    return LineFit(float(slope), float(intercept), float(np.std(y - slope * x - intercept)))


def convergence_order(errors: Errors) -> Measurement:
    """Fit the order p, for an error that is proportional to hᵖ, where h is the grid's spacing."""

    def order(mse: Floats) -> float:
        log_spacing = -np.log(STEPS - 1)
        return fit_log_median(log_spacing, mse).slope / 2  # the MSE is a squared error

    return measure(errors, order, "slope of the log of the median RMS error against the log of the grid's spacing")


def mean_all_grid_slope(errors: Errors, index: int) -> Measurement:
    """Fit one equation's all-grid slope for each training seed, and average over the seeds."""
    by_seed = ALL_GRID_SLOPE.fit(errors.values[:, index])
    words = ALL_GRID_SLOPE.trace_words
    if len(by_seed) > 1:
        words = f"mean over training seeds of the {words}"
    return mean_interval(by_seed), Trace(words, errors.sources(index), by_seed)


def misfit_above_a_floor(x: Floats, mse: Floats) -> float:
    """Fit exp(a + b·x) + floor to the median MSE, and give the RMS residual of its log. The floor may be zero."""
    slope, intercept, without_floor = fit_log_median(x, mse)
    if not np.isfinite(without_floor):
        return np.nan
    log_median = np.log(np.median(mse, axis=0))
    least = log_median.min()

    def residuals(parameters: Floats) -> Floats:
        a, b, floor = parameters  # the floor is in units of the least error
        return np.logaddexp(a + b * x, np.log(floor) + least) - log_median

    bounds = ([-np.inf, -np.inf, 1e-12], np.inf)  # the floor must be positive to have a log
    starts = ([intercept, slope, floor] for floor in (0.1, 0.9))
    fits = [scipy.optimize.least_squares(residuals, start, bounds=bounds, x_scale="jac") for start in starts]
    return min(without_floor, *(float(np.sqrt(np.mean(fit.fun**2))) for fit in fits))


def exponential_misfit(
    errors: Errors, x: Ints = STEPS, columns: slice = slice(None), floor: bool = False
) -> Measurement:
    """Divide the RMS residual of an exponential in ``x`` by a power law's. Below 1, the exponential fits better.

    With ``floor``, each of the two forms has a fitted constant added.
    """

    def misfit(across: Floats, mse: Floats) -> float:
        return misfit_above_a_floor(across, mse) if floor else fit_log_median(across, mse).rms_residual

    def log_ratio(mse: Floats) -> float:
        exponential = misfit(x.astype(float), mse[:, columns])
        power_law = misfit(np.log(x), mse[:, columns])
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(np.log(exponential) - np.log(power_law))

    words = "an exponential's RMS residual ÷ a power law's, both fitted to the log of the median MSE"
    if floor:
        words += ", each with a fitted floor"
    estimate, trace = measure(errors, log_ratio, words)
    return estimate.exp(), Trace(words, trace.sources, np.exp(list(trace.parts)))


def solved_accurately(evidence: OdeEvidence, method: str) -> tuple[Floats, list[str]]:
    """Mark with 1 each equation of the suite ``outside`` that a method solves accurately on the finest grid.

    The marks are (1 + training seeds, equations): the first row is for the pooled errors. Their sources come second.
    """
    errors = evidence.errors(method, "outside")
    mean_square = evidence.errors(method, "outside", "size")  # of the exact solution
    mse = np.vstack([errors.pooled[:, FINEST_COLUMN], errors.values[..., FINEST_COLUMN]])
    accurate = mse < ACCURATE**2 * mean_square.pooled[:, FINEST_COLUMN]
    index = f":,{FINEST_COLUMN}"
    return accurate.astype(float), errors.sources(index) + mean_square.sources(index)[:1]


def beyond_training(evidence: OdeEvidence, suite: str) -> Bools:
    """Mark the cells of a map that lie outside the training ranges, which are symmetric about zero."""
    outside = [
        np.abs(evidence.parameter(suite, name)) > TRAINING_RANGES[name][1] + EDGE_TOLERANCE
        for name in MAP_PARAMETERS[suite]
    ]
    return np.logical_or.reduce(outside)


def stiffness(evidence: OdeEvidence, suite: str) -> Floats:
    """Give each equation's fastest rate of decay, the greatest α1·t + α2.

    Fast growth is not stiffness: an implicit step gains nothing there.
    """
    alpha1, alpha2, t_end = (evidence.parameter(suite, name) for name in ("alpha1", "alpha2", "t_end"))
    return np.maximum(alpha2, alpha1 * t_end + alpha2)


def top_quarter(values: Floats) -> Bools:
    return values >= np.quantile(values, 0.75)
