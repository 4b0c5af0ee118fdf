"""The interface of every forecaster."""

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from icldyn.dynamics.ahead import Ahead
from icldyn.dynamics.laws import Gaussian
from icldyn.forecasters.forecast import VAGUE, Forecast, Normal, Observed, Prediction, weights_of

ROUNDING = 1e-6  # the most that it may move a prediction's CDF


class Forecaster:
    """Define ``predict``. The other two methods call it with nothing but the past.

    One that is faster on a whole series defines those instead, and must itself keep to the past.
    """

    rounding: ClassVar[float] = ROUNDING  # if it is asked for other states at the same time
    joint: bool = False  # it reads several variables as one stream, and not each alone
    progress: Callable[[int], None] | None = None  # is told how many states are done

    def predict(self, past: Observed) -> Prediction:
        """The state after ``past``, which holds at least one."""
        raise NotImplementedError

    def each_state(self, observed: Observed, first: int = 0) -> Forecast:
        """Every state from ``first`` on. State 0 has no past, and gets a law as wide as the axis."""
        found = []
        for state in range(max(first, 1), len(observed)):
            found.append(self.predict(observed.before(state)))
            if self.progress:
                self.progress(state + 1)
        if all(isinstance(prediction, Normal) for prediction in found):
            return Forecast(Gaussian(*np.array([VAGUE] * (first == 0) + found).T))
        weights = [weights_of(prediction, observed.digits) for prediction in found]
        return Forecast(np.array([np.ones(observed.symbols)] * (first == 0) + weights))

    def ahead(self, past: Observed, steps: int, paths: int, rng: Generator) -> Ahead:
        """The next so many states."""
        return roll_out(self.predict, past, steps, paths, rng)


class Baseline(Forecaster):
    """A built-in forecaster. Its settings are its constructor's arguments."""

    name: ClassVar[str]
    label: ClassVar[str]
    colour: ClassVar[str]
    # Of "chains" (any system of symbols), "symbols" (those of users), "values" (the other systems), "data" (users'
    # series) and "vectors" (either, with several variables). With none, a setting asks for it.
    runs_on: ClassVar[tuple[str, ...]] = ("values", "data")
    privileged: ClassVar[bool] = False  # its constructor also gets the ``series``, and so more than the digits
    looks_ahead: ClassVar[bool] = True


def roll_out(
    predict: Callable[[Observed], Prediction], past: Observed, steps: int, paths: int, rng: Generator
) -> Ahead:
    """Paths drawn as a language model's are: each state from the prediction that follows those drawn before it."""
    drawn = np.c_[np.tile(past.codes, (paths, 1)), np.zeros((paths, steps), int)]
    for path in drawn:
        for state in range(len(past), len(path)):
            below = weights_of(predict(replace(past, codes=path[:state].copy())), past.digits).cumsum()
            path[state] = np.searchsorted(below[:-1], rng.uniform(), side="right")
    return Ahead.of_paths(drawn[:, len(past) :], past.symbols)
