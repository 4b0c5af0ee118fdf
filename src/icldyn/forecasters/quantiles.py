"""Turning a few predicted quantiles into a whole distribution."""

import numpy as np
import scipy

from icldyn.arrays import Floats

LEAST_GAP = 1e-6  # added between neighbouring quantiles, so that no two are equal


def from_quantiles(levels: Floats, quantiles: Floats, edges: Floats) -> Floats:
    """Give the probability of each bin, (predictions, bins), from quantiles of (predictions, levels).

    The CDF is interpolated linearly on a normal probability plot: its z-score is linear between two quantiles. Past
    the outermost quantiles the line goes straight on. So the tails are Gaussian, and the quantiles of a normal
    distribution give that distribution back. A model's quantiles may be out of order, so they are sorted first.
    """
    level_z = scipy.special.ndtri(levels)
    rising_quantiles = np.sort(quantiles.astype(float), axis=1) + LEAST_GAP * np.arange(len(levels))
    distributions = []
    for points in rising_quantiles:
        # For each edge, the two quantiles whose line it lies on.
        upper = np.searchsorted(points, edges).clip(1, len(levels) - 1)
        lower = upper - 1
        z = level_z[upper] + (edges - points[upper]) * np.diff(level_z)[lower] / np.diff(points)[lower]
        # Work from the nearer tail, where the CDF keeps its relative precision.
        mass = np.where(z[:-1] < 0, np.diff(scipy.special.ndtr(z)), -np.diff(scipy.special.ndtr(-z)))
        if not mass.any():  # the distribution lies wholly off the axis, so it counts for the nearest bin
            mass[0 if z[0] > 0 else -1] = 1
        distributions.append(mass / mass.sum())
    return np.array(distributions)
