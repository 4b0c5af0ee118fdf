"""Helpers for baselines that predict by analogues: earlier stretches of a series that resemble its latest states.

Distances and bandwidths are measured in cells.
"""

import numpy as np
import scipy

from icldyn.arrays import Floats, Ints

LEAST_BANDWIDTH = 0.3  # a Gaussian filter needs a width above 0, even if all the codes are equal
HALF_A_CELL = 0.5  # the least width of a kernel around what followed an analogue


def squared_distances(codes: Ints, lags: int) -> Floats:
    """Compare the last ``lags`` codes with every earlier stretch of that length: (len(codes) − lags,).

    Entry i is the squared Euclidean distance of ``codes[i : i + lags]``, the stretch that state ``i + lags`` followed.
    """
    distances = np.zeros(len(codes) - lags)
    for lag in range(1, lags + 1):
        distances += (codes[lags - lag : -lag] - codes[-lag]) ** 2
    return distances


def nearest(distances: Floats, count: int) -> Ints:
    """Give the indices of the ``count`` smallest distances, in no particular order. Of equal ones, the latest win.

    The distances must be whole numbers, so that the tie-break, which is under ½, cannot reorder unequal ones.
    """
    if count >= len(distances):
        return np.arange(len(distances))
    tie_break = np.arange(len(distances)) / (2 * len(distances))
    return np.argpartition(distances - tie_break, count - 1)[:count]


def silverman_bandwidth(codes: Ints) -> float:
    """Give the bandwidth for a kernel density of these n codes, by Silverman's formula 1.06·σ·n^(−1/5)."""
    return 1.06 * float(codes.std()) * len(codes) ** -0.2


def smoothed_histogram(codes: Ints, bandwidth: float, symbols: int, observations: int) -> Floats:
    """Give a Gaussian kernel density of these codes, as a weight for each code from 0 to ``symbols`` − 1.

    The density has the weight of so many ``observations``. A uniform distribution is added with the weight of one, so
    that no code is impossible. A code off the axis counts for the nearest cell.
    """
    counts = np.bincount(codes.clip(0, symbols - 1), minlength=symbols).astype(float)
    smoothed = scipy.ndimage.gaussian_filter1d(counts, max(bandwidth, LEAST_BANDWIDTH), mode="constant")
    return observations * smoothed / len(codes) + 1 / symbols
