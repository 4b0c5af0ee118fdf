"""Nearest-neighbour baselines, which predict from what followed the earlier states most like the present one.

They are the simplest alternative account of what a language model does with a series.
"""

import math
from itertools import product

import numpy as np

from icldyn.dynamics.laws import Gaussian, on_grid
from icldyn.dynamics.serialisation import cell_width, grid_edges, rounding_variance
from icldyn.forecasters.analogues import (
    HALF_A_CELL,
    nearest,
    silverman_bandwidth,
    smoothed_histogram,
    squared_distances,
)
from icldyn.forecasters.forecast import VAGUE, Normal, ObservedCodes, Prediction, clip_to_axis
from icldyn.forecasters.forecaster import Baseline
from icldyn.forecasters.tuned import UNLIMITED, Tuned


class Neighbours(Baseline):
    """A kernel density of what followed the √n nearest of the n earlier states. Of equally near ones, the latest win.

    The bandwidth is Silverman's, and at least half a cell. The density has the weight of n states, and a uniform
    distribution is added with the weight of one.
    """

    name = "neighbours"
    label = "nearest neighbours"
    colour = "#CC79A7"

    def predict(self, past: ObservedCodes) -> Prediction:
        pairs = len(past) - 1
        if pairs == 0:
            return np.ones(past.symbols)
        neighbour_count = math.ceil(math.sqrt(pairs))
        successor_states = 1 + nearest(squared_distances(past.codes, lags=1), neighbour_count)
        bandwidth = max(silverman_bandwidth(past.codes[successor_states]), HALF_A_CELL) * cell_width(past.digits)
        kernels = Gaussian(past.centres[successor_states], np.full(len(successor_states), bandwidth))
        return pairs * on_grid(kernels, grid_edges(past.digits)).mean(axis=0) + 1 / past.symbols


class LaggedNeighbours(Tuned):
    """A kernel density of what followed the earlier stretches that are nearest to the last few states.

    It chooses how many states to compare, and how many neighbours to use, as a multiple of √n for a past of n states.
    """

    name = "lagged_neighbours"
    label = "neighbours on several lags"
    colour = "#332288"
    candidates = tuple(product((1, 2, 3, 4), (1, 0.3, 0.1, 4)))

    def predict_with(self, past: ObservedCodes, lags: int, neighbour_factor: float) -> Prediction:
        if len(past) <= lags:
            return np.ones(past.symbols)
        neighbour_count = math.ceil(neighbour_factor * len(past) ** 0.5)
        successors = past.codes[lags + nearest(squared_distances(past.codes, lags), neighbour_count)]
        bandwidth = max(silverman_bandwidth(successors), HALF_A_CELL)
        return smoothed_histogram(successors, bandwidth, past.symbols, observations=len(past) - 1)


class LocalLinear(Tuned):
    """A linear regression of the next state on the last few states, fitted only to their nearest neighbours.

    It chooses how many states to regress on, and how many neighbours to use for each coefficient.
    """

    name = "local_linear"
    label = "local linear"
    colour = "#44AA99"
    candidates = tuple(product((1, 2, 3, 4), (8, 3, 30, UNLIMITED)))

    def predict_with(self, past: ObservedCodes, lags: int, neighbours_per_coefficient: int) -> Prediction:
        coefficient_count = lags + 1
        if len(past) - lags < coefficient_count + 2:  # too few examples to leave two degrees of freedom for σ
            return VAGUE
        x = past.centres
        rounding = rounding_variance(past.digits)
        neighbour_count = neighbours_per_coefficient * coefficient_count
        successor_states = lags + nearest(squared_distances(past.codes, lags), neighbour_count)
        successors = x[successor_states]

        # The regressors are differences from the latest states, so the intercept is the prediction.
        steps_back = np.arange(1, lags + 1)
        differences = x[successor_states[:, None] - steps_back] - x[-steps_back]
        terms = np.c_[np.ones(len(successors)), differences]
        ridge = np.diag([0] + [rounding] * lags)  # keeps the fit defined if all the neighbours are alike
        inverse = np.linalg.inv(terms.T @ terms + ridge)
        coefficients = inverse @ (terms.T @ successors)

        variance = ((successors - terms @ coefficients) ** 2).sum() / (len(successors) - coefficient_count)
        leverage = inverse[0, 0]
        return Normal(clip_to_axis(coefficients[0]), math.sqrt(max(variance, rounding) * (1 + leverage)))
