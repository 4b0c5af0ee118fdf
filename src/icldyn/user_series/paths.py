"""Drawing paths from the end of a series, on a scale that has room for them and within the limits that it has kept."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.serialisation import Scale, decode, encode
from icldyn.user_series.scores import signs_kept
from icldyn.user_series.stretches import Stretch, columns_of, scale_of, scaled

FEWEST_MOVES = 20  # one way and none back, that show a running total or a stock that only drains
# The longest step of a path on the scaled axis is twice the longest so far, within these. A model that goes on from 98
# writes 103, which would be read as 10; and from 11 it writes 8, which would be read as the start of 80.
REACH = (3.0, 7.5)
NEAR_END = 2.0
ENDS, TAIL = (1.2, 9.0), 0.05  # if this share of the paths passes one of these at some step, the scale is widened
WIDENINGS = (0.5, 1.0, 2.0)  # in turn, as shares of the scale's range

# From the paths' last codes, the lowest and highest that each may take next.
Bounds = Callable[[Ints], tuple[Ints, Ints]]
Drawn = TypeVar("Drawn")


def limits(past: Floats) -> tuple[float, float]:
    """Give the least and the most that is forecast.

    They keep the sign of the values where ``signs_kept`` does. Where it keeps the sign of the steps, as in a running
    total of counts, the last value is a limit.
    """
    low, high = _next_limits(past)
    steps = np.diff(past)
    if np.count_nonzero(steps) < FEWEST_MOVES:
        return low, high
    least_step, most_step = _next_limits(steps)
    return max(low, past[-1] + least_step), min(high, past[-1] + most_step)


def _next_limits(values: Floats) -> tuple[float, float]:
    low, high = signs_kept(np.r_[values, np.nan])
    return float(low[-1]), float(high[-1])


def _column_limits(past: Floats) -> Floats:
    """(2,) or (2, columns)."""
    return np.transpose([limits(column) for column in columns_of(past)]).reshape(2, *past.shape[1:])


def draw_paths(
    past: Floats, context: int, steps: int, digits: int, sample: Callable[[Ints, Bounds], Ints]
) -> tuple[Stretch, Ints]:
    """Draw a language model's paths.

    Returns the prompt's stretch of ``past``, and the codes on its scale: (paths, steps), or (paths, steps, columns).
    """

    def draw(stretch: Stretch) -> tuple[Ints, Floats]:
        ends = scaled(stretch.scale, _column_limits(past))
        reach = _reaches(scaled(stretch.scale, past[stretch.start :]))[-1]
        paths = sample(stretch.codes(past, digits), partial(_bounds, ends, reach, digits))
        return paths, np.quantile(decode(paths, digits), [TAIL, 1 - TAIL], axis=0)

    return draw_with_room(past, context, steps, draw)


def draw_with_room(
    past: Floats, context: int, steps: int, draw: Callable[[Stretch], tuple[Drawn, Floats]]
) -> tuple[Stretch, Drawn]:
    """Draw on wider and wider scales, until the paths have room. The first has room for steps like the latest ones.

    ``draw`` also returns each step's two ``TAIL`` quantiles on the scaled axis: (2, steps), or (2, steps, columns).
    """
    known = past[-context:]
    low, high = _column_limits(past)
    back = min(steps, len(known) - 1)
    heading = known[-1] + (known[-1] - known[-1 - back]) * steps / max(back, 1)
    scale = scale_of(known, np.clip(heading, low, high))
    for widening in (*WIDENINGS, 0):
        stretch = Stretch(len(past) - len(known), len(past), len(past), scale)
        drawn, tails = draw(stretch)
        ends = scaled(scale, np.array([low, high]))
        below = (tails.min(axis=(0, 1)) < ENDS[0]) & (ends[0] < ENDS[0])
        above = (tails.max(axis=(0, 1)) > ENDS[1]) & (ends[1] > ENDS[1])
        if not (below | above).any():
            break
        room = widening * (scale.largest - scale.smallest)
        scale = Scale.between(
            np.where(below, np.maximum(scale.smallest - room, low), scale.smallest),
            np.where(above, np.minimum(scale.largest + room, high), scale.largest),
        )
    return stretch, drawn


def unwrapped(probabilities: Floats, codes: Ints, digits: int) -> Floats:
    """A language model's predictions of the last of these codes, with no leap from one end of the axis to the other.

    Near the bottom, what lies out of reach was written with a digit fewer; near the top, with a digit more.
    """
    places, symbols, states = decode(codes[:-1], digits), np.arange(10**digits), len(probabilities)
    last, reach = places[-states:, None], _reaches(places)[-states:, None]
    short = probabilities * ((last < NEAR_END) & (decode(symbols, digits) > last + reach))
    long = probabilities * ((last > 10 - NEAR_END) & (decode(symbols, digits) < last - reach))
    found = probabilities - short - long
    found[:, : len(symbols) // 10] += short.reshape(states, -1, 10).sum(axis=2)
    found[:, -1] += long.sum(axis=1)
    return found


def _reaches(places: Floats) -> Floats:
    """The longest step that may follow each."""
    return np.clip(2 * np.maximum.accumulate(np.abs(np.diff(places, axis=0, prepend=places[:1]))), *REACH)


def _bounds(ends: Floats, reach: Floats, digits: int, last: Ints) -> tuple[Ints, Ints]:
    low, high = (encode(np.clip(decode(last, digits) + step, *ends), digits) for step in (-reach, reach))
    return low, high
