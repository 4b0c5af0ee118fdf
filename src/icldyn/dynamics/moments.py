"""Moments of predictions: Eqs. 6 and 7 on the finest grid, with each coarse bin spread evenly over it."""

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.pdfs import Bins


def mean(bins: Bins, mass: Floats) -> Floats:
    return bins.total(mass * bins.centre)


def moments(bins: Bins, mass: Floats) -> dict[str, Floats]:
    """Mean, σ and kurtosis per state. Kurtosis is NaN where all the mass is in one finest bin."""
    centre = mean(bins, mass)
    offset = (bins.centre - centre[bins.state]) ** 2
    # Second and fourth central moments of a bin's own n equally likely cells.
    n = bins.size.astype(float) ** 2
    second, fourth = bins.cell**2 * (n - 1) / 12, bins.cell**4 * (n - 1) * (3 * n - 7) / 240
    variance = bins.total(mass * (offset + second))
    quartic = bins.total(mass * (offset**2 + 6 * offset * second + fourth))
    kurtosis = np.divide(quartic, variance**2, out=np.full(len(centre), np.nan), where=variance > 1e-24)
    return {"mean": centre, "sigma": np.sqrt(variance), "kurtosis": kurtosis}
