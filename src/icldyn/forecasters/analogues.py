"""Earlier stretches of a series that resemble its end, and densities of what followed."""

import numpy as np
import scipy

from icldyn.arrays import Floats, Ints


def mismatch(codes: Ints, lags: int) -> Floats:
    """For each state from ``lags`` on: the squared distance, in bins, of the states before it from the last ones."""
    found = np.zeros(len(codes) - lags)
    for lag in range(1, lags + 1):
        found += (codes[lags - lag : -lag] - codes[-lag]) ** 2
    return found


def nearest(distances: Floats, count: int) -> Ints:
    """The places of the least, in no order. Ties go to the latest."""
    if count >= len(distances):
        return np.arange(len(distances))
    return np.argpartition(distances - np.arange(len(distances)) / (2 * len(distances)), count - 1)[:count]


def silverman(codes: Ints) -> float:
    """A kernel's width, in bins."""
    return 1.06 * float(codes.std()) * len(codes) ** -0.2


def smoothed(codes: Ints, bandwidth: float, symbols: int, seen: int) -> Floats:
    """A Gaussian kernel density on the bins. A uniform law has the weight of one of the ``seen`` states."""
    counts = np.bincount(codes.clip(0, symbols - 1), minlength=symbols).astype(float)
    return (
        seen * scipy.ndimage.gaussian_filter1d(counts, max(bandwidth, 0.3), mode="constant") / len(codes) + 1 / symbols
    )
