"""95% confidence intervals over independent samples, such as the series of different seeds."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

from icldyn.arrays import Floats, Ints

TAIL = 0.025  # the probability on each side of a 95% interval
UPPER_QUANTILE = 0.975


class Estimate(NamedTuple):
    """A number, and the ends of its interval. The ends are NaN if it has no interval."""

    value: float
    lo: float = np.nan
    hi: float = np.nan

    def exp(self) -> "Estimate":
        """Turn the estimate of a logarithm into the estimate of the quantity itself."""
        return Estimate(*np.exp(self))


def jackknife(statistic: Callable[[Floats], float], runs: Floats, groups: Ints | None = None) -> Estimate:
    """Estimate a statistic, with an interval from the jackknife's standard error and Student's t distribution.

    The first axis of ``runs`` is over independent samples of any kind, which are left out one at a time. If ``groups``
    gives each sample a label, the samples of one label are left out together. There is no interval if there is only one
    sample or group, or if the statistic is ever not finite.

    A percentile bootstrap would be far too narrow with so few seeds.
    """
    labels = np.arange(len(runs)) if groups is None else groups
    distinct = np.unique(labels)
    value = float(statistic(runs))
    if len(distinct) < 2 or not np.isfinite(value):
        return Estimate(value)
    left_out = np.array([statistic(runs[labels != label]) for label in distinct])
    if not np.isfinite(left_out).all():
        return Estimate(value)
    degrees_of_freedom = len(distinct) - 1
    standard_error = np.sqrt(degrees_of_freedom * left_out.var())
    half_width = float(scipy.special.stdtrit(degrees_of_freedom, UPPER_QUANTILE) * standard_error)
    return Estimate(value, value - half_width, value + half_width)


def mean_interval(values: Floats) -> Estimate:
    """Estimate the mean. For a mean, the jackknife gives the usual Student's t interval."""
    return jackknife(lambda kept: float(kept.mean()), values)


def positive_mean_interval(values: Floats) -> Estimate:
    """Estimate the mean of positive values. The interval is found on a logarithmic scale, so it stays positive."""
    with np.errstate(divide="ignore"):
        return jackknife(lambda kept: float(np.log(kept.mean())), values).exp()


def median_interval(values: Floats) -> Estimate:
    """Estimate the median. The interval's ends are the order statistics that cover it with probability 95% or more.

    Fewer than six values give no interval.
    """
    ordered = np.sort(values)
    n = len(values)
    binomial_cdf = scipy.special.bdtr(np.arange(n), n, 0.5)  # of the number of values that are below the true median
    rank = int(np.searchsorted(binomial_cdf, TAIL, side="right"))  # of each end, counted from its own side and from 1
    if rank == 0:
        return Estimate(float(np.median(values)))
    return Estimate(float(np.median(values)), float(ordered[rank - 1]), float(ordered[n - rank]))


def ratio_of_means(pairs: Floats) -> Estimate:
    """Estimate the mean of the first column divided by the mean of the second. ``pairs`` is (seeds, 2)."""
    return jackknife(lambda kept: float(np.log(kept[:, 0].mean() / kept[:, 1].mean())), pairs).exp()
