"""One random walk, on the line or wrapped round a circle. Only on the circle has it a stationary law.

``circumference`` is in steps, and 0 is the line. The last two states are the ends of the line's range, and are not
to be read: they give both walks one scale, so that a step takes as many bins in each.
"""

from typing import Any

import numpy as np
from scipy import stats

TITLE = "Random walk"


def simulate(rng: np.random.Generator, states: int, circumference: float) -> np.ndarray:
    line = rng.standard_normal(states - 2).cumsum()
    line -= (line.min() + line.max()) / 2
    walk = (line + circumference / 2) % circumference - circumference / 2 if circumference else line
    return np.r_[walk, line.min(), line.max()]


def law(past: np.ndarray, circumference: float) -> Any:
    if not circumference:
        return stats.norm(past[-1], 1)
    edges = np.linspace(-circumference / 2, circumference / 2, 601)
    mass = np.diff(stats.norm.cdf(edges + circumference * np.arange(-2, 3)[:, None] - past[-1])).sum(axis=0)
    return stats.rv_histogram((mass, edges), density=False)
