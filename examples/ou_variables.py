"""Ornstein-Uhlenbeck variables, which may be coupled in two ways. With neither, each is the built-in system ``ou``.

``pull`` moves each variable that share of the way to the one before it, at every step.
``correlation`` is that of any two variables' noise.

    dynamics:
      own_systems:
        coupled: { file: examples/ou_variables.py, parameters: { pull: 0.8, correlation: 0.9 } }
        independent: examples/ou_variables.py
"""

from typing import Any

import numpy as np
from scipy import stats

OBSERVED = "all"
DT, THETA, SIGMA = 0.2, 0.5, 0.8


def _mean_after(x: np.ndarray, pull: float) -> np.ndarray:
    return (1 - THETA * DT) * (x - pull * np.diff(x, prepend=x[0]))


def _covariance(variables: int, correlation: float) -> np.ndarray:
    return SIGMA**2 * DT * ((1 - correlation) * np.eye(variables) + correlation)


def simulate(
    rng: np.random.Generator, states: int, variables: int = 2, pull: float = 0, correlation: float = 0
) -> np.ndarray:
    """A seed gives a variable the same noise however many follow it, so that such systems can be paired."""
    noise = np.linalg.cholesky(_covariance(variables, correlation)) @ rng.standard_normal((variables, states))
    x = np.zeros((states, variables))
    for t in range(1, states):
        x[t] = _mean_after(x[t - 1], pull) + noise[:, t]
    return x


def law(past: np.ndarray, pull: float = 0, correlation: float = 0) -> Any:
    return stats.multivariate_normal(_mean_after(past[-1], pull), _covariance(past.shape[1], correlation))
