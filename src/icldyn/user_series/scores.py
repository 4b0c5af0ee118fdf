"""Summaries and proper scores of predictions that are flat within each bin, in the series' own units."""

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.losses import SMALLEST
from icldyn.dynamics.serialisation import Scale, cell_width, decode, encode
from icldyn.user_series.stretches import scaled

QUANTILES = {"q05": 0.05, "q25": 0.25, "q50": 0.5, "q75": 0.75, "q95": 0.95}


def assess(probabilities: Floats, digits: int, scale: Scale, observed: Floats) -> dict[str, Floats]:
    """``probabilities`` is (states, 10**digits). A missing state has no scores, and one off the scale has no NLL."""
    width, centres, states = cell_width(digits), decode(np.arange(10**digits), digits), np.arange(len(observed))
    after = probabilities.cumsum(axis=1)  # the CDF at each bin's right edge
    before, mean = after - probabilities, probabilities @ centres
    variance = (probabilities * (centres - mean[:, None]) ** 2).sum(axis=1) + width**2 / 12
    found = {"mean": scale.invert(mean), "std": np.sqrt(variance) / scale.slope}
    for name, level in QUANTILES.items():
        at = (after < level).sum(axis=1)
        found[name] = scale.invert((at + (level - before[states, at]) / probabilities[states, at]) * width)

    exact = scaled(scale, observed)
    y = np.clip(np.nan_to_num(exact), 0, 10)
    at, distance = encode(y, digits), np.abs(centres - y[:, None])
    # CRPS = E|X − y| − ∫F(1 − F), and past the end of the scale it grows as y does.
    distance = np.where(distance < width / 2, (distance**2 + width**2 / 4) / width, distance)
    spread = width * ((before + after) / 2 - (before**2 + before * after + after**2) / 3).sum(axis=1)
    beyond = np.where(exact == y, 0, np.abs(observed - scale.invert(y)))
    density = np.maximum(probabilities[states, at], SMALLEST) / width
    scores = {
        "nll": np.where((exact >= 0) & (exact < 10), -np.log(density) - np.log(scale.slope), np.nan),
        "crps": ((probabilities * distance).sum(axis=1) - spread) / scale.slope + beyond,
        "pit": np.clip(before[states, at] + probabilities[states, at] * (y / width - at), 0, 1),
    }
    return found | {name: np.where(np.isnan(observed), np.nan, score) for name, score in scores.items()}
