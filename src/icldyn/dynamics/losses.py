"""Per-state losses of a prediction on bins of mixed width, in units of the scaled axis [0, 10)."""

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
    """What predictions on some bins are scored against."""

    bins: Bins
    truth: Law
    codes: Ints
    observed: Floats | None = None  # the unrounded states, scaled; by default the centres of their bins

    @cached_property
    def mass(self) -> Floats:
        """The truth on the bins, by its CDF, renormalised over [0, 10)."""
        return self.bins.gather(on_grid(self.truth, grid_edges(self.bins.digits)))


def bhattacharyya(mass: Floats, target: Target) -> Floats:
    """Eq. 3. For a point truth it is −½·ln of the mass of the bin that holds the point."""
    return np.abs(np.log(np.clip(target.bins.total(np.sqrt(mass * target.mass)), SMALLEST, 1)))


def closed_form(prediction: Gaussian, truth: Gaussian) -> Floats:
    """Eq. 2 between two Gaussians, with no bins: how the authors score their AR1 models. Infinite for a point."""
    variances = prediction.sigma**2 + truth.sigma**2
    with np.errstate(divide="ignore"):
        widths = np.log(variances / (2 * prediction.sigma * truth.sigma)) / 2
    return (prediction.mean - truth.mean) ** 2 / (4 * variances) + widths


def absolute_error(mass: Floats, target: Target) -> Floats:
    """Distance from the predicted mean to the true one: the SDM of the authors' code."""
    return np.abs(mean(target.bins, mass) - target.truth.mean)


def squared_error(mass: Floats, target: Target) -> Floats:
    """The SDM of the paper's text."""
    return absolute_error(mass, target) ** 2


def kl(mass: Floats, target: Target) -> Floats:
    """Eq. 4: the divergence of the prediction from the truth."""
    ratio = np.maximum(target.mass, SMALLEST) / np.maximum(mass, SMALLEST)
    return np.maximum(target.bins.total(target.mass * np.log(ratio)), 0)


def nll(mass: Floats, target: Target) -> Floats:
    """Minus the log of the predicted density at the observed state. A density can exceed 1, so this can be negative."""
    index = target.bins.containing(target.codes)
    widths = target.bins.size if isinstance(target.truth, Categorical) else target.bins.width  # symbols have no density
    return -np.log(np.maximum(mass[index], SMALLEST) / widths[index])


def crps_in_bins(before: Floats, mass: Floats, left: Floats, width: Floats | float, observed: Floats) -> Floats:
    """Each bin's part of ∫(F − 1[x ≥ observed])², where the CDF rises evenly from ``before`` by ``mass``."""
    share = np.clip((observed - left) / width, 0, 1)
    middle = before + share * mass
    rest, end = 1 - middle, 1 - before - mass
    return (
        width / 3 * (share * (before**2 + before * middle + middle**2) + (1 - share) * (rest**2 + rest * end + end**2))
    )


def crps(mass: Floats, target: Target) -> Floats:
    """The continuous ranked probability score of the state that came, for a density that is flat within each bin."""
    bins, before = target.bins, mass.cumsum() - mass
    observed = decode(target.codes, bins.digits) if target.observed is None else target.observed
    before -= before[bins.containing(np.zeros_like(target.codes))][bins.state]
    return bins.total(crps_in_bins(before, mass, bins.centre - bins.width / 2, bins.width, observed[bins.state]))


LOSSES: dict[str, Callable[[Floats, Target], Floats]] = {
    loss.__name__: loss for loss in (bhattacharyya, squared_error, absolute_error, kl, nll, crps)
}


def score(mass: Floats, target: Target) -> dict[str, Floats]:
    """Every loss, and the prediction's mean, σ and kurtosis."""
    return {name: loss(mass, target) for name, loss in LOSSES.items()} | moments(target.bins, mass)


def unresolved(truth: Law, digits: int) -> Bools:
    """States whose true σ is under half a bin, so that their loss says more about rounding than about the model."""
    return (truth.sigma > 0) & (truth.sigma < cell_width(digits) / 2)
