"""An autoregressive process of order 2: x[t] = a·x[t−1] + b·x[t−2] + standard normal noise.

It oscillates, so the last state alone is not enough to predict the next. The file also shows how to give a system an
ideal learner, as ``bayes``. See docs/ideal-learner.md.
"""

from typing import Any

import numpy as np
from scipy import stats

TITLE = "AR(2) process"


def simulate(rng: np.random.Generator, states: int, a: float = 1.5, b: float = -0.9) -> list[float]:
    x = [0.0, 0.0]  # the first value comes before the series, and is dropped
    while len(x) <= states:
        x.append(a * x[-1] + b * x[-2] + rng.standard_normal())
    return x[1:]


def law(past: np.ndarray, a: float = 1.5, b: float = -0.9) -> Any:
    """The true distribution of the state after ``past``."""
    return stats.norm(a * past[-1] + (b * past[-2] if len(past) > 1 else 0), 1)


def bayes(past: np.ndarray) -> Any:
    """The ideal learner, which knows that this is an AR(2) process of mean 0, but not a, b or the noise's σ.

    With a prior that is flat in a, b and log σ, the next state has a Student's t distribution. Its centre is the
    least-squares prediction.
    """
    lags, following = np.column_stack([past[1:-1], past[:-2]]), past[2:]
    degrees = len(following) - 2
    if degrees < 1 or np.linalg.matrix_rank(lags) < 2:
        return None  # too few states for a proper posterior
    inverse, latest = np.linalg.inv(lags.T @ lags), past[[-1, -2]]
    coefficients = inverse @ lags.T @ following
    variance = np.sum((following - lags @ coefficients) ** 2) / degrees
    return stats.t(degrees, latest @ coefficients, np.sqrt(variance * (1 + latest @ inverse @ latest)))
