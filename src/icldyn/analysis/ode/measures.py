"""Statistics of a solver's errors that both Table 1 and the claims use. Intervals are over equations."""

from collections.abc import Callable

import numpy as np

from icldyn.analysis.intervals import Estimate, jackknife
from icldyn.analysis.ode.evidence import STEPS, Errors, OdeEvidence
from icldyn.analysis.table import Trace
from icldyn.arrays import Floats

GROUPS = 16  # of equations, left out in turn
STABLE = 0.1  # RMS error, as a share of the solution's RMS

Measured = tuple[Estimate, Trace]


def over_equations(statistic: Callable[[Floats], float], values: Floats) -> Estimate:
    return jackknife(statistic, values, np.arange(len(values)) % GROUPS)


def _line(x: Floats, mse: Floats) -> tuple[float, float]:
    """The slope and RMS residual of a line through the log of the median RMS error."""
    y = np.log(np.median(mse, axis=0)) / 2
    if not np.isfinite(y).all():
        return np.nan, np.nan
    slope, intercept = np.polyfit(x, y, 1)
    return float(slope), float(np.std(y - slope * x - intercept))


def _measured(errors: Errors, statistic: Callable[[Floats], float], words: str) -> Measured:
    return over_equations(statistic, errors.pooled), Trace(words, errors.sources(), [*map(statistic, errors.values)])


def order(errors: Errors) -> Measured:
    words = "log-log slope of the median RMS error against the step size"
    return _measured(errors, lambda mse: _line(-np.log(STEPS - 1), mse)[0], words)


def exponential_misfit(errors: Errors) -> Measured:
    """Below 1 where an exponential in the number of steps describes the error better than a power law does."""

    def log_ratio(mse: Floats) -> float:
        return float(np.log(_line(STEPS.astype(float), mse)[1] / _line(np.log(STEPS), mse)[1]))

    words = "RMS residual of an exponential fit to the median RMS error, over that of a power law"
    estimate, trace = _measured(errors, log_ratio, words)
    return estimate.exp(), Trace(words, trace.sources, np.exp(list(trace.parts)))


def stable(evidence: OdeEvidence, method: str) -> tuple[Floats, list[str]]:
    """For each equation outside the training ranges, 1 if the error at 45 steps is under a tenth of the solution."""
    errors, size = (evidence.errors(method, "outside", dataset) for dataset in ("mse", "size"))
    within = errors.pooled[:, -1] < STABLE**2 * size.pooled[:, -1]
    return within.astype(float), errors.sources(f":,{len(STEPS) - 1}") + size.sources(f":,{len(STEPS) - 1}")[:1]
