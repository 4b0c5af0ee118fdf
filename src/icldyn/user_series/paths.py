"""Draw sample paths past the end of a series, on a scale that has room for them and within the series' limits.

A model *wraps round* if it runs off an end of the scaled axis. Going on from 98 it writes 103, which is read as 10.
Going on from 11 it writes 8, which is read as the start of 80. So the length of a step is limited to its *reach*.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.serialisation import Scale, decode, encode
from icldyn.user_series.scores import limits_at_zero
from icldyn.user_series.stretches import Stretch, columns_of, scale_of, scaled

FEWEST_MOVES = 20  # all one way, that show a running total or a stock that only drains
TAIL = 0.05  # if this share of the paths leaves ROOM_FOR_PATHS at one end and at one step, the scale is widened
WIDENINGS = (0.5, 1.0, 2.0)  # tried in turn, as shares of the scale's range

# These are on the scaled axis, which runs from 0 to 10.
REACH_LIMITS = (3.0, 7.5)  # the reach is twice the longest step so far, kept within these
NEAR_END = 2.0  # from within this distance of an end, a model may wrap round
ROOM_FOR_PATHS = (1.2, 9.0)

# A function from the paths' last codes to the lowest and the highest code that each path may take next.
Bounds = Callable[[Ints], tuple[Ints, Ints]]
Drawn = TypeVar("Drawn")


def limits(past: Floats) -> tuple[float, float]:
    """Return the lowest and the highest value that may be forecast for one column. Either may be infinite.

    Zero is a limit if ``limits_at_zero`` finds that the values keep their sign. The last value is a limit if it finds
    that the steps keep theirs: a running total of counts cannot fall.
    """
    low, high = _limits_of_next(past)
    steps = np.diff(past)
    if np.count_nonzero(steps) < FEWEST_MOVES:
        return low, high
    lowest_step, highest_step = _limits_of_next(steps)
    return max(low, past[-1] + lowest_step), min(high, past[-1] + highest_step)


def _limits_of_next(values: Floats) -> tuple[float, float]:
    """Apply ``limits_at_zero`` to the unknown value that follows these."""
    low, high = limits_at_zero(np.r_[values, np.nan])
    return float(low[-1]), float(high[-1])


def _column_limits(past: Floats) -> Floats:
    """Return each column's lower and upper limit: (2,) or (2, columns)."""
    return np.transpose([limits(column) for column in columns_of(past)]).reshape(2, *past.shape[1:])


def draw_paths(
    past: Floats, context: int, steps: int, digits: int, sample: Callable[[Ints, Bounds], Ints]
) -> tuple[Stretch, Ints]:
    """Draw a language model's paths. ``sample`` draws them from a prompt's codes, within the bounds that it is given.

    Returns the prompt's stretch of ``past``, and the codes on its scale: (paths, steps), or (paths, steps, columns).
    """

    def draw(stretch: Stretch) -> tuple[Ints, Floats]:
        scaled_limits = scaled(stretch.scale, _column_limits(past))
        reach = _reaches(scaled(stretch.scale, past[stretch.start :]))[-1]
        paths = sample(stretch.codes(past, digits), partial(_bounds, scaled_limits, reach, digits))
        return paths, np.quantile(decode(paths, digits), [TAIL, 1 - TAIL], axis=0)

    return draw_with_room(past, context, steps, draw)


def draw_with_room(
    past: Floats, context: int, steps: int, draw: Callable[[Stretch], tuple[Drawn, Floats]]
) -> tuple[Stretch, Drawn]:
    """Draw on wider and wider scales, until the paths have room. The first scale has room for the latest trend.

    ``draw`` also returns each step's two ``TAIL`` quantiles on the scaled axis: (2, steps), or (2, steps, columns).
    """
    prompt = past[-context:]
    low, high = _column_limits(past)
    lookback = min(steps, len(prompt) - 1)
    end_of_trend = prompt[-1] + (prompt[-1] - prompt[-1 - lookback]) * steps / max(lookback, 1)
    scale = scale_of(prompt, np.clip(end_of_trend, low, high))

    bottom, top = ROOM_FOR_PATHS
    for widening in (*WIDENINGS, 0):  # the last draw is kept, whether or not it has room
        stretch = Stretch(len(past) - len(prompt), len(past), len(past), scale)
        drawn, tails = draw(stretch)
        # No room is needed beyond a limit, since the paths stop there.
        scaled_low, scaled_high = scaled(scale, np.array([low, high]))
        needs_room_below = (tails.min(axis=(0, 1)) < bottom) & (scaled_low < bottom)
        needs_room_above = (tails.max(axis=(0, 1)) > top) & (scaled_high > top)
        if not (needs_room_below | needs_room_above).any():
            break
        room = widening * (scale.largest - scale.smallest)
        scale = Scale.between(
            np.where(needs_room_below, np.maximum(scale.smallest - room, low), scale.smallest),
            np.where(needs_room_above, np.minimum(scale.largest + room, high), scale.largest),
        )
    return stretch, drawn


def unwrapped(probabilities: Floats, codes: Ints, digits: int) -> Floats:
    """Move the probability with which a language model wrapped round back to the end of the axis that it meant.

    ``probabilities`` is (states, 10**digits), and predicts the last so many of the ``codes``. Near the bottom, a code
    out of reach was written with a digit too few, so 83 counts as 08. Near the top, a code out of reach was written
    with a digit too many, so 10 counts as 99.
    """
    states = len(probabilities)
    positions = decode(codes[:-1], digits)
    previous = positions[-states:, None]
    reach = _reaches(positions)[-states:, None]
    bins = decode(np.arange(10**digits), digits)
    wraps_upwards = (previous < NEAR_END) & (bins > previous + reach)
    wraps_downwards = (previous > 10 - NEAR_END) & (bins < previous - reach)
    off_the_bottom = np.where(wraps_upwards, probabilities, 0)
    off_the_top = np.where(wraps_downwards, probabilities, 0)

    meant = probabilities - off_the_bottom - off_the_top
    meant[:, : len(bins) // 10] += off_the_bottom.reshape(states, -1, 10).sum(axis=2)
    meant[:, -1] += off_the_top.sum(axis=1)
    return meant


def _reaches(positions: Floats) -> Floats:
    """Return the longest step that may follow each of these positions on the scaled axis."""
    steps = np.abs(np.diff(positions, axis=0, prepend=positions[:1]))
    return np.clip(2 * np.maximum.accumulate(steps), *REACH_LIMITS)


def _bounds(scaled_limits: Floats, reach: Floats, digits: int, last_codes: Ints) -> tuple[Ints, Ints]:
    """Return the lowest and the highest code that each path may take next: within reach, and within the limits."""
    positions = decode(last_codes, digits)
    lowest = np.clip(positions - reach, *scaled_limits)
    highest = np.clip(positions + reach, *scaled_limits)
    return encode(lowest, digits), encode(highest, digits)
