"""Context parroting (Zhang and Gilpin): repeat what followed the nearest earlier match of the last few states."""

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from icldyn.dynamics.ahead import Ahead
from icldyn.dynamics.serialisation import cell_width
from icldyn.forecasters.analogues import mismatch, nearest
from icldyn.forecasters.forecast import Normal, Observed, Prediction
from icldyn.forecasters.tuned import Tuned


def _sequel(past: Observed, lags: int) -> tuple[int, float]:
    """The state after the best match that does not overlap the end, and its RMS mismatch. With none, the last state."""
    if len(past) < 2 * lags:
        return len(past) - 1, 0.0
    distances = mismatch(past.codes, lags)[: len(past) - 2 * lags + 1]
    (best,) = nearest(distances, 1)
    return lags + best, math.sqrt(distances[best] / lags)


class Parroting(Tuned):
    """Parroting gives a point. Here σ is the match's own mismatch, and at least half a bin."""

    name, label, colour = "parroting", "context parroting", "#808080"
    settings = ((1,), (2,), (3,), (5,), (8,))

    def predict_with(self, past: Observed, *setting: Any) -> Prediction:
        state, spread = _sequel(past, *setting)
        return Normal(past.centres[state], max(spread, 0.5) * cell_width(past.digits))

    def error(self, prediction: Prediction, code: int, digits: int) -> float:
        return abs(prediction[0] - (code + 0.5) * cell_width(digits))

    def ahead(self, past: Observed, steps: int, paths: int, rng: Generator) -> Ahead:
        """The one sequel, over and over if it is too short."""
        sequel = past.codes[_sequel(past, *self.choose(past))[0] :]
        return Ahead(Ahead.of_paths(np.resize(sequel, (1, steps)), past.symbols).weights)
