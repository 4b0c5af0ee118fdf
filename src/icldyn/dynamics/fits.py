"""Fits of a power law, loss = amplitude · context**alpha.

Each fit is called on ``curves``, the losses of several runs as (runs, states). State t has a context of t states.
A run is one model on one series. A bin here is a range of states, and not a stretch of the scaled axis.
"""

import warnings
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy

from icldyn.arrays import Floats

BINS_PER_DECADE = 8
LONGEST_FITTED_CONTEXT = 1000  # the longest context that a fit uses
FEWEST_POINTS = 3  # one more than a power law has parameters
SHORTEST_LAST_BIN = 1.1  # the last bin's end divided by its start must be more than this

# The widths, in states, of the moving averages in the authors' fit.
CHAIN_SMOOTHING = 20
VALUE_SMOOTHING = 10


class PowerLaw(NamedTuple):
    """A fitted power law. Both fields are NaN if the curve could not be fitted."""

    alpha: float = np.nan
    amplitude: float = np.nan


def context_bins(start: int, stop: int) -> list[tuple[int, int]]:
    """Split the states from ``start`` up to ``stop`` into log-spaced bins, each a (start, stop) of its own.

    A very short bin at the end is joined to the bin before it.
    """
    if stop <= start:
        return []
    exponents = np.arange(np.ceil(np.log10(stop) * BINS_PER_DECADE)) / BINS_PER_DECADE
    edges = np.unique(np.rint(10**exponents).astype(int)).tolist()
    inner_edges = [edge for edge in edges if start < edge < stop / SHORTEST_LAST_BIN]
    return list(pairwise([start, *inner_edges, stop]))


def bin_context(start: int, stop: int) -> float:
    """Give the context at which a bin of states is plotted and fitted: the geometric mean of its states' contexts."""
    return float(np.exp(np.log(np.arange(start, stop)).mean()))


def moving_average(values: Floats, width: int) -> Floats:
    """Smooth a curve. Entry i of the result is the mean of ``values[i : i + width]``."""
    return np.convolve(values, np.ones(width) / width, mode="valid")


@dataclass(frozen=True)
class LogLogFit:
    """Least squares on log-log axes, through the mean loss in each log-spaced bin.

    The bins make each decade of context count the same.
    """

    start: int = 10
    stop: int = LONGEST_FITTED_CONTEXT

    def window(self, states: int) -> tuple[int, int]:
        """Give the start and stop of the states that are fitted, in a curve of so many states."""
        return min(self.start, states), min(self.stop, states)

    def __call__(self, curves: Floats) -> PowerLaw:
        bins = context_bins(*self.window(curves.shape[1]))
        means = np.array([curves[:, start:stop].mean() for start, stop in bins])
        if len(bins) < FEWEST_POINTS or not (np.isfinite(means) & (means > 0)).all():
            return PowerLaw()
        contexts = [bin_context(start, stop) for start, stop in bins]
        alpha, intercept = np.polyfit(np.log(contexts), np.log(means), 1)
        return PowerLaw(float(alpha), float(np.exp(intercept)))


@dataclass(frozen=True)
class AuthorsFit:
    """The fit behind the paper's Figure 18: a moving average, and then least squares of x**α / d on linear axes.

    Here x is the context, and 1 / d is the amplitude. On linear axes the first few states, whose losses are largest,
    count the most. For a chain, the authors leave out state 0 and keep the first 1,000 smoothed points.
    """

    chain: bool = False

    def window(self, states: int) -> tuple[int, int]:
        """Give the start and stop of the states that are fitted, in a curve of so many states."""
        if self.chain:
            return 1, min(LONGEST_FITTED_CONTEXT + CHAIN_SMOOTHING, states)
        return 0, states

    def __call__(self, curves: Floats) -> PowerLaw:
        width = CHAIN_SMOOTHING if self.chain else VALUE_SMOOTHING
        start, stop = self.window(curves.shape[1])
        mean = curves[:, start:stop].mean(axis=0)
        smoothed_points = len(mean) - width + 1
        if smoothed_points < FEWEST_POINTS or not np.isfinite(mean).all() or not mean.any():
            return PowerLaw()
        smoothed = moving_average(mean, width)
        context = np.arange(len(smoothed)) + width / 2
        try:
            with (
                warnings.catch_warnings(action="ignore", category=scipy.optimize.OptimizeWarning),
                np.errstate(all="ignore"),
            ):
                (d, alpha), _ = scipy.optimize.curve_fit(
                    lambda x, d, alpha: x**alpha / d, context, smoothed, p0=(5, -1), maxfev=10_000
                )
        except RuntimeError:  # the fit did not converge
            return PowerLaw()
        return PowerLaw(float(alpha), float(1 / d))


Fit = LogLogFit | AuthorsFit


def fit_methods(chain: bool) -> dict[str, Fit]:
    """List the fits that are made of every curve, by the names that tables give them."""
    return {
        "authors": AuthorsFit(chain),
        "loglog": LogLogFit(),
        "loglog_early": LogLogFit(10, 100),
        "loglog_late": LogLogFit(100, LONGEST_FITTED_CONTEXT),
    }
