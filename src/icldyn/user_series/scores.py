"""Summaries and proper scores of predictions that are flat within each bin, in the series' own units."""

import numpy as np

from icldyn.arrays import Bools, Floats, Ints
from icldyn.dynamics.losses import SMALLEST, crps_in_bins
from icldyn.dynamics.serialisation import Scale, cell_width, encode, grid_edges
from icldyn.user_series.stretches import scaled

QUANTILES = {"q05": 0.05, "q25": 0.25, "q50": 0.5, "q75": 0.75, "q95": 0.95}
FEWEST_REPEATS = 3
NONE = np.empty(0)


def signs_kept(values: Floats) -> tuple[Floats, Floats]:
    """Give the least and the most that is predicted of each state, from the values before it.

    Zero is a limit only if it has not been crossed, and the values are counts or have rested on it. A temperature that
    has merely stayed above zero may fall below it.
    """

    def before(marks: Bools) -> Ints:
        return np.r_[0, np.cumsum(marks)[:-1]]

    negative, positive = before(values < 0) > 0, before(values > 0) > 0
    whole = before(values % 1 > 0) == 0
    rested = before(values == 0) >= FEWEST_REPEATS
    return np.where(~negative & (whole | rested), 0, -np.inf), np.where(negative & ~positive & rested, 0, np.inf)


def assess(
    probabilities: Floats,
    digits: int,
    scale: Scale,
    observed: Floats,
    earlier: Floats = NONE,
    limits: tuple[Floats | float, Floats | float] = (-np.inf, np.inf),
    quantiles: dict[str, float] = QUANTILES,
) -> dict[str, Floats]:
    """``probabilities`` is (states, 10**digits). A missing state has no scores, and one off the scale has no NLL.

    ``earlier`` are the values before the first state. A quantile in a bin that one value keeps filling is that value.
    Probability past one of the ``limits`` counts as lying on it. That leaves the density between them as it is, and
    NLL and PIT take no account of it.
    """
    width, states = cell_width(digits), np.arange(len(observed))
    after = probabilities.cumsum(axis=1)  # the CDF at each bin's right edge
    before, lefts = after - probabilities, grid_edges(digits)[:-1]
    # Each bin's part between the limits.
    low, high = (np.clip(scaled(scale, np.broadcast_to(end, observed.shape)), 0, 10)[:, None] for end in limits)
    left = np.clip(lefts, low, high)
    kept = np.clip(lefts + width, low, high) - left
    mass, below = probabilities * kept / width, before + probabilities * np.clip((left - lefts) / width, 0, 1)
    # Each bin's probability lies at the lower limit, evenly over that part, and at the upper limit.
    parts = [(below - before, low, 0.0), (mass, left + kept / 2, kept), (after - below - mass, high, 0.0)]
    mean = np.sum([share * centre for share, centre, _ in parts], axis=(0, 2))
    variance = sum(
        (share * ((centre - mean[:, None]) ** 2 + span**2 / 12)).sum(axis=1) for share, centre, span in parts
    )
    found = {"mean": np.clip(scale.invert(mean), *limits), "std": np.sqrt(np.maximum(variance, 0)) / scale.slope}
    atoms = _atoms(earlier, observed, scale, digits)
    for name, level in quantiles.items():
        at = (after < level).sum(axis=1)
        flat = scale.invert((at + (level - before[states, at]) / probabilities[states, at]) * width)
        found[name] = np.clip(np.where(np.isnan(atoms[states, at]), flat, atoms[states, at]), *limits)

    exact = scaled(scale, observed)
    y = np.clip(np.nan_to_num(exact), 0, 10)
    at, nearest = encode(y, digits), np.clip(y[:, None], low, high)
    # Past the last place with any probability, CRPS grows as the value does.
    beyond = np.where(exact == nearest[:, 0], 0, np.abs(observed - scale.invert(nearest[:, 0])))
    density = np.maximum(probabilities[states, at], SMALLEST) / width
    within = np.where(atoms[states, at] == observed, 0.5, y / width - at)
    scores = {
        "nll": np.where((exact >= 0) & (exact < 10), -np.log(density) - np.log(scale.slope), np.nan),
        "crps": crps_in_bins(below, mass, left, np.maximum(kept, 1e-30), nearest).sum(axis=1) / scale.slope + beyond,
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
