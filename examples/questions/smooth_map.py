"""A forecaster that learns a rule: the one cubic, from a state to the next, that passes near the most pairs."""

from typing import Any

import numpy as np
from scipy import stats

LABEL = "one smooth map"
NEAR = 0.3  # on the scaled axis


def predict(past: np.ndarray) -> Any:
    if len(past) < 12:
        return stats.uniform(0, 10)
    terms, rng = np.vander(past - 5, 4), np.random.default_rng(len(past))
    fours = rng.integers(len(past) - 1, size=(100, 4))
    cubics = np.linalg.pinv(terms[fours]) @ past[fours + 1, None]
    near = np.abs((terms[:-1] @ cubics)[..., 0] - past[1:]) < NEAR
    kept = near[near.sum(axis=1).argmax()]
    fitted = terms @ np.linalg.lstsq(terms[:-1][kept], past[1:][kept])[0]
    return stats.norm(fitted[-1], max((past[1:] - fitted[:-1])[kept].std(), 0.03))
