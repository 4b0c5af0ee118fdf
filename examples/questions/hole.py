"""A noisy logistic map whose first ``half`` states avoid an interval, the hole. It is the system of hole.yaml.

The hole has the given ``width``, and is centred on ``CENTRE``. A state x in the hole is shown as 1 − x, which has the
same successor. So the orbit goes on as it would have, and the values that follow a state in the hole still occur as
often as before. For a given seed, the second half of the series is the same at every width.
"""

from typing import Any

import numpy as np
from scipy import stats

R, SIGMA, CENTRE = 3.8, 0.01, 0.35
EDGES = np.linspace(0, 1, 2001)


def _shown(x: np.ndarray, width: float) -> np.ndarray:
    return np.where(np.abs(x - CENTRE) < width / 2, 1 - x, x)


def simulate(rng: np.random.Generator, states: int, width: float, half: int) -> np.ndarray:
    x = np.full(states, rng.uniform(0.2, 0.9))
    for t, noise in enumerate(SIGMA * rng.standard_normal(states - 1), 1):
        x[t] = min(R * x[t - 1] * (1 - x[t - 1]) + noise, 0.99)
    x[:half] = _shown(x[:half], width)
    return x


def law(past: np.ndarray, width: float, half: int) -> Any:
    normal = stats.norm(R * past[-1] * (1 - past[-1]), SIGMA)
    if len(past) >= half or abs(normal.mean() - CENTRE) > width / 2 + 6 * SIGMA:
        return normal
    # The next state may fall in the hole. The probability of that is moved to where such a state would be shown.
    places = _shown((EDGES[1:] + EDGES[:-1]) / 2, width)
    return stats.rv_histogram(np.histogram(places, EDGES, weights=np.diff(normal.cdf(EDGES))), density=False)
