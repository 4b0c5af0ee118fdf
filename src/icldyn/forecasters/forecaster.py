"""The base classes of every forecaster and of the built-in baselines."""

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from icldyn.dynamics.ahead import Ahead
from icldyn.dynamics.laws import Gaussian
from icldyn.forecasters.forecast import VAGUE, Forecast, Normal, ObservedCodes, Prediction, weights_of

CDF_TOLERANCE = 1e-6  # two predictions count as equal if their CDFs differ by no more than this


class Forecaster:
    """Something that predicts a state from the states before it.

    A subclass usually defines only ``predict``. The other two methods call it, and never show it a later state. A
    subclass that is faster on a whole series may define those two instead. It must then itself make sure that no
    prediction uses a later state.
    """

    # How far the rounding of floats may move a state's predicted CDF, when other states are predicted in the same call.
    batch_tolerance: ClassVar[float] = CDF_TOLERANCE
    joint: bool = False  # True if it reads several variables as one stream; otherwise it gets each variable alone
    progress: Callable[[int], None] | None = None  # if set, it is called with the number of states done so far

    def predict(self, past: ObservedCodes) -> Prediction:
        """Predict the state after ``past``, which holds at least one state."""
        raise NotImplementedError

    def each_state(self, observed: ObservedCodes, first: int = 0) -> Forecast:
        """Predict every state from ``first`` on. State 0 has no past, and gets a distribution as wide as the axis."""
        predictions = []
        for state in range(max(first, 1), len(observed)):
            predictions.append(self.predict(observed.before(state)))
            if self.progress:
                self.progress(state + 1)

        if all(isinstance(prediction, Normal) for prediction in predictions):
            if first == 0:
                predictions.insert(0, VAGUE)
            means, sigmas = np.array(predictions).T
            return Forecast(Gaussian(means, sigmas))
        weights = [weights_of(prediction, observed.digits) for prediction in predictions]
        if first == 0:
            weights.insert(0, np.ones(observed.symbols))
        return Forecast(np.array(weights))

    def ahead(self, past: ObservedCodes, steps: int, paths: int, rng: Generator) -> Ahead:
        """Give the marginal distribution of each of the next ``steps`` states, by sampling so many ``paths``."""
        return roll_out(self.predict, past, steps, paths, rng)


class Baseline(Forecaster):
    """A built-in forecaster.

    Each result has a *record*, a JSON file of what made it. The settings there are arguments of the constructor.

    Attributes:
        name: its name in a configuration, and in the paths of results.
        label: its name in figures and tables.
        colour: its colour in figures.
        runs_on: the kinds of series on which it runs by default. If this is empty, the study adds it case by case.
            "chains" are all systems of symbols. Those that a user defines are also "symbols".
            "values" are all other systems, and "data" are the series in a user's files.
            "vectors" are systems or data with several variables. These keep their other kind too, so a baseline for
            "values" also runs on a system of several variables.
        privileged: its constructor also gets the ``series``, so it can know more than the codes.
        looks_ahead: it can predict several steps ahead.
    """

    name: ClassVar[str]
    label: ClassVar[str]
    colour: ClassVar[str]
    runs_on: ClassVar[tuple[str, ...]] = ("values", "data")
    privileged: ClassVar[bool] = False
    looks_ahead: ClassVar[bool] = True


def roll_out(
    predict: Callable[[ObservedCodes], Prediction], past: ObservedCodes, steps: int, paths: int, rng: Generator
) -> Ahead:
    """Sample paths as a language model does: draw a state from the prediction, append it, and predict again."""
    codes = np.c_[np.tile(past.codes, (paths, 1)), np.zeros((paths, steps), int)]  # (paths, len(past) + steps)
    for path in codes:
        for state in range(len(past), len(path)):
            prediction = predict(replace(past, codes=path[:state].copy()))
            cdf = weights_of(prediction, past.digits).cumsum()
            path[state] = np.searchsorted(cdf[:-1], rng.uniform(), side="right")
    return Ahead.of_paths(codes[:, len(past) :], past.symbols)
