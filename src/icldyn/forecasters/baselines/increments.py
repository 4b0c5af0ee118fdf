"""The last state, plus one of the earlier steps."""

from itertools import product
from typing import Any

import numpy as np

from icldyn.forecasters.analogues import silverman, smoothed
from icldyn.forecasters.forecast import Observed, Prediction
from icldyn.forecasters.tuned import Tuned


class Increments(Tuned):
    """A smoothed histogram of the latest so many steps, with a multiple of Silverman's bandwidth."""

    name, label, colour = "increments", "histogram of increments", "#56B4E9"
    settings = tuple(product((100_000, 100, 20), (1, 0.4)))

    def predict_with(self, past: Observed, *setting: Any) -> Prediction:
        window, factor = setting
        if not len(steps := np.diff(past.codes[-window - 1 :])):
            return np.ones(past.symbols)
        return smoothed(past.codes[-1] + steps, factor * silverman(steps), past.symbols, len(past) - 1)
