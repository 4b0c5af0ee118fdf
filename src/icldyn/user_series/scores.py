"""Summaries and proper scores of predictions that are flat within each bin, in the series' own units."""

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.losses import SMALLEST, crps_in_bins
from icldyn.dynamics.serialisation import Scale, cell_width, decode, encode
from icldyn.user_series.stretches import scaled

QUANTILES = {"q05": 0.05, "q25": 0.25, "q50": 0.5, "q75": 0.75, "q95": 0.95}
FEWEST_REPEATS = 3
NONE = np.empty(0)


def assess(
    probabilities: Floats, digits: int, scale: Scale, observed: Floats, earlier: Floats = NONE
) -> dict[str, Floats]:
    """``probabilities`` is (states, 10**digits). A missing state has no scores, and one off the scale has no NLL.

    ``earlier`` are the values before the first state. A quantile in a bin that one value keeps filling is that value.
    """
    width, centres, states = cell_width(digits), decode(np.arange(10**digits), digits), np.arange(len(observed))
    after = probabilities.cumsum(axis=1)  # the CDF at each bin's right edge
    before, mean = after - probabilities, probabilities @ centres
    variance = (probabilities * (centres - mean[:, None]) ** 2).sum(axis=1) + width**2 / 12
    found = {"mean": scale.invert(mean), "std": np.sqrt(variance) / scale.slope}
    atoms = _atoms(earlier, observed, scale, digits)
    for name, level in QUANTILES.items():
        at = (after < level).sum(axis=1)
        flat = scale.invert((at + (level - before[states, at]) / probabilities[states, at]) * width)
        found[name] = np.where(np.isnan(atoms[states, at]), flat, atoms[states, at])

    exact = scaled(scale, observed)
    y = np.clip(np.nan_to_num(exact), 0, 10)
    at = encode(y, digits)
    beyond = np.where(exact == y, 0, np.abs(observed - scale.invert(y)))  # past the scale's end, CRPS grows as y does
    density = np.maximum(probabilities[states, at], SMALLEST) / width
    within = np.where(atoms[states, at] == observed, 0.5, y / width - at)
    scores = {
        "nll": np.where((exact >= 0) & (exact < 10), -np.log(density) - np.log(scale.slope), np.nan),
        "crps": crps_in_bins(before, probabilities, centres - width / 2, width, y[:, None]).sum(axis=1) / scale.slope
        + beyond,
        "pit": np.clip(before[states, at] + probabilities[states, at] * within, 0, 1),
    }
    return found | {name: np.where(np.isnan(observed), np.nan, score) for name, score in scores.items()}


def _atoms(earlier: Floats, observed: Floats, scale: Scale, digits: int) -> Floats:
    """(states, bins): the value that is most of a bin's values before each state, such as 0 in rainfall, or NaN."""
    values, atoms = np.r_[earlier, observed], np.full((len(observed), 10**digits), np.nan)
    codes, (distinct, counts) = encode(scaled(scale, values), digits), np.unique(values, return_counts=True)
    for value in distinct[(counts >= FEWEST_REPEATS) & ~np.isnan(distinct)]:
        code = codes[(values == value).argmax()]
        repeats, all_in_bin = (
            np.r_[0, marks.cumsum()][len(earlier) : -1]
            for marks in (values == value, (codes == code) & ~np.isnan(values))
        )
        atoms[(repeats >= FEWEST_REPEATS) & (2 * repeats > all_in_bin), code] = value
    return atoms
