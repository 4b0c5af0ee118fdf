"""The heat equation on a few points of a rod whose ends are held at 0, with random heating at each point.

A state is the temperature at every point. With ``noise: 0`` the rod only cools from its first state, and ``law``
returns the next state itself.
"""

from typing import Any

import numpy as np
from scipy import stats

TITLE = "Heat equation"
OBSERVED = "all"
RATE = 0.2  # diffusivity · dt / dx², which must be below 1/2 for the steps to be stable


def _diffused(u: np.ndarray) -> np.ndarray:
    """Take one explicit step: u[i] + RATE·(u[i−1] − 2·u[i] + u[i+1]), with u = 0 beyond both ends."""
    return u + RATE * np.diff(np.pad(u, 1), 2)


def simulate(rng: np.random.Generator, states: int, points: int = 5, noise: float = 0.1) -> np.ndarray:
    u = [rng.uniform(-0.5, 0.5, points)]
    while len(u) < states:
        u.append(_diffused(u[-1]) + noise * rng.standard_normal(points))
    return np.array(u)


def law(past: np.ndarray, noise: float = 0.1) -> Any:
    mean = _diffused(past[-1])
    return stats.multivariate_normal(mean, noise**2) if noise else mean
