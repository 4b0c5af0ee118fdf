"""A noisy particle that hops between two wells: dx = (x − x³)·dt + σ·dW, in Euler-Maruyama steps.

In a config file:

    dynamics:
      own_systems:
        double_well: { file: examples/double_well.py, parameters: { sigma: 0.7 } }
"""

from typing import Any

import numpy as np
from scipy import stats

TITLE = "Double well"
DT = 0.1


def simulate(rng: np.random.Generator, states: int, sigma: float = 0.7) -> list[float]:
    """Simulate one trajectory. Draw random numbers only from ``rng``, so that a seed always gives the same one."""
    x = [1.0]
    while len(x) < states:
        x.append(x[-1] + (x[-1] - x[-1] ** 3) * DT + sigma * np.sqrt(DT) * rng.standard_normal())
    return x


def law(past: np.ndarray, sigma: float = 0.7) -> Any:
    """The true distribution of the state after ``past``. Return any SciPy distribution or, with no noise, a number."""
    x = past[-1]
    return stats.norm(x + (x - x**3) * DT, sigma * np.sqrt(DT))
