"""What followed the earlier states nearest to this one: the simplest rival account of what a language model does."""

import math
from itertools import product
from typing import Any

import numpy as np

from icldyn.dynamics.laws import Gaussian, on_grid
from icldyn.dynamics.serialisation import cell_width, grid_edges
from icldyn.forecasters.analogues import mismatch, nearest, silverman, smoothed
from icldyn.forecasters.forecast import VAGUE, Normal, Observed, Prediction
from icldyn.forecasters.forecaster import Baseline
from icldyn.forecasters.tuned import Tuned


class Neighbours(Baseline):
    """A kernel density of the successors of the √n nearest of n earlier states; ties go to the most recent.

    The bandwidth is Silverman's, and at least half a bin. A uniform law has the weight of one of the n pairs.
    """

    name, label, colour = "neighbours", "nearest neighbours", "#CC79A7"

    def predict(self, past: Observed) -> Prediction:
        if not (pairs := len(past) - 1):
            return np.ones(past.symbols)
        successors = 1 + nearest(mismatch(past.codes, 1), math.isqrt(pairs - 1) + 1)
        bandwidth = max(silverman(past.codes[successors]), 0.5) * cell_width(past.digits)
        kernels = Gaussian(past.centres[successors], np.full(len(successors), bandwidth))
        return pairs * on_grid(kernels, grid_edges(past.digits)).mean(axis=0) + 1 / past.symbols


class LaggedNeighbours(Tuned):
    """The same by the last few states, with a multiple of √n neighbours."""

    name, label, colour = "lagged_neighbours", "neighbours on several lags", "#332288"
    settings = tuple(product((1, 2, 3, 4), (1, 0.3, 0.1, 4)))

    def predict_with(self, past: Observed, *setting: Any) -> Prediction:
        lags, factor = setting
        if len(past) <= lags:
            return np.ones(past.symbols)
        successors = past.codes[lags + nearest(mismatch(past.codes, lags), math.ceil(factor * len(past) ** 0.5))]
        return smoothed(successors, max(silverman(successors), 0.5), past.symbols, len(past) - 1)


class LocalLinear(Tuned):
    """Least squares of the next state on the last few, over so many nearest neighbours for each coefficient."""

    name, label, colour = "local_linear", "local linear", "#44AA99"
    settings = tuple(product((1, 2, 3, 4), (8, 3, 30, 100_000)))

    def predict_with(self, past: Observed, *setting: Any) -> Prediction:
        (lags, each), x = setting, past.centres
        if len(past) < 2 * lags + 3:
            return VAGUE
        states = lags + nearest(mismatch(past.codes, lags), each * (lags + 1))
        back, rounding = np.arange(1, lags + 1), cell_width(past.digits) ** 2 / 12
        terms = np.c_[np.ones(len(states)), x[states[:, None] - back] - x[-back]]  # so the intercept predicts
        # A rounding error's worth of spread keeps the fit defined where all the neighbours are alike.
        inverse = np.linalg.inv(terms.T @ terms + np.diag([0] + [rounding] * lags))
        coefficients = inverse @ (terms.T @ x[states])
        variance = ((x[states] - terms @ coefficients) ** 2).sum() / (len(states) - lags - 1)
        return Normal(min(max(coefficients[0], 0), 10), math.sqrt(max(variance, rounding) * (1 + inverse[0, 0])))
