"""Linear AR1: x′ = a·x + b with Gaussian noise, fitted afresh to the states before each one."""

import numpy as np
from sklearn import config_context
from sklearn.linear_model import LinearRegression

from icldyn.dynamics.laws import Gaussian
from icldyn.dynamics.serialisation import cell_width
from icldyn.forecasters.forecast import VAGUE_MEAN, VAGUE_SIGMA, Forecast, Observed

FEWEST_PAIRS = 3  # two for the line and one for the noise


def linear_ar1(observed: Observed) -> Forecast:
    """σ is the residuals' unbiased estimate, and no less than the rounding error of a code."""
    x = observed.centres
    mean, sigma = np.full(len(x), VAGUE_MEAN), np.full(len(x), VAGUE_SIGMA)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for state in range(FEWEST_PAIRS + 1, len(x)):
            line = LinearRegression().fit(x[: state - 1, None], x[1:state])
            fitted = line.predict(x[:state, None])
            variance = ((x[1:state] - fitted[:-1]) ** 2).sum() / (state - 3)
            mean[state], sigma[state] = fitted[-1], max(np.sqrt(variance), cell_width(observed.digits) / 12**0.5)
    return Forecast(Gaussian(mean, sigma))
