"""Straight lines with Gaussian noise, such as x′ = a·x + b, fitted afresh to the states before each one."""

import numpy as np

from icldyn.dynamics.serialisation import cell_width
from icldyn.forecasters.forecast import VAGUE, Normal, Observed, Prediction
from icldyn.forecasters.forecaster import Baseline

FEWEST_PAIRS = 3  # two for the line and one for the noise
# How far past the lowest or the highest state σ would reach zero, on the scaled axis. The last is all but never.
REACHES = np.array([0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 1e6])[:, None]


class LinearAR1(Baseline):
    """σ is the residuals' unbiased estimate, and no less than the rounding error of a code."""

    name, label, colour = "linear_ar1", "linear AR1", "#E69F00"

    def predict(self, past: Observed) -> Prediction:
        from sklearn import config_context
        from sklearn.linear_model import LinearRegression

        if len(x := past.centres) <= FEWEST_PAIRS:
            return VAGUE
        with config_context(assume_finite=True, skip_parameter_validation=True):
            line = LinearRegression().fit(x[:-1, None], x[1:])
        fitted = line.coef_[0] * x + line.intercept_
        variance = ((x[1:] - fitted[:-1]) ** 2).sum() / (len(x) - 3)
        return Normal(fitted[-1], max(np.sqrt(variance), cell_width(past.digits) / 12**0.5))


class LevelAR1(Baseline):
    """σ = c + d·x, by maximum likelihood: weighted least squares for each of some ratios of c to d."""

    name, label, colour = "level_ar1", "AR1, σ by level", "#882255"

    def predict(self, past: Observed) -> Prediction:
        if len(x := past.centres) <= FEWEST_PAIRS + 1:
            return VAGUE
        shapes = np.vstack([x - x.min() + REACHES, x.max() - x + REACHES])  # σ after each state, up to a factor
        weights, rounding = shapes[:, :-1] ** -2, cell_width(past.digits) ** 2 / 12
        shares = weights / weights.sum(axis=1, keepdims=True)
        centred, level = x - (shares @ x[:-1])[:, None], shares @ x[1:]
        leaning = shares * centred[:, :-1]
        # A rounding error's worth of spread pulls the slope to 1 where the states hardly differ.
        slope = (leaning @ x[1:] + rounding) / ((leaning * centred[:, :-1]).sum(axis=1) + rounding)
        fitted = level[:, None] + slope[:, None] * centred
        least = rounding / 10  # a series that keeps to one bin has no residuals, and is surer than rounding suggests
        factor = (weights * ((x[1:] - fitted[:, :-1]) ** 2 + least)).sum(axis=1) / (len(x) - 3)
        best = np.argmin(np.log(factor) - np.log(weights).mean(axis=1))
        return Normal(fitted[best, -1], np.sqrt(max(factor[best] * shapes[best, -1] ** 2, least)))


class Extrapolation(Baseline):
    """The line through the last two states. σ is the RMS of its errors so far, and at least what rounding gives."""

    name, label, colour = "linear_extrapolation", "linear extrapolation", "#AA4499"
    runs_on = ("vectors",)

    def predict(self, past: Observed) -> Prediction:
        if len(x := past.centres) < 3:
            return VAGUE
        variance = max(float(np.mean(np.diff(x, 2) ** 2)), cell_width(past.digits) ** 2 / 2)
        return Normal(min(max(2 * x[-1] - x[-2], 0), 10), np.sqrt(variance))
