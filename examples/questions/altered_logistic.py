"""The noisy logistic map, with the first half of the series altered. For a seed, the second half is always the same.

intact     as it is
shuffled   the same states in a random order, so the values are there and the rule is not
switched   1 − x for each state x, which follows the parabola upside down
"""

from functools import cache
from typing import Any

import numpy as np
from scipy import stats

R, SIGMA = 3.9, 0.0136


def _orbit(rng: np.random.Generator, states: int) -> np.ndarray:
    x = [rng.uniform(0.2, 0.8)]
    while len(x) <= states:
        if 0.005 < (noisy := x[-1] + SIGMA * rng.standard_normal()) < 0.995:  # or the orbit would leave (0, 1)
            x.append(R * noisy * (1 - noisy))
    return np.array(x[1:])


@cache
def _any_state() -> Any:
    return stats.rv_histogram(np.histogram(_orbit(np.random.default_rng(0), 50_000), 200), density=False)


def simulate(rng: np.random.Generator, states: int, first_half: str, half: int) -> np.ndarray:
    x = _orbit(rng, states)
    if first_half == "shuffled":
        rng.shuffle(x[: half - 1])  # the last stays, for the second half to follow from
    elif first_half == "switched":
        x[:half] = 1 - x[:half]  # the map gives the same for x and 1 − x, so the second half still follows
    elif first_half != "intact":
        raise ValueError(f"first_half must be intact, shuffled or switched, not {first_half}")
    return x


def law(past: np.ndarray, first_half: str, half: int) -> Any:
    x, altered = past[-1], first_half if len(past) < half else "intact"
    if altered == "shuffled":
        return _any_state()
    mean = R * x * (1 - x)
    # To second order in the noise, so that σ is not zero at the top of the parabola.
    sigma = R * SIGMA * np.hypot(1 - 2 * x, 2**0.5 * SIGMA)
    return stats.norm(1 - mean if altered == "switched" else mean, sigma)
