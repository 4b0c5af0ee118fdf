"""Read a series from a file as people save it. What is ambiguous is refused, with the line and what to do about it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.serialisation import check_variable_count
from icldyn.errors import InputError
from icldyn.user_series.cells import Row
from icldyn.user_series.files import ReadOptions
from icldyn.user_series.grid import Grid
from icldyn.user_series.layout import read_grid
from icldyn.user_series.order import OrderedRows, order_rows, spacing_notices
from icldyn.user_series.selection import UNTIMED, Selection, keep_rows_where, select_series, without_spacing_lines
from icldyn.user_series.times import TimeUnit
from icldyn.user_series.values import column_values, is_absent, refuse_far_values
from icldyn.user_series.wide_tables import transpose_if_wide

FEWEST_STATES = 6
MOST_STATES = 20_000


@dataclass(frozen=True)
class Column:
    """A series from one or more columns of a file. Each row is a state, and the oldest comes first."""

    names: list[str]  # of the columns
    values: Floats  # (states,), or (states, columns) if there are several; NaN where missing
    lines: list[int]  # each state's line in the file
    labels: list[str]  # each state's time as written, or else its row's first cell unless that is the value
    notices: list[str]  # what the user should know about how the file was read
    times: Floats  # (states,): seconds by the file's own clock, or plain numbers; NaN where unknown
    time_unit: TimeUnit

    @property
    def name(self) -> str:
        return " and ".join(self.names)


def read_column(path: Path, column: str | list[str] | None = None, **options: Any) -> Column:
    """Read a series from a file.

    A column is given by its name, or by its position from 1. It may be left out if only one column can be meant.
    ``options`` are the fields of ``ReadOptions``.
    """
    if isinstance(column, str):
        column = [column]
    try:
        return _read(path, column if column else [], ReadOptions(**options))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _read(path: Path, wanted: list[str], options: ReadOptions) -> Column:
    check_variable_count(len(wanted))
    notices: list[str] = []
    grid = _read_table(path, wanted, options)
    selection = select_series(grid, [grid.find(name) for name in wanted], options, notices)
    columns = selection.value_columns

    ordered = _oldest_first(grid, selection, options, notices)
    stop = _end_of_values(ordered.rows, columns, options, notices)
    start = max(stop - options.last, 0) if options.last else 0
    ordered = ordered.between(start, stop)
    rows = ordered.rows
    if len(rows) < FEWEST_STATES:
        raise InputError(f"a series needs at least {FEWEST_STATES} rows, one value to a row, and it has {len(rows)}")
    if len(rows) > MOST_STATES:
        raise _too_long(len(rows))

    values = np.column_stack([column_values(grid, rows, column, options, notices) for column in columns])
    for column, numbers in zip(columns, values.T, strict=True):
        refuse_far_values(grid, rows, column, numbers, options, untimed=np.isnan(ordered.instants))
    labels = _labels(rows, selection)
    return Column(
        names=_distinct_names(grid, columns),
        values=values if len(columns) > 1 else values[:, 0],
        lines=[row.line for row in rows],
        labels=labels,
        notices=notices + grid.notices() + spacing_notices(ordered, labels),
        times=ordered.local,
        time_unit=ordered.unit,
    )


def _read_table(path: Path, wanted: list[str], options: ReadOptions) -> Grid:
    """Read the rows that ``--where`` keeps, as a table whose time runs down."""
    grid = read_grid(path, options, wanted)
    # Parsing times is slow, so a file that is far too long is refused first. Many of its rows may yet be blank.
    options_drop_rows = options.last or options.where or options.period
    if len(grid.data) > 3 * MOST_STATES and not options_drop_rows:
        raise _too_long(len(grid.data))
    for name, text in options.where.items():
        grid = keep_rows_where(grid, grid.find(name), text)
    if options.time in UNTIMED:
        return grid
    return transpose_if_wide(grid, column_was_named=bool(wanted))


def _too_long(rows: int) -> InputError:
    return InputError(f"it has {rows:,} rows, and the limit is {MOST_STATES:,}; keep fewer with --last")


def _oldest_first(grid: Grid, selection: Selection, options: ReadOptions, notices: list[str]) -> OrderedRows:
    """Order the rows by their times if they have any, and otherwise by their lines."""
    if selection.time_columns:
        return order_rows(grid, selection.rows, selection.time_columns, notices)
    first_value_column = min(selection.value_columns)
    rows = selection.rows if options.period else without_spacing_lines(grid, first_value_column, options.blank_lines)
    if options.time == "reversed":
        rows = rows[::-1]
    first_column_has_words = first_value_column > 0 and 0 not in grid.numeric  # the user may think that they are times
    if options.time is None and first_column_has_words:
        notices.append("no times were found in it, so its first row is taken as the oldest")
    return OrderedRows.without_times(rows)


def _end_of_values(rows: list[Row], columns: list[int], options: ReadOptions, notices: list[str]) -> int:
    """Count the rows up to the last one with a value. If none has a value, count them all: that is refused later."""
    for stop in range(len(rows), 0, -1):
        if all(is_absent(rows[stop - 1].cell(column), options) for column in columns):
            continue
        if blank := rows[stop:]:
            span = f"from line {blank[0].line} to line {blank[-1].line}"
            notices.append(f"the blank rows at its end, {span}, are left out")
        return stop
    return len(rows)


def _labels(rows: list[Row], selection: Selection) -> list[str]:
    if selection.time_columns:
        label_columns = selection.time_columns[0].columns
    elif 0 not in selection.value_columns:
        label_columns = [0]
    else:
        label_columns = []
    return [" ".join(map(row.cell, label_columns)) for row in rows]


def _distinct_names(grid: Grid, columns: list[int]) -> list[str]:
    """Name the columns, with their positions if two have the same name."""
    names = [grid.name(column) for column in columns]
    if len(set(names)) == len(names):
        return names
    return [f"{grid.name(column)} (column {column + 1})" for column in columns]
