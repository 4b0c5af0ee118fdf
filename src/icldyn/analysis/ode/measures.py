"""Statistics of a solver's errors that tables and claims share. Intervals are over equations and training seeds."""

from collections.abc import Callable, Iterable

import numpy as np

from icldyn.analysis.intervals import Estimate, jackknife, mean_interval, median_interval
from icldyn.analysis.ode.evidence import STEPS, Errors, OdeEvidence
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


def exponential_misfit(errors: Errors, x: Ints = STEPS, columns: slice = slice(None)) -> Measured:
    """Below 1 where an exponential in ``x`` describes the error in these columns better than a power law does."""

    def log_ratio(mse: Floats) -> float:
        exponential, power = (line(across, mse[:, columns])[2] for across in (x.astype(float), np.log(x)))
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(np.log(exponential) - np.log(power))

    words = "RMS residual of an exponential fit to the median RMS error, over that of a power law"
    estimate, trace = measured(errors, log_ratio, words)
    return estimate.exp(), Trace(words, trace.sources, np.exp(list(trace.parts)))


def stable(evidence: OdeEvidence, method: str) -> tuple[Floats, list[str]]:
    """(1 + seeds, equations) of the suite outside, pooled first: 1 if the RMS error at 45 steps is under a tenth."""
    errors, size = (evidence.errors(method, "outside", dataset) for dataset in ("mse", "size"))
    within = np.vstack([errors.pooled[:, -1], errors.values[..., -1]]) < STABLE**2 * size.pooled[:, -1]
    return within.astype(float), errors.sources(f":,{LAST}") + size.sources(f":,{LAST}")[:1]


def hardness(evidence: OdeEvidence) -> dict[str, Floats]:
    """Of each held-out equation: its stiffness, and the length of its interval.

    Stiffness is the fastest rate of decay, α1·t + α2. Fast growth is not: an implicit step gains nothing there.
    """
    alpha1, alpha2, t_end = (evidence.parameter("held_out", name) for name in ("alpha1", "alpha2", "t_end"))
    return {"stiffest": np.maximum(alpha2, alpha1 * t_end + alpha2), "longest": t_end}
