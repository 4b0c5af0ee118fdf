"""The moments of a prediction (Eqs. 6 and 7).

They are the moments of a distribution on the centres of the cells. A coarse bin's probability is shared equally
among its cells.
"""

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.pdfs import Bins


def mean(bins: Bins, mass: Floats) -> Floats:
    """Give each state's predicted mean, where ``mass`` is the probability of each of ``bins``."""
    return bins.total(mass * bins.centre)


def moments(bins: Bins, mass: Floats) -> dict[str, Floats]:
    """Give each state's predicted mean, σ and kurtosis. The kurtosis is NaN if one cell has all the probability."""
    means = mean(bins, mass)
    squared_offset = (bins.centre - means[bins.state]) ** 2

    # The second and fourth central moments within a bin are those of a discrete uniform law on its n cells.
    n_squared = bins.size.astype(float) ** 2
    second_in_bin = bins.cell**2 * (n_squared - 1) / 12
    fourth_in_bin = bins.cell**4 * (n_squared - 1) * (3 * n_squared - 7) / 240

    variance = bins.total(mass * (squared_offset + second_in_bin))
    fourth_moment = bins.total(mass * (squared_offset**2 + 6 * squared_offset * second_in_bin + fourth_in_bin))
    has_spread = variance > 1e-24  # a smaller variance is only the rounding of floats
    kurtosis = np.divide(fourth_moment, variance**2, out=np.full(len(means), np.nan), where=has_spread)
    return {"mean": means, "sigma": np.sqrt(variance), "kurtosis": kurtosis}
