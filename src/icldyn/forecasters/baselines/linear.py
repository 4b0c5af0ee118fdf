"""Baselines that predict by a straight line with Gaussian noise. Each is fitted afresh for every state.

An *AR1* is the line x′ = a·x + b from a state x to the next state x′.
"""

import numpy as np

from icldyn.dynamics.serialisation import cell_width, rounding_sigma, rounding_variance
from icldyn.forecasters.forecast import VAGUE, Normal, ObservedCodes, Prediction, clip_to_axis
from icldyn.forecasters.forecaster import Baseline

LINE_PARAMETERS = 2
FEWEST_PAIRS = 3  # of (state, next state): two for the line, and one for the noise
# LevelAR1's candidates for where σ would fall to zero: so far below the lowest state or above the highest, on the
# scaled axis. With the last candidate, σ is as good as constant.
ZERO_SIGMA_DISTANCES = np.array([0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 1e6])[:, None]


class LinearAR1(Baseline):
    """An AR1 fitted by least squares. σ² is the residuals' unbiased variance, and at least that of rounding."""

    name = "linear_ar1"
    label = "linear AR1"
    colour = "#E69F00"

    def predict(self, past: ObservedCodes) -> Prediction:
        from sklearn import config_context
        from sklearn.linear_model import LinearRegression

        x = past.centres
        pairs = len(x) - 1
        if pairs < FEWEST_PAIRS:
            return VAGUE
        with config_context(assume_finite=True, skip_parameter_validation=True):
            line = LinearRegression().fit(x[:-1, None], x[1:])
        fitted = line.coef_[0] * x + line.intercept_  # the mean after each state
        variance = ((x[1:] - fitted[:-1]) ** 2).sum() / (pairs - LINE_PARAMETERS)
        return Normal(fitted[-1], max(np.sqrt(variance), rounding_sigma(past.digits)))


class LevelAR1(Baseline):
    """An AR1 whose noise depends on the level of the series, σ = c + d·x, as in geometric Brownian motion.

    Each candidate ratio of c to d fixes σ up to a factor, so its line can be fitted by weighted least squares. The
    candidate with the highest likelihood makes the prediction.
    """

    name = "level_ar1"
    label = "AR1, σ by level"
    colour = "#882255"

    def predict(self, past: ObservedCodes) -> Prediction:
        x = past.centres
        pairs = len(x) - 1
        if pairs < FEWEST_PAIRS + 1:  # its σ has one more parameter
            return VAGUE
        successors = x[1:]
        rounding = rounding_variance(past.digits)

        # σ after each state, up to a factor: (candidates, states). It rises with x, or it falls with x.
        relative_sigma = np.vstack([x - x.min() + ZERO_SIGMA_DISTANCES, x.max() - x + ZERO_SIGMA_DISTANCES])
        weights = relative_sigma[:, :-1] ** -2
        shares = weights / weights.sum(axis=1, keepdims=True)

        centred = x - (shares @ x[:-1])[:, None]
        weighted = shares * centred[:, :-1]
        covariance = weighted @ successors
        variance = (weighted * centred[:, :-1]).sum(axis=1)
        slope = (covariance + rounding) / (variance + rounding)  # so it tends to 1 if the states hardly differ
        fitted = (shares @ successors)[:, None] + slope[:, None] * centred  # the mean after each state

        # A series that stays in one cell has no residuals, and is more predictable than rounding's variance suggests.
        least_variance = rounding / 10
        squared_residuals = (successors - fitted[:, :-1]) ** 2 + least_variance
        variance_factor = (weights * squared_residuals).sum(axis=1) / (pairs - LINE_PARAMETERS)
        # The likelihood is highest where the mean of log σ² over the pairs is lowest.
        best = np.argmin(np.log(variance_factor) - np.log(weights).mean(axis=1))
        next_variance = variance_factor[best] * relative_sigma[best, -1] ** 2
        return Normal(fitted[best, -1], np.sqrt(max(next_variance, least_variance)))


class Extrapolation(Baseline):
    """The line through the last two states, continued by one step. σ² is the mean of its squared errors so far."""

    name = "linear_extrapolation"
    label = "linear extrapolation"
    colour = "#AA4499"
    runs_on = ("vectors",)

    def predict(self, past: ObservedCodes) -> Prediction:
        x = past.centres
        errors = np.diff(x, 2)  # each past error is a second difference
        if not len(errors):
            return VAGUE
        least_variance = cell_width(past.digits) ** 2 / 2  # what rounding alone gives a second difference
        variance = max(float(np.mean(errors**2)), least_variance)
        return Normal(clip_to_axis(2 * x[-1] - x[-2]), np.sqrt(variance))
