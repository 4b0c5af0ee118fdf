"""From a few quantiles to a whole distribution."""

import numpy as np
import scipy

from icldyn.arrays import Floats

LEAST_GAP = 1e-6  # between quantiles that tie


def from_quantiles(levels: Floats, quantiles: Floats, edges: Floats) -> Floats:
    """(rows, bins) from (rows, levels). The normal score of the CDF is linear between quantiles, which are sorted.

    Past the outermost two it goes straight on, so the tails are Gaussian, and a normal law comes back exactly.
    """
    scores, rows = scipy.special.ndtri(levels), []
    for row in np.sort(quantiles.astype(float), axis=1) + LEAST_GAP * np.arange(len(levels)):
        right = np.searchsorted(row, edges).clip(1, len(levels) - 1)
        z = scores[right] + (edges - row[right]) * np.diff(scores)[right - 1] / np.diff(row)[right - 1]
        mass = np.where(z[:-1] < 0, np.diff(scipy.special.ndtr(z)), -np.diff(scipy.special.ndtr(-z)))
        if not mass.any():  # it misses the axis, and falls in the nearest bin
            mass[0 if z[0] > 0 else -1] = 1
        rows.append(mass / mass.sum())
    return np.array(rows)
