"""An AR(2) process, x′ = a·x + b·(the x before) + noise. It oscillates, so the last state is not enough."""

from typing import Any

import numpy as np
from scipy import stats

TITLE = "AR(2) process"


def simulate(rng: np.random.Generator, states: int, a: float = 1.5, b: float = -0.9) -> list[float]:
    x = [0.0, 0.0]  # the first is before the start
    while len(x) <= states:
        x.append(a * x[-1] + b * x[-2] + rng.standard_normal())
    return x[1:]


def law(past: np.ndarray, a: float = 1.5, b: float = -0.9) -> Any:
    return stats.norm(a * past[-1] + (b * past[-2] if len(past) > 1 else 0), 1)
