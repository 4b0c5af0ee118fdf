"""Decide what can be forecast in spite of missing values.

A prompt holds the last known value in a missing one's place. Over a long gap that makes a flat line, which every
predictor would continue with confidence. Values are (states,) or (states, columns), with NaN where one is missing.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from icldyn.arrays import Bools, Floats
from icldyn.errors import InputError
from icldyn.user_series.stretches import any_column, columns_of, filled

LONGEST_HOLD = 2  # missing values in a row that the last known value may stand in for. More are a long gap
LEAP = 2  # a change across a gap that is over this many times the longest step cannot pass for one step
FEWEST_ROWS = 6  # that paths can go on from


def after_long_gap(values: Floats) -> Bools:
    """Mark the states whose last known value is too far back to predict them from."""
    states = np.indices(values.shape)[0]
    latest_known = np.maximum.accumulate(np.where(np.isnan(values), -1, states))
    missing_in_a_row = states - latest_known
    marks = np.zeros(values.shape, bool)
    marks[1:] = missing_in_a_row[:-1] > LONGEST_HOLD
    return marks


def history(values: Floats) -> Floats:
    """Select the rows that paths go on from, with their short gaps filled.

    A long gap in any column is left out. If the series leapt across a gap, everything before that gap is left out too.
    """
    # A morphological opening keeps only the runs of missing rows that are longer than LONGEST_HOLD.
    in_long_gap = ndimage.binary_opening(any_column(np.isnan(values)), np.ones(LONGEST_HOLD + 1))
    held = filled(values)
    before_first_value = any_column(np.isnan(held))
    rows = np.flatnonzero(~in_long_gap & ~before_first_value)

    changes = np.abs(np.diff(held[rows], axis=0))
    longest_step = changes[np.diff(rows) == 1].max(axis=0, initial=0)
    leaps = np.flatnonzero(any_column(changes > LEAP * longest_step))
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
    """Stop if paths from the end would rest on stand-ins for missing values, and not on data."""
    for name, column in zip(names, columns_of(values), strict=True):
        missing_at_end = int(np.argmin(np.isnan(column[::-1])))
        if missing_at_end:
            raise InputError(
                f"{name} has no value in the last {missing_at_end} of the rows, so --ahead cannot go on from them; "
                "forecast that --column by itself, or delete those rows"
            )
    is_complete = ~any_column(np.isnan(values))
    rows = len(history(values))
    if rows < min(FEWEST_ROWS, is_complete.sum()):
        raise InputError(f"--ahead needs {FEWEST_ROWS} rows after the last long gap, and it has {rows}; leave it out")
    measured_steps = np.sum(is_complete[1:] & is_complete[:-1])
    if 2 * measured_steps < rows - 1:
        raise InputError(
            "most of its steps begin or end at a missing value, so --ahead cannot tell how far a step goes; "
            "delete the rows with missing values"
        )
