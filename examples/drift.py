"""An example of a forecaster of your own: a random walk with drift.

It predicts the last state plus a normal step, with the mean and standard deviation of the steps in the last 100 states.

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
    """Predict the state after ``past``. Return any SciPy distribution, or an array of samples."""
    steps = np.diff(past[-100:]) if len(past) > 2 else np.array([-1.0, 1.0])
    return stats.norm(past[-1] + steps.mean(), max(steps.std(), 0.05))
