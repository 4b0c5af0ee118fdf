"""Cutting a series into prompts so that no prediction depends on a later value.

Each stretch of states is scaled by the range of the context before it. It ends where the model's context is full, and
the next keeps the later half; or after a value near the end of the scale, or heading past it, and the next is
scaled anew. Values are (states,) or (states, columns). Each column has its own scale, and all have the same stretches.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from icldyn.arrays import Bools, Floats, Ints
from icldyn.dynamics.serialisation import Scale, encode
from icldyn.errors import InputError

LONGEST_WINDOW = 200  # by default
ROOMY = (0.5, 9.5)  # on the scaled axis: a value in here leaves room for the next one
FASTEST_GROWTH = 4  # of one step over the one before, that is made room for
FLAT_REACH = 1e-3  # a constant context is scaled as if it strayed this far: relatively, or absolutely at 0


@dataclass(frozen=True)
class Stretch:
    """The prompt holds states ``start`` to ``stop``, and those from ``first`` on are predicted."""

    start: int
    first: int
    stop: int
    scale: Scale

    def codes(self, values: Floats, digits: int) -> Ints:
        return encode(scaled(self.scale, filled(values)[self.start : self.stop]), digits)


def scaled(scale: Scale, values: Floats) -> Floats:
    with np.errstate(over="ignore"):  # a wild value on a fine scale
        return scale.apply(values)


def filled(values: Floats) -> Floats:
    """With the last known value in place of each missing one, which keeps the states evenly spaced."""
    latest = np.maximum.accumulate(np.where(np.isnan(values), 0, np.indices(values.shape)[0]))
    return np.take_along_axis(values, latest, axis=0)


def any_column(marks: Bools) -> Bools:
    return np.asarray(marks if marks.ndim == 1 else marks.any(axis=1))


def columns_of(values: Floats) -> Floats:
    """(columns, states)."""
    return values.reshape(len(values), -1).T


def side_by_side(scales: list[Scale]) -> Scale:
    return Scale.between(*np.squeeze([(scale.smallest, scale.largest) for scale in scales]).T)


def leading_window(values: Floats, asked: int | None, names: Sequence[str] = ()) -> int:
    """How many states set the first scale, and are not predicted. Several columns have ``names``."""
    known = [np.flatnonzero(~np.isnan(column)) for column in columns_of(values)]
    if not all(map(len, known)):
        raise InputError("all its values are missing")
    window = asked or min(len(values) // 3, max(int(states[0]) for states in known) + LONGEST_WINDOW)
    for index, states in enumerate(known):
        it, its = (names[index], f"{names[index]}'s") if len(known) > 1 else ("it", "its")
        if window <= states[0]:
            raise InputError(
                f"{its} first {states[0]} values are missing, which leaves none in the leading window of {window}; "
                "give a longer --window, or leave those rows out with --last"
            )
        if window > states[-1]:
            raise InputError(f"{it} has no value after the leading window of {window}, so there is nothing to score")
    return window


def cut(values: Floats, window: int, context: int) -> list[Stretch]:
    """``context`` is the most states in a prompt."""
    values, stretches = filled(values), []
    start, first = int(np.argmin(any_column(np.isnan(values)))), window
    while first < len(values):
        if first - start >= context:
            start = first - context // 2
        limit = min(start + context, len(values))
        headings = _headings(values[start:limit])[first - start - 1 :]
        scale = scale_of(values[start:first], headings[0])
        cramped = np.flatnonzero(any_column(_is_cramped(scale, values[first:limit]) | _is_cramped(scale, headings[1:])))
        stretches.append(Stretch(start, first, first + int(cramped[0]) + 1 if len(cramped) else limit, scale))
        first = stretches[-1].stop
    return stretches


def _headings(values: Floats) -> Floats:
    """Where the state after each is bound, if three steps in a row led to a record; and otherwise the state itself.

    A model that goes on past the top of the axis writes 100, which is read as 10: the bottom.
    """
    steps = np.diff(values, axis=0, prepend=np.full((3, *values.shape[1:]), np.nan))
    earlier, before, last = steps[:-2], steps[1:-1], steps[2:]
    record = values == np.where(last > 0, np.maximum.accumulate(values), np.minimum.accumulate(values))
    running = record & (np.sign(earlier) == np.sign(last)) & (np.sign(before) == np.sign(last)) & (last != 0)
    with np.errstate(all="ignore"):
        growth = np.minimum(last / before, before / earlier).clip(1, FASTEST_GROWTH)
        return np.where(running, values + growth * last, values)


def _is_cramped(scale: Scale, values: Floats) -> Bools:
    return (scaled(scale, values) < ROOMY[0]) | (scaled(scale, values) > ROOMY[1])


def scale_of(context: Floats, heading: Floats | float) -> Scale:
    """With room for the value that the context is heading for."""
    return side_by_side([*map(_column_scale, columns_of(context), np.ravel(heading))])


def _column_scale(context: Floats, heading: float) -> Scale:
    if np.ptp(context) > 1e-300:
        cramped = _is_cramped(Scale.of(context), np.array(heading))
        return Scale.of(np.r_[context, heading] if cramped else context)
    value = float(context[0])
    reach = FLAT_REACH * (abs(value) if abs(value) > 1e-290 else 1)
    return Scale(value - reach, value + reach)
