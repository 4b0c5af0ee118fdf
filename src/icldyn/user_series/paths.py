"""Drawing paths from the end of a series, on a scale that has room for them and within the limits that it has kept."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import ndimage

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.serialisation import Scale, decode, encode
from icldyn.user_series.scores import signs_kept
from icldyn.user_series.stretches import Stretch, any_column, columns_of, filled, scale_of, scaled

LONGEST_HOLD = 2  # missing values in a row that the last known one stands in for
FEWEST_MOVES = 10  # one way and none back, that show a running total or a stock that only drains
# The longest step of a path on the scaled axis is twice the longest so far, within these. A model that goes on from 98
# writes 103, which would be read as 10; and from 11 it writes 8, which would be read as the start of 80.
REACH = (3.0, 7.5)
NEAR_END = 2.0
ENDS, TAIL = (1.2, 9.0), 0.05  # if this share of the paths passes one of these at some step, the scale is widened
WIDENINGS = (0.5, 1.0, 2.0)  # in turn, as shares of the scale's range

# From the paths' last codes, the lowest and highest that each may take next.
Bounds = Callable[[Ints], tuple[Ints, Ints]]


def history(values: Floats) -> Floats:
    """What the paths go on from. A long gap is left out, since a flat stretch in its place would be continued.

    A gap in some columns only is held, however long: leaving it out would lose the other columns' values.
    """
    long_gaps = ndimage.binary_opening(~any_column(~np.isnan(values)), np.ones(LONGEST_HOLD + 1))
    known = filled(values)[~long_gaps]
    return known[~any_column(np.isnan(known))]


def limits(past: Floats) -> tuple[float, float]:
    """The least and the most that is forecast: zero for a series of one sign; its last value if it moves one way."""
    (low, high), steps = (float(ends[-1]) for ends in signs_kept(np.r_[past, np.nan])), np.diff(past)
    if np.count_nonzero(steps) < FEWEST_MOVES:
        return low, high
    return past[-1] if steps.min() >= 0 else low, past[-1] if steps.max() <= 0 else high


def draw_paths(
    past: Floats, context: int, steps: int, digits: int, sample: Callable[[Ints, Bounds], Ints]
) -> tuple[Stretch, Ints]:
    """The prompt's stretch of ``past``, and the paths' codes on its scale: (paths, steps), or (paths, steps, columns).

    The first scale has room for so many more steps like the latest ones.
    """
    known, (low, high) = (
        past[-context:],
        np.reshape(np.transpose([*map(limits, columns_of(past))]), (2, *past.shape[1:])),
    )
    back = min(steps, len(known) - 1)
    heading = known[-1] + (known[-1] - known[-1 - back]) * steps / max(back, 1)
    scale = scale_of(known, np.clip(heading, low, high))
    for widening in (*WIDENINGS, 0):
        stretch = Stretch(len(past) - len(known), len(past), len(past), scale)
        ends = scaled(scale, np.array([low, high]))
        reach = _reaches(scaled(scale, known))[-1]
        paths = sample(stretch.codes(past, digits), partial(_bounds, ends, reach, digits))
        tails = np.quantile(decode(paths, digits), [TAIL, 1 - TAIL], axis=0)
        below = (tails.min(axis=(0, 1)) < ENDS[0]) & (ends[0] < ENDS[0])
        above = (tails.max(axis=(0, 1)) > ENDS[1]) & (ends[1] > ENDS[1])
        if not (below | above).any():
            break
        room = widening * (scale.largest - scale.smallest)
        scale = Scale.between(
            np.where(below, np.maximum(scale.smallest - room, low), scale.smallest),
            np.where(above, np.minimum(scale.largest + room, high), scale.largest),
        )
    return stretch, paths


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
