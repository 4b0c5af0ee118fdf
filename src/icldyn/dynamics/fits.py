"""Power-law fits, loss = amplitude · context**alpha. ``curves`` is (runs, states); state t has a context of t."""

import warnings
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy

from icldyn.arrays import Floats

BINS_PER_DECADE = 8
LONGEST = 1000


class PowerLaw(NamedTuple):
    alpha: float = np.nan
    amplitude: float = np.nan


def context_bins(start: int, stop: int) -> list[tuple[int, int]]:
    """Log-spaced ranges of states covering [start, stop). A stub at the end joins the range before it."""
    if stop <= start:
        return []
    exponents = np.arange(np.ceil(np.log10(stop) * BINS_PER_DECADE)) / BINS_PER_DECADE
    inner = [edge for edge in np.unique(np.rint(10**exponents).astype(int)).tolist() if start < edge < stop / 1.1]
    return list(pairwise([start, *inner, stop]))


def bin_context(start: int, stop: int) -> float:
    """Where a range of states stands on a log axis: the geometric mean of its contexts."""
    return float(np.exp(np.log(np.arange(start, stop)).mean()))


def moving_average(values: Floats, width: int) -> Floats:
    """Entry i is the mean of ``values[i : i + width]``."""
    return np.convolve(values, np.ones(width) / width, mode="valid")


@dataclass(frozen=True)
class LogLogFit:
    """Least squares on log-log axes over log-spaced bins, so that each decade of context counts the same."""

    start: int = 10
    stop: int = LONGEST

    def window(self, states: int) -> tuple[int, int]:
        return min(self.start, states), min(self.stop, states)

    def __call__(self, curves: Floats) -> PowerLaw:
        ranges = context_bins(*self.window(curves.shape[1]))
        means = np.array([curves[:, start:stop].mean() for start, stop in ranges])
        if len(ranges) < 3 or not (np.isfinite(means) & (means > 0)).all():
            return PowerLaw()
        alpha, intercept = np.polyfit(np.log([bin_context(*pair) for pair in ranges]), np.log(means), 1)
        return PowerLaw(float(alpha), float(np.exp(intercept)))


@dataclass(frozen=True)
class AuthorsFit:
    """The fit behind the paper's Figure 18: a moving average, then least squares of x**α / d in linear space.

    It weights the first few states most. For chains the authors leave out state 0, smooth over 20 states and keep
    the first 1,000 smoothed points.
    """

    chain: bool = False

    def window(self, states: int) -> tuple[int, int]:
        return (1, min(LONGEST + 20, states)) if self.chain else (0, states)

    def __call__(self, curves: Floats) -> PowerLaw:
        width = 20 if self.chain else 10
        mean = curves[:, slice(*self.window(curves.shape[1]))].mean(axis=0)
        if len(mean) < width + 2 or not (np.isfinite(mean).all() and mean.any()):
            return PowerLaw()
        smooth = moving_average(mean, width)
        context = np.arange(len(smooth)) + width / 2
        try:
            with (
                warnings.catch_warnings(action="ignore", category=scipy.optimize.OptimizeWarning),
                np.errstate(all="ignore"),
            ):
                (d, alpha), _ = scipy.optimize.curve_fit(
                    lambda x, d, alpha: x**alpha / d, context, smooth, p0=(5, -1), maxfev=10_000
                )
        except RuntimeError:  # no convergence
            return PowerLaw()
        return PowerLaw(float(alpha), float(1 / d))


Fit = LogLogFit | AuthorsFit


def fit_methods(chain: bool) -> dict[str, Fit]:
    return {
        "authors": AuthorsFit(chain),
        "loglog": LogLogFit(),
        "loglog_early": LogLogFit(10, 100),
        "loglog_late": LogLogFit(100, LONGEST),
    }
