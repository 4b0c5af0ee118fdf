"""What missing values allow to be forecast. Values are (states,) or (states, columns), with NaN where one is missing.

A prompt holds the last known value in a missing one's place. Over a long gap that is a flat stretch, which every
predictor would continue with confidence.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from icldyn.arrays import Bools, Floats
from icldyn.errors import InputError
from icldyn.user_series.stretches import any_column, columns_of, filled

LONGEST_HOLD = 2  # missing values in a row that the last known one stands in for
LEAP = 2  # times the longest step: a larger change across a gap cannot pass for one step
FEWEST_ROWS = 6  # that paths go on from


def after_long_gap(values: Floats) -> Bools:
    """Mark the states whose last known value is too far back to predict them from."""
    states = np.indices(values.shape)[0]
    latest_known = np.maximum.accumulate(np.where(np.isnan(values), -1, states))
    marks = np.zeros(values.shape, bool)
    marks[1:] = (states - latest_known)[:-1] > LONGEST_HOLD
    return marks


def history(values: Floats) -> Floats:
    """Select the rows that paths go on from.

    A long gap in any column is left out. If the series leapt across one, so is everything before it.
    """
    long_gaps = ndimage.binary_opening(any_column(np.isnan(values)), np.ones(LONGEST_HOLD + 1))
    held = filled(values)
    rows = np.flatnonzero(~long_gaps & ~any_column(np.isnan(held)))
    steps = np.abs(np.diff(held[rows], axis=0))
    longest = steps[np.diff(rows) == 1].max(axis=0, initial=0)
    leaps = np.flatnonzero(any_column(steps > LEAP * longest))
    first = leaps[-1] + 1 if len(leaps) else 0
    return held[rows[first:]]


def require_scorable(values: Floats, window: int, names: Sequence[str]) -> None:
    """Stop if a column has no value that can be predicted and scored."""
    for name, column in zip(names, columns_of(values), strict=True):
        scorable = ~np.isnan(column) & ~after_long_gap(column)
        if not scorable[window:].any():
            raise InputError(
                f"past the leading window, each value of {name} follows more than {LONGEST_HOLD} missing ones, so "
                "none can be predicted; delete the rows where it is missing, or name another --column"
            )


def require_recent_values(values: Floats, names: Sequence[str]) -> None:
    """Stop if paths from the end would take held values for data."""
    for name, column in zip(names, columns_of(values), strict=True):
        if blanks := int(np.argmin(np.isnan(column[::-1]))):
            raise InputError(
                f"{name} has no value in the last {blanks} of the rows, so --ahead cannot go on from them; "
                "forecast that --column by itself, or delete those rows"
            )
    complete, rows = ~any_column(np.isnan(values)), len(history(values))
    if rows < min(FEWEST_ROWS, complete.sum()):
        raise InputError(f"--ahead needs {FEWEST_ROWS} rows after the last long gap, and it has {rows}; leave it out")
    if 2 * np.sum(complete[1:] & complete[:-1]) < rows - 1:
        raise InputError(
            "most of its steps begin or end at a missing value, so --ahead cannot tell how far a step goes; "
            "delete the rows with missing values"
        )
