"""Cut a series into prompts, so that no prediction depends on a later value.

A *stretch* is a span of states that are predicted from one prompt, on one scale. That scale is set by the range of the
states before the span. A stretch ends in one of two ways:

- The model's context is full. The next prompt keeps the later half of the states.
- A value lies near an end of the scaled axis, or the series is heading there. The next prompt is scaled anew.

Values are (states,) or (states, columns). Each column has its own scale, and all columns have the same stretches.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from icldyn.arrays import Bools, Floats, Ints
from icldyn.dynamics.serialisation import Scale, encode
from icldyn.errors import InputError

LONGEST_WINDOW = 200  # states in the leading window, unless the user asks for more
ROOMY = (0.5, 9.5)  # on the scaled axis: a value in this interval leaves room for the next one
FASTEST_GROWTH = 4  # the largest ratio of one step to the step before, that a scale makes room for
FLAT_SPREAD = 1e-3  # a constant context is scaled as if it strayed this far: relatively, or absolutely if it is 0


@dataclass(frozen=True)
class Stretch:
    """One prompt and its scale. The prompt holds the states ``start:stop``, and ``first:stop`` are predicted.

    In a prompt for paths past the end of the series, ``first`` equals ``stop``.
    """

    start: int
    first: int
    stop: int
    scale: Scale

    def codes(self, values: Floats, digits: int) -> Ints:
        """Encode the prompt's states. ``values`` is the whole series."""
        return encode(scaled(self.scale, filled(values)[self.start : self.stop]), digits)


def scaled(scale: Scale, values: Floats) -> Floats:
    """Put values on the scaled axis. A wild value on a fine scale becomes infinite, without a warning."""
    with np.errstate(over="ignore"):
        return scale.apply(values)


def filled(values: Floats) -> Floats:
    """Put the last known value in place of each missing one, which keeps the states evenly spaced."""
    states = np.indices(values.shape)[0]
    latest_known = np.maximum.accumulate(np.where(np.isnan(values), 0, states))
    return np.take_along_axis(values, latest_known, axis=0)


def any_column(marks: Bools) -> Bools:
    """Mark the states at which any column is marked: (states,)."""
    return np.asarray(marks if marks.ndim == 1 else marks.any(axis=1))


def columns_of(values: Floats) -> Floats:
    """View values as (columns, states), even if there is only one column."""
    return values.reshape(len(values), -1).T


def leading_window(values: Floats, asked: int | None, names: Sequence[str] = ()) -> int:
    """Choose how many states set the first scale, and so are not predicted.

    Unless a number is ``asked`` for, it is a third of the series. That is cut to end ``LONGEST_WINDOW`` states after
    the last column starts. ``names`` are needed if there are several columns.
    """
    known_by_column = [np.flatnonzero(~np.isnan(column)) for column in columns_of(values)]
    if not all(map(len, known_by_column)):
        raise InputError("all its values are missing")
    latest_start = max(int(known[0]) for known in known_by_column)
    window = asked if asked else min(len(values) // 3, latest_start + LONGEST_WINDOW)

    has_several_columns = len(known_by_column) > 1
    for index, known in enumerate(known_by_column):
        subject = names[index] if has_several_columns else "it"
        possessive = f"{subject}'s" if has_several_columns else "its"
        if window <= known[0]:
            raise InputError(
                f"{possessive} first {known[0]} values are missing, which leaves none in the leading window of "
                f"{window}; give a longer --window, or leave those rows out with --last"
            )
        if window > known[-1]:
            raise InputError(
                f"{subject} has no value after the leading window of {window}, so there is nothing to score"
            )
    return window


def cut(values: Floats, window: int, context: int) -> list[Stretch]:
    """Cut a series into stretches that predict each state after the leading ``window`` once.

    ``context`` is the most states in a prompt. The first prompt starts once every column has had a value.
    """
    values = filled(values)
    start = int(np.argmin(any_column(np.isnan(values))))
    first = window
    stretches = []
    while first < len(values):
        if first - start >= context:
            start = first - context // 2
        latest_stop = min(start + context, len(values))
        # Where the series is heading: at the state before the stretch, and then at each state of the stretch.
        projections = _project_next_values(values[start:latest_stop])[first - start - 1 :]
        scale = scale_of(values[start:first], projections[0])
        is_cramped = _is_cramped(scale, values[first:latest_stop]) | _is_cramped(scale, projections[1:])
        cramped = np.flatnonzero(any_column(is_cramped))
        stop = first + int(cramped[0]) + 1 if len(cramped) else latest_stop
        stretches.append(Stretch(start, first, stop, scale))
        first = stop
    return stretches


def _project_next_values(values: Floats) -> Floats:
    """Project the value that follows each state, so that a scale can leave room for it.

    After three steps the same way that end at a new extreme, the projection takes one more step: 1, 2, 4, 8 is heading
    for 16. Otherwise it is the state's own value. Room matters, because a model that goes on past the top of the axis
    writes 100, and that is read as 10: the bottom.
    """
    steps = np.diff(values, axis=0, prepend=np.full((3, *values.shape[1:]), np.nan))
    third_last, second_last, last = steps[:-2], steps[1:-1], steps[2:]
    is_new_extreme = values == np.where(last > 0, np.maximum.accumulate(values), np.minimum.accumulate(values))
    same_way = (np.sign(third_last) == np.sign(last)) & (np.sign(second_last) == np.sign(last)) & (last != 0)
    with np.errstate(all="ignore"):
        growth = np.minimum(last / second_last, second_last / third_last).clip(1, FASTEST_GROWTH)
        return np.where(is_new_extreme & same_way, values + growth * last, values)


def _is_cramped(scale: Scale, values: Floats) -> Bools:
    """Mark the values that lie too near an end of the scaled axis, or beyond it."""
    return (scaled(scale, values) < ROOMY[0]) | (scaled(scale, values) > ROOMY[1])


def scale_of(context: Floats, projection: Floats | float) -> Scale:
    """Scale each column by the range of its context, widened if the value that it is heading for would be cramped.

    Here ``context`` holds the values that set the scale, and ``projection`` is where each column is heading.
    """
    scales = map(_column_scale, columns_of(context), np.ravel(projection))
    smallest, largest = np.squeeze([(scale.smallest, scale.largest) for scale in scales]).T
    return Scale.between(smallest, largest)


def _column_scale(context: Floats, projection: float) -> Scale:
    # A range or a value as tiny as these bounds counts as zero, since dividing by the range would overflow.
    if np.ptp(context) > 1e-300:
        is_cramped = _is_cramped(Scale.of(context), np.array(projection))
        return Scale.of(np.r_[context, projection] if is_cramped else context)
    value = float(context[0])
    spread = FLAT_SPREAD * (abs(value) if abs(value) > 1e-290 else 1)
    return Scale(value - spread, value + spread)
