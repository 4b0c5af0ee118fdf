"""The latest state, plus a step like the earlier steps. It is the baseline that suits a random walk."""

from itertools import product

import numpy as np

from icldyn.forecasters.analogues import silverman_bandwidth, smoothed_histogram
from icldyn.forecasters.forecast import ObservedCodes, Prediction
from icldyn.forecasters.tuned import UNLIMITED, Tuned


class Increments(Tuned):
    """A kernel density of the earlier steps, added to the latest state.

    It chooses how many of the latest steps to use, and a multiple of Silverman's bandwidth.
    """

    name = "increments"
    label = "histogram of increments"
    colour = "#56B4E9"
    candidates = tuple(product((UNLIMITED, 100, 20), (1, 0.4)))

    def predict_with(self, past: ObservedCodes, recent_steps: int, bandwidth_factor: float) -> Prediction:
        steps = np.diff(past.codes[-recent_steps - 1 :])
        if not len(steps):
            return np.ones(past.symbols)
        bandwidth = bandwidth_factor * silverman_bandwidth(steps)
        return smoothed_histogram(past.codes[-1] + steps, bandwidth, past.symbols, observations=len(past) - 1)
