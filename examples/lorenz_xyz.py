"""The Lorenz system with all three variables observed. Like the built-in one, it is sampled at intervals of 0.1."""

import numpy as np

TITLE = "Lorenz system, all three variables"
OBSERVED = 3  # the number of variables that the model reads
DT, SUBSTEPS = 0.1, 100


def law(past: np.ndarray) -> np.ndarray:
    """The system has no noise, so its law is the next state itself. That is found by ``SUBSTEPS`` Euler steps."""
    (x, y, z), h = past[-1].tolist(), DT / SUBSTEPS
    for _ in range(SUBSTEPS):
        x, y, z = x + h * 10 * (y - x), y + h * (x * (28 - z) - y), z + h * (x * y - 8 / 3 * z)
    return np.array([x, y, z])


def simulate(rng: np.random.Generator, states: int) -> np.ndarray:
    path = np.tile([rng.uniform(0, 0.3), 2.01, 23.02], (states, 1))
    for t in range(1, states):
        path[t] = law(path[:t])
    return path
