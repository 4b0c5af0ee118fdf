"""Rivals on several variables. As a language model does, they see the variables already read of the next state."""

import math
from itertools import product
from typing import Any

import numpy as np

from icldyn.arrays import Ints
from icldyn.dynamics.serialisation import cell_width
from icldyn.forecasters.analogues import nearest, silverman, smoothed
from icldyn.forecasters.forecast import VAGUE, Normal, Observed, Prediction
from icldyn.forecasters.tuned import Tuned


def _precedents(past: Observed, lags: int) -> tuple[Ints, Ints]:
    """What stood before each earlier value of the variable that comes next, less what stands there now; and the values.

    That is so many whole states, and the variables before it in its own. The latest is last.
    """
    width = lags * past.variables + len(past) % past.variables
    if len(past) < width + past.variables:
        return np.empty((0, width), int), np.empty(0, int)
    rows = np.lib.stride_tricks.sliding_window_view(past.codes, width + 1)[:: past.variables]
    return rows[:, :-1] - past.codes[-width:], rows[:, -1]


class VectorAR(Tuned):
    """Least squares on the last few states, with a ridge that draws the other variables' coefficients to 0.

    The largest ridge leaves an autoregression of the variable alone, so useless variables cost it little.
    """

    name, label, colour = "vector_ar", "vector autoregression", "#D55E00"
    runs_on, joint = ("vectors",), True
    settings = tuple(product((1, 2, 3), (3, 0, 30, 1e4)))

    def predict_with(self, past: Observed, *setting: Any) -> Prediction:
        (lags, ridge), cell = setting, cell_width(past.digits)
        before, codes = _precedents(past, lags)
        if len(codes) < lags + 3:
            return VAGUE
        terms, values, rounding = np.c_[np.ones(len(codes)), before * cell], (codes + 0.5) * cell, cell**2 / 12
        others = np.arange(before.shape[1], 0, -1) % past.variables > 0
        inverse = np.linalg.inv((squares := terms.T @ terms) + np.diag(np.r_[0, rounding + ridge * others]))
        coefficients = inverse @ (terms.T @ values)  # the first is the prediction
        if (freedom := len(codes) - np.trace(inverse @ squares)) < 1:
            return VAGUE
        variance = ((values - terms @ coefficients) ** 2).sum() / freedom
        return Normal(min(max(coefficients[0], 0), 10), math.sqrt(max(variance, rounding) * (1 + inverse[0, 0])))


class StateNeighbours(Tuned):
    """A kernel density of what followed the nearest of the earlier whole states: a multiple of √n of them."""

    name, label, colour = "state_neighbours", "neighbours in the whole state", "#117733"
    runs_on, joint = ("vectors",), True
    settings = tuple(product((1, 2), (1, 0.3, 0.1, 4)))

    def predict_with(self, past: Observed, *setting: Any) -> Prediction:
        lags, factor = setting
        before, codes = _precedents(past, lags)
        if not len(codes):
            return np.ones(past.symbols)
        successors = codes[nearest((before**2).sum(axis=1), math.ceil(factor * len(codes) ** 0.5))]
        return smoothed(successors, max(silverman(successors), 0.5), past.symbols, len(codes))
