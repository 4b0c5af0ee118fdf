"""A forecaster of your own: the last state, plus a step like the latest hundred.

In a config file:

    dynamics:
      forecasters:
        drift: examples/drift.py
"""

from typing import Any

import numpy as np
from scipy import stats

LABEL = "random walk with drift"


def predict(past: np.ndarray) -> Any:
    """The distribution of the state after ``past``: any of SciPy's, or an array of samples."""
    steps = np.diff(past[-100:]) if len(past) > 2 else np.array([-1.0, 1.0])
    return stats.norm(past[-1] + steps.mean(), max(steps.std(), 0.05))
