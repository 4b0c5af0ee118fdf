"""Summarise and score the predictions of one column, in the column's own units.

A prediction is a histogram on the scaled axis, which runs from 0 to 10. Its density is flat within each bin.
"""

from dataclasses import dataclass

import numpy as np

from icldyn.arrays import Bools, Floats, Ints
from icldyn.dynamics.losses import SMALLEST, crps_in_bins
from icldyn.dynamics.serialisation import Scale, cell_width, encode, grid_edges
from icldyn.user_series.stretches import scaled

QUANTILES = {"q05": 0.05, "q25": 0.25, "q50": 0.5, "q75": 0.75, "q95": 0.95}
FEWEST_REPEATS = 3  # of exactly one value, to show that the series tends to rest on it
NO_VALUES = np.empty(0)

Limits = tuple[Floats | float, Floats | float]  # the lowest and the highest value, of all states or of each


def limits_at_zero(values: Floats) -> tuple[Floats, Floats]:
    """Return each state's lower and upper limit, from the values before it. A limit is 0 or infinite.

    Zero is a limit only if it has not been crossed, and the values have rested on it: they were exactly zero at least
    ``FEWEST_REPEATS`` times. For a lower limit, it is also enough that they are whole numbers, as counts are. A
    temperature that has merely stayed above zero may fall below it.
    """
    has_been_negative = _count_before(values < 0) > 0
    has_been_positive = _count_before(values > 0) > 0
    has_been_whole = _count_before(values % 1 > 0) == 0
    has_rested_on_zero = _count_before(values == 0) >= FEWEST_REPEATS
    stays_above = ~has_been_negative & (has_been_whole | has_rested_on_zero)
    stays_below = has_been_negative & ~has_been_positive & has_rested_on_zero
    return np.where(stays_above, 0, -np.inf), np.where(stays_below, 0, np.inf)


def _count_before(marks: Bools) -> Ints:
    """Count the marks that come before each state."""
    return np.r_[0, np.cumsum(marks)][:-1]


@dataclass(frozen=True)
class _ClippedBins:
    """The part of each bin that lies between the limits. Arrays are (states, bins), on the scaled axis."""

    low: Floats  # (states, 1): the lower limit
    high: Floats  # (states, 1): the upper limit
    left: Floats  # the part's left edge
    width: Floats
    mass: Floats  # the probability in the part
    cdf_at_left: Floats


def assess(
    probabilities: Floats,
    digits: int,
    scale: Scale,
    observed: Floats,
    earlier: Floats = NO_VALUES,
    limits: Limits = (-np.inf, np.inf),
    quantiles: dict[str, float] = QUANTILES,
) -> dict[str, Floats]:
    """Compute each prediction's ``mean``, ``std`` and ``quantiles``, and its scores ``nll``, ``crps`` and ``pit``.

    ``probabilities`` is (states, 10**digits). ``observed`` and each result are (states,). A state whose observed value
    is NaN has no scores, and a state whose value is off the scaled axis has no NLL.

    ``earlier`` are the values before the first state. They show which values keep repeating, as 0 does in rainfall. A
    quantile that falls in the bin of such a value is that value.

    Probability beyond one of the ``limits`` counts as lying on that limit. The density between the limits stays as it
    is, so NLL and PIT take no account of them.
    """
    width = cell_width(digits)
    states = np.arange(len(observed))
    cdf_after = probabilities.cumsum(axis=1)  # at each bin's right edge
    cdf_before = cdf_after - probabilities
    clipped = _clip_bins(probabilities, cdf_before, digits, scale, limits)
    point_masses = _point_masses(earlier, observed, scale, digits)

    mean, variance = _mean_and_variance(clipped, cdf_before, cdf_after)
    summaries = {"mean": np.clip(scale.invert(mean), *limits), "std": np.sqrt(np.maximum(variance, 0)) / scale.slope}
    for name, level in quantiles.items():
        bins = (cdf_after < level).sum(axis=1)
        interpolated = scale.invert((bins + (level - cdf_before[states, bins]) / probabilities[states, bins]) * width)
        point_mass = point_masses[states, bins]
        summaries[name] = np.clip(np.where(np.isnan(point_mass), interpolated, point_mass), *limits)

    position = scaled(scale, observed)
    on_axis = np.clip(np.nan_to_num(position), 0, 10)
    observed_bins = encode(on_axis, digits)
    probability = probabilities[states, observed_bins]
    density = np.maximum(probability, SMALLEST) / width
    # A value that keeps repeating is taken to stand in the middle of its bin's probability.
    share_of_bin = np.where(point_masses[states, observed_bins] == observed, 0.5, on_axis / width - observed_bins)
    scores = {
        "nll": np.where((position >= 0) & (position < 10), -np.log(density) - np.log(scale.slope), np.nan),
        "crps": _crps(clipped, scale, observed, position, on_axis),
        "pit": np.clip(cdf_before[states, observed_bins] + probability * share_of_bin, 0, 1),
    }
    return summaries | {name: np.where(np.isnan(observed), np.nan, score) for name, score in scores.items()}


def _clip_bins(probabilities: Floats, cdf_before: Floats, digits: int, scale: Scale, limits: Limits) -> _ClippedBins:
    """Find the part of each bin that lies between the limits."""
    width = cell_width(digits)
    left_edges = grid_edges(digits)[:-1]
    low, high = (np.clip(scaled(scale, np.broadcast_to(limit, len(probabilities))), 0, 10)[:, None] for limit in limits)
    left = np.clip(left_edges, low, high)
    width_inside = np.clip(left_edges + width, low, high) - left
    mass = probabilities * width_inside / width
    cdf_at_left = cdf_before + probabilities * np.clip((left - left_edges) / width, 0, 1)
    return _ClippedBins(low, high, left, width_inside, mass, cdf_at_left)


def _mean_and_variance(clipped: _ClippedBins, cdf_before: Floats, cdf_after: Floats) -> tuple[Floats, Floats]:
    """Compute each prediction's mean and variance on the scaled axis."""
    # A bin's probability is in three uniform pieces, each with its mass, its centre and its width.
    on_lower_limit = (clipped.cdf_at_left - cdf_before, clipped.low, 0.0)
    between_limits = (clipped.mass, clipped.left + clipped.width / 2, clipped.width)
    on_upper_limit = (cdf_after - clipped.cdf_at_left - clipped.mass, clipped.high, 0.0)
    pieces: list[tuple[Floats, Floats, Floats | float]] = [on_lower_limit, between_limits, on_upper_limit]
    mean = np.sum([mass * centre for mass, centre, _ in pieces], axis=(0, 2))
    variance = np.zeros_like(mean)
    for mass, centre, width in pieces:
        variance += (mass * ((centre - mean[:, None]) ** 2 + width**2 / 12)).sum(axis=1)
    return mean, variance


def _crps(clipped: _ClippedBins, scale: Scale, observed: Floats, position: Floats, on_axis: Floats) -> Floats:
    """Compute the CRPS in the column's units.

    ``position`` is the observed value on the scaled axis, and ``on_axis`` is that position clipped to [0, 10].
    """
    nearest = np.clip(on_axis[:, None], clipped.low, clipped.high)  # to the value, of the places with any probability
    widths = np.maximum(clipped.width, 1e-30)  # a bin beyond a limit has no width, and crps_in_bins divides by it
    at_nearest = crps_in_bins(clipped.cdf_at_left, clipped.mass, clipped.left, widths, nearest).sum(axis=1)
    # Past the last place with any probability, the CRPS grows by as much as the value does.
    beyond = np.where(position == nearest[:, 0], 0, np.abs(observed - scale.invert(nearest[:, 0])))
    return at_nearest / scale.slope + beyond


def _point_masses(earlier: Floats, observed: Floats, scale: Scale, digits: int) -> Floats:
    """Find, for each state and bin, a value that has repeated and makes up most of the bin's values so far.

    Returns (states, bins), with NaN where there is no such value.
    """
    values = np.r_[earlier, observed]
    codes = encode(scaled(scale, values), digits)
    distinct, counts = np.unique(values, return_counts=True)
    point_masses = np.full((len(observed), 10**digits), np.nan)
    for value in distinct[(counts >= FEWEST_REPEATS) & ~np.isnan(distinct)]:
        is_value = values == value
        code = codes[is_value.argmax()]
        repeats = _count_before(is_value)[len(earlier) :]
        all_in_bin = _count_before((codes == code) & ~np.isnan(values))[len(earlier) :]
        point_masses[(repeats >= FEWEST_REPEATS) & (2 * repeats > all_in_bin), code] = value
    return point_masses
