"""Several Ornstein-Uhlenbeck variables, which can be coupled in two ways.

``pull`` moves each variable, at every step, that fraction of the way towards the variable before it. ``correlation`` is
the correlation between the noises of any two variables. If both are 0, each variable is the built-in system ``ou``.

In a config file:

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
    """Simulate a trajectory, as (states, variables).

    For a given seed, a variable has the same noise however many variables come after it. So systems with different
    numbers of variables can be compared seed by seed.
    """
    noise = np.linalg.cholesky(_covariance(variables, correlation)) @ rng.standard_normal((variables, states))
    x = np.zeros((states, variables))
    for t in range(1, states):
        x[t] = _mean_after(x[t - 1], pull) + noise[:, t]
    return x


def law(past: np.ndarray, pull: float = 0, correlation: float = 0) -> Any:
    return stats.multivariate_normal(_mean_after(past[-1], pull), _covariance(past.shape[1], correlation))
