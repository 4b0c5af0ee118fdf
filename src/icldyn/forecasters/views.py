"""A forecaster on a series of any number of variables: on the whole stream if it is joint, or else on each alone."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.random import Generator

from icldyn.arrays import Floats
from icldyn.dynamics.ahead import Ahead
from icldyn.dynamics.laws import Gaussian
from icldyn.errors import InputError
from icldyn.forecasters.forecast import Forecast, Observed
from icldyn.forecasters.forecaster import Forecaster


def predict_each(forecaster: Forecaster, observed: Observed, first: int = 0) -> Forecast:
    """A row for each variable of each state from ``first`` on."""
    if forecaster.joint or observed.variables == 1:
        return forecaster.each_state(observed, first * observed.variables)
    alone = [forecaster.each_state(observed.variable(index), first) for index in range(observed.variables)]
    if len(laws := [each.distribution for each in alone if isinstance(each.distribution, Gaussian)]) == len(alone):
        return Forecast(Gaussian(_in_turn([law.mean for law in laws]), _in_turn([law.sigma for law in laws])))
    return Forecast(_in_turn([each.on_codes(observed.digits) for each in alone]))


def look_ahead(forecaster: Forecaster, past: Observed, steps: int, paths: int, rng: Generator) -> Ahead:
    if forecaster.joint:
        return forecaster.ahead(past, steps * past.variables, paths, rng)
    alone = [forecaster.ahead(past.variable(index), steps, paths, rng) for index in range(past.variables)]
    return Ahead(_in_turn([each.weights for each in alone]), alone[0].paths)


@contextmanager
def blaming(forecaster: str, series: object) -> Iterator[None]:
    """Add to an error which forecaster raised it, and on which series."""
    try:
        yield
    except InputError as error:
        raise InputError(f"the forecaster {forecaster} failed on {series}, {error}") from error


def _in_turn(by_variable: list[Floats]) -> Floats:
    return np.stack(by_variable, axis=1).reshape(-1, *by_variable[0].shape[1:])
