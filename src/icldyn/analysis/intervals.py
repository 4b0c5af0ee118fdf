"""95% intervals over independent runs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

from icldyn.arrays import Floats, Ints


class Estimate(NamedTuple):
    value: float
    lo: float = np.nan
    hi: float = np.nan

    def exp(self) -> "Estimate":
        return Estimate(*np.exp(self))


def jackknife(statistic: Callable[[Floats], float], runs: Floats, groups: Ints | None = None) -> Estimate:
    """A jackknife-t interval, leaving out one run, or one group of runs, at a time. One run gives no interval.

    A percentile bootstrap is far too narrow at so few seeds.
    """
    labels = np.arange(len(runs)) if groups is None else groups
    value, distinct = float(statistic(runs)), np.unique(labels)
    if len(distinct) < 2 or not np.isfinite(value):
        return Estimate(value)
    left_out = np.array([statistic(runs[labels != label]) for label in distinct])
    if not np.isfinite(left_out).all():
        return Estimate(value)
    half = float(scipy.special.stdtrit(len(distinct) - 1, 0.975) * np.sqrt((len(distinct) - 1) * left_out.var()))
    return Estimate(value, value - half, value + half)


def mean_interval(values: Floats) -> Estimate:
    return jackknife(lambda kept: float(kept.mean()), values)


def positive_mean_interval(values: Floats) -> Estimate:
    """The mean, with its interval taken on the log scale so that it stays positive."""
    with np.errstate(divide="ignore"):
        return jackknife(lambda kept: float(np.log(kept.mean())), values).exp()


def median_interval(values: Floats) -> Estimate:
    """The median, between the order statistics that cover it with probability at least 95%."""
    ordered, n = np.sort(values), len(values)
    outside = int(np.searchsorted(scipy.special.bdtr(np.arange(n), n, 0.5), 0.025, side="right"))
    if outside == 0:
        return Estimate(float(np.median(values)))
    return Estimate(float(np.median(values)), float(ordered[outside - 1]), float(ordered[n - outside]))


def ratio_of_means(pairs: Floats) -> Estimate:
    """Of the first column's mean to the second's. A row is a seed."""
    return jackknife(lambda kept: float(np.log(kept[:, 0].mean() / kept[:, 1].mean())), pairs).exp()
