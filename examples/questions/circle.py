"""A random walk on a line, or the same walk wrapped round a circle. It is the system of circle.yaml.

Only the walk on the circle has a stationary distribution. ``circumference`` is in standard deviations of a step, and 0
means the line.

The last two states are not part of the walk, and the model must not read them. They are the least and the greatest
value of the walk on the line. A series is scaled by its whole range, so they give both walks the same scale, and a step
covers as many bins on the circle as on the line.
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
    # A wrapped normal distribution, as a histogram. It sums over up to two turns of the circle in each direction.
    edges = np.linspace(-circumference / 2, circumference / 2, 601)
    mass = np.diff(stats.norm.cdf(edges + circumference * np.arange(-2, 3)[:, None] - past[-1])).sum(axis=0)
    return stats.rv_histogram((mass, edges), density=False)
