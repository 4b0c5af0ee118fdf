"""The losses of a prediction, in the units of the scaled axis.

A loss is a function ``loss(mass, target)`` that gives one number for each state. ``mass`` is the predicted probability
of each of ``target.bins``: one flat array for all the states, whose bins may differ in width.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from icldyn.arrays import Bools, Floats, Ints
from icldyn.dynamics.laws import Categorical, Gaussian, Law, on_grid
from icldyn.dynamics.moments import mean, moments
from icldyn.dynamics.pdfs import Bins
from icldyn.dynamics.serialisation import cell_width, decode, grid_edges

# Probabilities that underflow are raised to this, so that one wild state gives a large loss and not an infinite mean.
SMALLEST = 1e-300


@dataclass(frozen=True)
class Target:
    """What a prediction is scored against: the true laws and the observed states, with the prediction's bins."""

    bins: Bins
    truth: Law
    codes: Ints  # of the observed states
    observed: Floats | None = None  # the unrounded states on the scaled axis; by default the centres of their cells

    @cached_property
    def mass(self) -> Floats:
        """The true probability of each bin, renormalised over the scaled axis."""
        return self.bins.gather(on_grid(self.truth, grid_edges(self.bins.digits)))


def bhattacharyya(mass: Floats, target: Target) -> Floats:
    """Give the Bhattacharyya distance from the true law, −ln Σ √(p·q) over the bins (Eq. 3).

    If the true law is a point mass, this is −½·ln of the predicted probability of the bin that holds the point.
    """
    overlap = np.clip(target.bins.total(np.sqrt(mass * target.mass)), SMALLEST, 1)
    return np.abs(np.log(overlap))  # a minus sign in place of abs would give −0.0 for a perfect prediction


def closed_form(prediction: Gaussian, truth: Gaussian) -> Floats:
    """Give the Bhattacharyya distance between two Gaussians, with no bins (Eq. 2).

    This is how the authors score their AR1 models, which predict a Gaussian from the last state alone. The distance is
    infinite if the true law is a point mass.
    """
    summed_variance = prediction.sigma**2 + truth.sigma**2
    with np.errstate(divide="ignore"):
        width_term = np.log(summed_variance / (2 * prediction.sigma * truth.sigma)) / 2
    return (prediction.mean - truth.mean) ** 2 / (4 * summed_variance) + width_term


def absolute_error(mass: Floats, target: Target) -> Floats:
    """Give the distance from the predicted mean to the true mean.

    The authors' code computes this where the paper speaks of the squared deviation from the mean (SDM).
    """
    return np.abs(mean(target.bins, mass) - target.truth.mean)


def squared_error(mass: Floats, target: Target) -> Floats:
    """Give the squared distance from the predicted mean to the true mean: the SDM as the paper's text defines it."""
    return absolute_error(mass, target) ** 2


def kl(mass: Floats, target: Target) -> Floats:
    """Give the Kullback-Leibler divergence Σ p·ln(p/q), where p is the true law and q is the prediction (Eq. 4)."""
    ratio = np.maximum(target.mass, SMALLEST) / np.maximum(mass, SMALLEST)
    return np.maximum(target.bins.total(target.mass * np.log(ratio)), 0)


def nll(mass: Floats, target: Target) -> Floats:
    """Give the negative log-likelihood of the observed state.

    For values the likelihood is a density, which can exceed 1, so the loss can be negative. For a chain it is the
    probability of the symbol.
    """
    observed_bins = target.bins.containing(target.codes)
    extents = target.bins.size if isinstance(target.truth, Categorical) else target.bins.width
    return -np.log(np.maximum(mass[observed_bins], SMALLEST) / extents[observed_bins])


def crps_in_bins(before: Floats, mass: Floats, left: Floats, width: Floats | float, observed: Floats) -> Floats:
    """Give each bin's part of the CRPS, ∫(F(x) − [x ≥ observed])² dx, where F is the predicted CDF.

    A bin starts at ``left`` and is ``width`` wide. Across it, F rises linearly from ``before`` to ``before + mass``.
    """
    # The observed value splits a bin in two. Below it the integrand is F², and above it (1 − F)². The mean square of
    # a straight line from a to b is (a² + ab + b²) / 3.
    share_below = np.clip((observed - left) / width, 0, 1)
    cdf_at_split = before + share_below * mass
    tail_at_split = 1 - cdf_at_split
    tail_at_end = 1 - before - mass
    part_below = share_below * (before**2 + before * cdf_at_split + cdf_at_split**2)
    part_above = (1 - share_below) * (tail_at_split**2 + tail_at_split * tail_at_end + tail_at_end**2)
    return width / 3 * (part_below + part_above)


def crps(mass: Floats, target: Target) -> Floats:
    """Give the continuous ranked probability score of the observed state. The density is flat within each bin."""
    bins = target.bins
    observed = decode(target.codes, bins.digits) if target.observed is None else target.observed
    # The running sum goes on through all the states. Subtracting its value at a state's first bin gives a CDF.
    running_sum = mass.cumsum() - mass
    cdf_at_left = running_sum - running_sum[bins.containing(np.zeros_like(target.codes))][bins.state]
    left_edges = bins.centre - bins.width / 2
    return bins.total(crps_in_bins(cdf_at_left, mass, left_edges, bins.width, observed[bins.state]))


# A loss is stored under its function's name.
LOSSES: dict[str, Callable[[Floats, Target], Floats]] = {
    loss.__name__: loss for loss in (bhattacharyya, squared_error, absolute_error, kl, nll, crps)
}


def score(mass: Floats, target: Target) -> dict[str, Floats]:
    """Compute every loss, and the prediction's mean, σ and kurtosis. Each is (states,)."""
    return {name: loss(mass, target) for name, loss in LOSSES.items()} | moments(target.bins, mass)


def unresolved(truth: Law, digits: int) -> Bools:
    """Mark the states whose true σ is above 0 but under half a cell. Their loss is mostly quantisation error."""
    return (truth.sigma > 0) & (truth.sigma < cell_width(digits) / 2)
