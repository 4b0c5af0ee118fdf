"""The noisy logistic map, with the first half of the series altered. It is the system of interventions.yaml.

``half`` is the number of states in the first half, and ``first_half`` says what is done to them:

    intact     nothing
    shuffled   they are put in a random order, so they show the map's values but not its transition law
    switched   each state x becomes 1 − x, so they follow another law: the map's parabola upside down

For a given seed, the second half is the same in all three cases.
"""

from functools import cache
from typing import Any

import numpy as np
from scipy import stats

R, SIGMA = 3.9, 0.0136


def _orbit(rng: np.random.Generator, states: int) -> np.ndarray:
    x = [rng.uniform(0.2, 0.8)]
    while len(x) <= states:
        if 0.005 < (noisy := x[-1] + SIGMA * rng.standard_normal()) < 0.995:  # else redraw, to stay in (0, 1)
            x.append(R * noisy * (1 - noisy))
    return np.array(x[1:])


@cache
def _any_state() -> Any:
    """The stationary distribution, as the histogram of a long orbit. A shuffled state is a draw from it."""
    return stats.rv_histogram(np.histogram(_orbit(np.random.default_rng(0), 50_000), 200), density=False)


def simulate(rng: np.random.Generator, states: int, first_half: str, half: int) -> np.ndarray:
    x = _orbit(rng, states)
    if first_half == "shuffled":
        rng.shuffle(x[: half - 1])  # the last state stays, since the second half follows from it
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
    # σ includes the noise's second-order term. Without that, σ would be zero at the top of the parabola.
    sigma = R * SIGMA * np.hypot(1 - 2 * x, 2**0.5 * SIGMA)
    return stats.norm(1 - mean if altered == "switched" else mean, sigma)
