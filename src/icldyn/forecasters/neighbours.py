"""What followed the earlier states nearest to this one: the simplest rival account of what a language model does."""

import math

import numpy as np

from icldyn.dynamics.laws import Gaussian, on_grid
from icldyn.dynamics.serialisation import cell_width, grid_edges
from icldyn.forecasters.forecast import Forecast, Observed


def neighbours(observed: Observed) -> Forecast:
    """A kernel density of the successors of the √n nearest of n earlier states; ties go to the most recent.

    The bandwidth is Silverman's, and at least half a bin. A uniform law has the weight of one of the n pairs.
    """
    x, edges = observed.centres, grid_edges(observed.digits)
    weights = np.full((len(x), observed.symbols), 1 / observed.symbols)
    for state in range(2, len(x)):
        pairs = state - 1
        distance = np.abs(observed.codes[:pairs] - observed.codes[pairs])[::-1]
        successors = x[pairs - np.argsort(distance, kind="stable")[: math.isqrt(pairs - 1) + 1]]
        bandwidth = max(1.06 * successors.std() * len(successors) ** -0.2, cell_width(observed.digits) / 2)
        weights[state] += pairs * on_grid(Gaussian(successors, np.full_like(successors, bandwidth)), edges).mean(axis=0)
    return Forecast(weights)
