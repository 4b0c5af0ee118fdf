"""Context parroting (Zhang and Gilpin): repeat what followed the best earlier match of the last few states."""

import math

import numpy as np
from numpy.random import Generator

from icldyn.dynamics.ahead import Ahead
from icldyn.dynamics.serialisation import cell_width
from icldyn.forecasters.analogues import HALF_A_CELL, nearest, squared_distances
from icldyn.forecasters.forecast import Normal, ObservedCodes, Prediction
from icldyn.forecasters.tuned import Tuned


def _best_match(past: ObservedCodes, lags: int) -> tuple[int, float]:
    """Find the earlier stretch that is nearest to the last ``lags`` states, and does not overlap them.

    Give the index of the state that followed it, and its root mean square distance in cells. If the past is too short
    to hold such a stretch, give the latest state and a distance of 0.
    """
    stretches = len(past) - 2 * lags + 1
    if stretches < 1:
        return len(past) - 1, 0.0
    distances = squared_distances(past.codes, lags)[:stretches]
    (best,) = nearest(distances, 1)
    return lags + best, math.sqrt(distances[best] / lags)


class Parroting(Tuned):
    """The state that followed the best match. It chooses how many states to match.

    Parroting predicts a point, but our losses need a distribution. So it is a Gaussian whose σ is the match's distance,
    and at least half a cell.
    """

    name = "parroting"
    label = "context parroting"
    colour = "#808080"
    candidates = ((1,), (2,), (3,), (5,), (8,))

    def predict_with(self, past: ObservedCodes, lags: int) -> Prediction:
        successor_state, distance = _best_match(past, lags)
        return Normal(past.centres[successor_state], max(distance, HALF_A_CELL) * cell_width(past.digits))

    def trial_loss(self, prediction: Prediction, code: int, digits: int) -> float:
        """Give the absolute error of the point, so that our σ plays no part in the choice."""
        assert isinstance(prediction, Normal)
        return abs(prediction.mean - (code + 0.5) * cell_width(digits))

    def ahead(self, past: ObservedCodes, steps: int, paths: int, rng: Generator) -> Ahead:
        """Copy the states that followed the best match. If there are fewer than ``steps``, repeat them."""
        successor_state, _ = _best_match(past, *self.choose(past))
        path = np.resize(past.codes[successor_state:], (1, steps))
        weights = Ahead.of_paths(path, past.symbols).weights
        return Ahead(weights, paths=0)  # the path is the prediction itself, and not a sample from it
