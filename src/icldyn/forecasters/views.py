"""Running a forecaster on a series of any number of variables.

A joint forecaster reads the whole stream. Any other forecaster reads each variable alone, and its predictions are then
merged into the order of the stream. Here ``first`` and ``steps`` count whole states.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.random import Generator

from icldyn.arrays import Floats
from icldyn.dynamics.ahead import Ahead
from icldyn.dynamics.laws import Gaussian
from icldyn.errors import InputError
from icldyn.forecasters.forecast import Forecast, ObservedCodes
from icldyn.forecasters.forecaster import Forecaster


def predict_each(forecaster: Forecaster, observed: ObservedCodes, first: int = 0) -> Forecast:
    """Predict every state from ``first`` on. The forecast has a row for each variable of each state."""
    if forecaster.joint or observed.variables == 1:
        return forecaster.each_state(observed, first * observed.variables)
    forecasts = [forecaster.each_state(observed.variable(index), first) for index in range(observed.variables)]
    gaussians = [forecast.distribution for forecast in forecasts if isinstance(forecast.distribution, Gaussian)]
    if len(gaussians) == len(forecasts):
        means = _interleave([gaussian.mean for gaussian in gaussians])
        sigmas = _interleave([gaussian.sigma for gaussian in gaussians])
        return Forecast(Gaussian(means, sigmas))
    return Forecast(_interleave([forecast.on_codes(observed.digits) for forecast in forecasts]))


def look_ahead(forecaster: Forecaster, past: ObservedCodes, steps: int, paths: int, rng: Generator) -> Ahead:
    """Predict each of the next ``steps`` states. The result has a row for each variable of each step."""
    if forecaster.joint:
        return forecaster.ahead(past, steps * past.variables, paths, rng)
    by_variable = [forecaster.ahead(past.variable(index), steps, paths, rng) for index in range(past.variables)]
    return Ahead(_interleave([ahead.weights for ahead in by_variable]), by_variable[0].paths)


@contextmanager
def blaming(forecaster: str, series: object) -> Iterator[None]:
    """Add the forecaster's name and the series to any ``InputError`` that is raised inside the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"the forecaster {forecaster} failed on {series}, {error}") from error


def _interleave(by_variable: list[Floats]) -> Floats:
    """Merge arrays of (states, ...), one for each variable, into one of (states · variables, ...)."""
    return np.stack(by_variable, axis=1).reshape(-1, *by_variable[0].shape[1:])
