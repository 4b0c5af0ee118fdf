"""Baselines for a series of several variables.

Like a language model, they predict one number of the stream at a time. So they see the earlier variables of the state
that they are predicting.
"""

import math
from itertools import product

import numpy as np

from icldyn.arrays import Ints
from icldyn.dynamics.serialisation import cell_width, decode, rounding_variance
from icldyn.forecasters.analogues import HALF_A_CELL, nearest, silverman_bandwidth, smoothed_histogram
from icldyn.forecasters.forecast import VAGUE, Normal, ObservedCodes, Prediction, clip_to_axis
from icldyn.forecasters.tuned import Tuned


def _examples(past: ObservedCodes, lags: int) -> tuple[Ints, Ints]:
    """Collect an example from each earlier state, for predicting the variable that comes next in the stream.

    A number's *inputs* are the ``lags`` whole states before its own state, and then the earlier variables of its own
    state. With the variables x and y and one lag, the inputs of y₅ are x₄, y₄ and x₅.

    Give each example's inputs minus the present inputs, (examples, inputs), and the code that followed, (examples,).
    The latest example is last.
    """
    variables_read = len(past) % past.variables  # of the state that is being predicted
    inputs = lags * past.variables + variables_read
    if len(past) < inputs + past.variables:
        return np.empty((0, inputs), int), np.empty(0, int)
    windows = np.lib.stride_tricks.sliding_window_view(past.codes, inputs + 1)[:: past.variables]
    return windows[:, :-1] - past.codes[-inputs:], windows[:, -1]


class VectorAR(Tuned):
    """A linear regression on the last few states, with a ridge penalty on the coefficients of the other variables.

    It chooses the number of states and the penalty. The largest penalty leaves an autoregression of the predicted
    variable alone, so useless variables cost it little.
    """

    name = "vector_ar"
    label = "vector autoregression"
    colour = "#D55E00"
    runs_on = ("vectors",)
    joint = True
    candidates = tuple(product((1, 2, 3), (3, 0, 30, 1e4)))

    def predict_with(self, past: ObservedCodes, lags: int, penalty: float) -> Prediction:
        differences, successor_codes = _examples(past, lags)
        examples, inputs = differences.shape
        if examples < lags + 3:  # too few to leave two degrees of freedom, even for the variable's own lags alone
            return VAGUE
        successors = decode(successor_codes, past.digits)
        rounding = rounding_variance(past.digits)

        # The regressors are differences from the present inputs, so the intercept is the prediction.
        terms = np.c_[np.ones(examples), differences * cell_width(past.digits)]
        places_back = np.arange(inputs, 0, -1)  # in the stream, from the predicted number to each input
        is_other_variable = places_back % past.variables > 0
        # The intercept is not penalised. Every other coefficient is a little, so that the fit is always defined.
        ridge = np.diag(np.r_[0, rounding + np.where(is_other_variable, penalty, 0)])
        gram = terms.T @ terms
        inverse = np.linalg.inv(gram + ridge)
        coefficients = inverse @ (terms.T @ successors)

        degrees_of_freedom = examples - np.trace(inverse @ gram)
        if degrees_of_freedom < 1:
            return VAGUE
        variance = ((successors - terms @ coefficients) ** 2).sum() / degrees_of_freedom
        leverage = inverse[0, 0]
        return Normal(clip_to_axis(coefficients[0]), math.sqrt(max(variance, rounding) * (1 + leverage)))


class StateNeighbours(Tuned):
    """A kernel density of what followed the nearest examples, where the distance is over all the variables.

    It chooses how many states to compare, and how many neighbours to use, as a multiple of √n for n examples.
    """

    name = "state_neighbours"
    label = "neighbours in the whole state"
    colour = "#117733"
    runs_on = ("vectors",)
    joint = True
    candidates = tuple(product((1, 2), (1, 0.3, 0.1, 4)))

    def predict_with(self, past: ObservedCodes, lags: int, neighbour_factor: float) -> Prediction:
        differences, successor_codes = _examples(past, lags)
        examples = len(successor_codes)
        if examples == 0:
            return np.ones(past.symbols)
        neighbour_count = math.ceil(neighbour_factor * examples**0.5)
        successors = successor_codes[nearest((differences**2).sum(axis=1), neighbour_count)]
        bandwidth = max(silverman_bandwidth(successors), HALF_A_CELL)
        return smoothed_histogram(successors, bandwidth, past.symbols, observations=examples)
