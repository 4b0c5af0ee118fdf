"""Baselines that choose their own settings, by how well each would have predicted the past."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import scipy
from numpy.random import Generator

from icldyn.dynamics.ahead import Ahead
from icldyn.dynamics.serialisation import cell_width
from icldyn.forecasters.forecast import Normal, Observed, Prediction
from icldyn.forecasters.forecaster import Baseline, roll_out

FIRST_CHOICE, GROWTH = 8, 1.5  # it chooses at a past of so many states, and again whenever that has grown so much
MOST_TRIALS = 64
LEAST_PROBABILITY = 1e-6  # so that one surprise does not decide


def settled(past: Observed) -> Observed:
    """The past as it was when a choice was last due."""
    return past.before(int(FIRST_CHOICE * GROWTH ** int(math.log(len(past) / FIRST_CHOICE, GROWTH))))


class Tuned(Baseline):
    """Define ``settings``, the first of which serves until there is a past to choose by, and ``predict_with``."""

    settings: ClassVar[Sequence[tuple[Any, ...]]]

    def __init__(self) -> None:
        self._chosen: dict[bytes, tuple[Any, ...]] = {}

    def predict_with(self, past: Observed, *setting: Any) -> Prediction:
        raise NotImplementedError

    def error(self, prediction: Prediction, code: int, digits: int) -> float:
        """What the choice makes least: minus the log of the probability of the state that came."""
        if isinstance(prediction, Normal):
            low, high = scipy.special.ndtr(
                (np.array([code, code + 1]) * cell_width(digits) - prediction.mean) / prediction.sigma
            )
            return -math.log(high - low + LEAST_PROBABILITY)
        return -math.log(prediction[code] / prediction.sum() + LEAST_PROBABILITY)

    def choose(self, past: Observed) -> tuple[Any, ...]:
        """Each setting predicts some states of the past's second half, each from the states before it."""
        if len(past) < FIRST_CHOICE:
            return self.settings[0]
        known = settled(past)
        if (key := known.codes.tobytes()) not in self._chosen:
            states = np.unique(np.linspace(len(known) // 2, len(known) - 1, MOST_TRIALS).astype(int))
            trials = [(known.before(state), int(known.codes[state])) for state in states]
            self._chosen[key] = min(
                self.settings,
                key=lambda setting: sum(
                    self.error(self.predict_with(before, *setting), code, past.digits) for before, code in trials
                ),
            )
        return self._chosen[key]

    def predict(self, past: Observed) -> Prediction:
        return self.predict_with(past, *self.choose(past))

    def ahead(self, past: Observed, steps: int, paths: int, rng: Generator) -> Ahead:
        setting = self.choose(past)
        return roll_out(lambda path: self.predict_with(path, *setting), past, steps, paths, rng)
