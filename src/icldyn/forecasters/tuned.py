"""The base class of baselines that choose their own setting, by how well each candidate predicts the past."""

import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
import scipy
from numpy.random import Generator

from icldyn.dynamics.ahead import Ahead
from icldyn.dynamics.serialisation import cell_width
from icldyn.forecasters.forecast import Normal, ObservedCodes, Prediction
from icldyn.forecasters.forecaster import Baseline, roll_out

# Choosing is slow. So a choice is made at a past of 8 states, and again whenever the past has grown by half: at 12
# states, 18, 27 and so on.
FIRST_CHOICE = 8
GROWTH = 1.5
MOST_TRIALS = 64  # states that each candidate predicts, for one choice
LEAST_PROBABILITY = 1e-6  # added to every probability, so that one surprising state does not decide the choice
UNLIMITED = 100_000  # as a candidate's number of states or neighbours, it stands for all of them

Setting = tuple[Any, ...]  # the arguments of ``predict_with`` after the past


def past_at_last_choice(past: ObservedCodes) -> ObservedCodes:
    """Cut the past back to the latest length at which a choice was due. It must have ``FIRST_CHOICE`` states."""
    growths = int(math.log(len(past) / FIRST_CHOICE, GROWTH))
    return past.before(int(FIRST_CHOICE * GROWTH**growths))


class Tuned(Baseline):
    """A baseline that predicts with whichever of several settings has done best on the past.

    A subclass defines:
        candidates: the settings to choose from. The first is used until the past is long enough for a choice.
        predict_with: a method ``predict_with(past, *setting)``, which predicts the next state with one setting.
    """

    candidates: ClassVar[Sequence[Setting]]
    predict_with: Callable[..., Prediction]

    def __init__(self) -> None:
        self._choices: dict[bytes, Setting] = {}  # by the codes on which each was made

    def trial_loss(self, prediction: Prediction, code: int, digits: int) -> float:
        """Give the loss that a choice minimises: the negative log-probability of the observed code."""
        if isinstance(prediction, Normal):
            cell_edges = np.array([code, code + 1]) * cell_width(digits)
            cdf_at_left, cdf_at_right = scipy.special.ndtr((cell_edges - prediction.mean) / prediction.sigma)
            probability = cdf_at_right - cdf_at_left
        else:
            probability = prediction[code] / prediction.sum()
        return -math.log(probability + LEAST_PROBABILITY)

    def choose(self, past: ObservedCodes) -> Setting:
        """Give the setting with which to predict the state after ``past``."""
        if len(past) < FIRST_CHOICE:
            return self.candidates[0]
        known = past_at_last_choice(past)
        key = known.codes.tobytes()
        if key not in self._choices:
            self._choices[key] = self._best_candidate(known)
        return self._choices[key]

    def _best_candidate(self, known: ObservedCodes) -> Setting:
        """Try every candidate on states in the second half of ``known``, each predicted from the states before it."""
        states = np.unique(np.linspace(len(known) // 2, len(known) - 1, MOST_TRIALS).astype(int))
        trials = [(known.before(state), int(known.codes[state])) for state in states]

        def total_loss(setting: Setting) -> float:
            return sum(self.trial_loss(self.predict_with(past, *setting), code, known.digits) for past, code in trials)

        return min(self.candidates, key=total_loss)

    def predict(self, past: ObservedCodes) -> Prediction:
        return self.predict_with(past, *self.choose(past))

    def ahead(self, past: ObservedCodes, steps: int, paths: int, rng: Generator) -> Ahead:
        """Sample paths with the setting that was chosen on the observed past. Sampled states do not change it."""
        setting = self.choose(past)
        return roll_out(lambda path: self.predict_with(path, *setting), past, steps, paths, rng)
