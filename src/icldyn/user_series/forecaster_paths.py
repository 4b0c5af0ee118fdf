"""Forecast the steps past the end of a user's series with a baseline or an added forecaster."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from icldyn.arrays import Floats
from icldyn.dynamics.ahead import Ahead
from icldyn.dynamics.serialisation import decode
from icldyn.forecasters.forecast import Normal, ObservedCodes, Prediction
from icldyn.forecasters.forecaster import Baseline, Forecaster, roll_out
from icldyn.forecasters.tuned import Tuned
from icldyn.forecasters.views import look_ahead
from icldyn.user_series.paths import TAIL, draw_with_room
from icldyn.user_series.stretches import Stretch


def forecast_ahead(
    forecaster: Forecaster, past: Floats, context: int, steps: int, digits: int, paths: int
) -> tuple[Stretch, Ahead]:
    """Forecast each of the next ``steps`` values. Return the stretch that the forecaster read, and its distributions.

    The scale has room for this forecaster's paths, so it may differ from the language model's scale.
    """
    # ``runs_on`` lists the kinds of series that a baseline is given by default. A few, such as the oracle, list none.
    if isinstance(forecaster, Baseline) and forecaster.runs_on:
        forecaster = _WithoutUniform(forecaster)

    def draw(stretch: Stretch) -> tuple[Ahead, Floats]:
        observed = ObservedCodes.of_codes(stretch.codes(past, digits), digits)
        ahead = look_ahead(forecaster, observed, steps, paths, np.random.default_rng(0))
        cdf = ahead.weights.cumsum(axis=1)
        tail_codes = np.array([(cdf < level).sum(axis=1) for level in (TAIL, 1 - TAIL)])
        return ahead, decode(tail_codes, digits).reshape(2, steps, *past.shape[1:])

    return draw_with_room(past, context, steps, draw)


class _WithoutUniform(Forecaster):
    """A baseline that draws its paths without the uniform distribution that it mixes into each prediction.

    The uniform part keeps a log score finite. Over many steps it would send most paths to random places on the axis.
    """

    def __init__(self, baseline: Baseline) -> None:
        self._baseline = baseline
        self.joint = baseline.joint

    def ahead(self, past: ObservedCodes, steps: int, paths: int, rng: Generator) -> Ahead:
        predict = self._predictor(past)
        return roll_out(lambda path: _minus_uniform(predict(path)), past, steps, paths, rng)

    def _predictor(self, past: ObservedCodes) -> Callable[[ObservedCodes], Prediction]:
        """Return the function that predicts a path's next value.

        A tuned baseline's setting is fixed by the real past, so that drawn values do not change it.
        """
        baseline = self._baseline
        if not isinstance(baseline, Tuned):
            return baseline.predict
        setting = baseline.choose(past)
        return lambda path: baseline.predict_with(path, *setting)


def _minus_uniform(prediction: Prediction) -> Prediction:
    """Subtract the probability that every bin has. A prediction that is wholly uniform is left as it is."""
    if isinstance(prediction, Normal) or np.ptp(prediction) == 0:
        return prediction
    return prediction - prediction.min()
