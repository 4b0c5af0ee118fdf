"""All three variables of the Lorenz system, sampled every 0.1 as the built-in one is. It has no noise."""

import numpy as np

TITLE = "Lorenz system, all three variables"
OBSERVED = 3
DT, SUBSTEPS = 0.1, 100


def law(past: np.ndarray) -> np.ndarray:
    """With no noise, the law is the next state itself."""
    (x, y, z), h = past[-1].tolist(), DT / SUBSTEPS
    for _ in range(SUBSTEPS):
        x, y, z = x + h * 10 * (y - x), y + h * (x * (28 - z) - y), z + h * (x * y - 8 / 3 * z)
    return np.array([x, y, z])


def simulate(rng: np.random.Generator, states: int) -> np.ndarray:
    path = np.tile([rng.uniform(0, 0.3), 2.01, 23.02], (states, 1))
    for t in range(1, states):
        path[t] = law(path[:t])
    return path
