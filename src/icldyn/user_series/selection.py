"""Select one series from a table: its rows, the columns of its values, and the columns of its time."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from icldyn.errors import InputError
from icldyn.user_series.cells import Row
from icldyn.user_series.files import ReadOptions
from icldyn.user_series.grid import Grid
from icldyn.user_series.several_series import refuse_several_series
from icldyn.user_series.time_search import find_time_columns
from icldyn.user_series.times import TimeColumn

UNTIMED = ("none", "reversed")  # what --time takes in place of a column, to use the order of the lines
MOST_VALUES_LISTED = 20  # in a message

_INDEX_NAME = re.compile("index|id|row|no|unnamed.*", re.IGNORECASE)
_STARTS_AS_A_DECIMAL = re.compile(r"\W{0,2}\d+[.,]\d")


class Selection(NamedTuple):
    """The part of a table that is one series."""

    rows: list[Row]  # in the file's order, without the empty ones
    value_columns: list[int]
    time_columns: list[TimeColumn]  # the best first. Empty if the order of the lines is to be used


def keep_rows_where(grid: Grid, column: int, text: str) -> Grid:
    """Keep the rows that have this text in this column, for ``--where``. The column then holds no values."""
    kept = [row for row in grid.data if row.cell(column) == text.strip()]
    if not kept:
        values = list(dict.fromkeys(row.cell(column) for row in grid.filled_rows()))
        listed = ", ".join(values[:MOST_VALUES_LISTED])
        raise InputError(f"no row has {text} in {grid.name(column)}, which holds {listed}")
    return replace(grid, data=kept, numeric=[other for other in grid.numeric if other != column])


def select_series(grid: Grid, named_columns: list[int], options: ReadOptions, notices: list[str]) -> Selection:
    """Select the series in the ``named_columns``. If none is named, only one column may be able to hold the values."""
    asked_time = None if options.time is None or options.time in UNTIMED else grid.find(options.time)
    _refuse_double_use(grid, named_columns, asked_time)
    rows = grid.filled_rows()
    time_columns = find_time_columns(grid, rows, named_columns, options.time_format, asked_time)
    if options.period:
        rows = _rows_of_period(rows, time_columns, options.period, notices)
        time_columns = find_time_columns(grid, rows, named_columns, options.time_format, asked_time)

    # Even with --time none, the columns of times are needed up to here, so that they are not taken for the values.
    surely_times = _columns_that_are_surely_times(time_columns)
    value_columns = named_columns if named_columns else _possible_value_columns(grid, rows, time_columns, surely_times)
    if options.time in UNTIMED:
        time_columns = []
    time_columns = [times for times in time_columns if times.columns != value_columns]

    if time_columns:
        best = time_columns[0]
        other_uses = list(best.columns)
        if named_columns or len(value_columns) == 1:
            other_uses += value_columns
        # Beside a date, a column of quarters is more of the time. Beside a step, a column of years may name the series.
        if best.first_parse.unit != "number" or best.is_absolute:
            other_uses += surely_times
        refuse_several_series(grid, rows, best.first_parse, other_uses)
    elif asked_time is not None:
        raise InputError(f"{grid.name(asked_time)} holds no times that differ; name another column with --time")
    elif options.time_format and not options.time:
        raise InputError("it holds no times that differ; name their column with --time, or leave out --time-format")

    if not named_columns:
        _require_one_choice(grid, rows, value_columns, time_columns)
    return Selection(rows, value_columns, time_columns)


def _refuse_double_use(grid: Grid, named_columns: list[int], asked_time: int | None) -> None:
    if asked_time is not None and asked_time in named_columns:
        raise InputError(f"{grid.name(asked_time)} cannot be both the values and their times")
    for column in named_columns:
        if named_columns.count(column) > 1:
            raise InputError(f"{grid.name(column)} is named twice")


def _rows_of_period(rows: list[Row], time_columns: list[TimeColumn], period: str, notices: list[str]) -> list[Row]:
    """Keep the rows whose time is, say, a month, in a table that lists quarters and years too."""
    periods = time_columns[0].first_parse.periods if time_columns else []
    kept = [row for row, row_period in zip(rows, periods, strict=False) if row_period == period]
    if not kept:
        raise InputError(f"none of its times is a {period}")
    notices.append(f"{len(periods) - len(kept)} rows whose time is not a {period} are left out")
    return kept


def _absolute_time(time_columns: list[TimeColumn]) -> list[int]:
    """List the columns of the best time, if rows may be sorted by it."""
    return time_columns[0].columns if time_columns and time_columns[0].is_absolute else []


def _columns_that_are_surely_times(time_columns: list[TimeColumn]) -> list[int]:
    """List the columns that hold times and not measurements.

    A name is not enough: a column called "time" that is out of order and does not repeat may hold the times of laps.
    """
    columns = list(_absolute_time(time_columns))
    for rank, times in enumerate(time_columns):
        is_best_or_named = rank == 0 or times.is_named
        if is_best_or_named and (times.direction() != 0 or times.mostly_repeats()):
            columns += times.columns
    return columns


def _possible_value_columns(
    grid: Grid, rows: list[Row], time_columns: list[TimeColumn], surely_times: list[int]
) -> list[int]:
    """List the columns of numbers that are neither times nor row numbers.

    If that leaves none, the values may merely look like those, as 1, 2, 3 do. Then only dates are ruled out.
    """
    columns = [
        column for column in grid.numeric if column not in surely_times and not _holds_row_numbers(grid, rows, column)
    ]
    if columns:
        return columns
    return [column for column in grid.numeric if column not in _absolute_time(time_columns)]


def _require_one_choice(grid: Grid, rows: list[Row], value_columns: list[int], time_columns: list[TimeColumn]) -> None:
    """Stop unless exactly one column can hold the values.

    A column of misspelt numbers, such as 1.5f, counts as a choice, because it may be the one that the user means.
    """
    of_times = {column for times in time_columns for column in times.columns}
    others = [column for column in range(grid.width) if column not in grid.numeric and column not in of_times]
    misspelt = [column for column in others if all(_STARTS_AS_A_DECIMAL.match(row.cell(column)) for row in rows)]
    if len(value_columns) == 1 and not misspelt:
        return
    choices = (value_columns if value_columns else grid.numeric) + misspelt
    listed = ", ".join(map(grid.name, choices)) if choices else "none"
    raise InputError(f"name the column to predict with --column, once or more. The columns with numbers are: {listed}")


def _holds_row_numbers(grid: Grid, rows: list[Row], column: int) -> bool:
    """Tell whether a column only numbers the rows.

    It must come first or have a name like "index". Its whole numbers must never repeat, and mostly step by 1.
    """
    texts = [row.cell(column) for row in rows]
    name = grid.name(column)
    if not all(map(str.isdecimal, texts)) or (column > 0 and not _INDEX_NAME.fullmatch(name)):
        return False
    is_unnamed_index = bool(grid.headers) and name == "column 1"  # pandas saves its index under an empty name
    if is_unnamed_index:
        return True
    steps = np.diff(sorted(map(int, texts)))
    return len(steps) > 0 and bool(steps.min() == np.median(steps) == 1)


def without_spacing_lines(grid: Grid, value_column: int, blank_lines: str | None) -> list[Row]:
    """Drop the empty lines that only space out a table with no times, and keep those that are missing values.

    Where an empty line could be either, ``--blank-lines`` must say which. The cell "" is always a missing value.
    """
    empty = [row for row in grid.data if not row.cells and row.width != 1]
    ambiguous = _possibly_missing_values(grid, empty, value_column, blank_lines)
    if ambiguous and blank_lines is None:
        raise InputError(
            f"line {ambiguous[0].line} is empty, which could be a missing value or only spacing; "
            "give --blank-lines missing or --blank-lines skip"
        )
    spacing = {row.line for row in empty}
    if blank_lines == "missing":
        spacing -= {row.line for row in ambiguous}
    return [row for row in grid.data if row.line not in spacing]


def _possibly_missing_values(grid: Grid, empty: list[Row], value_column: int, blank_lines: str | None) -> list[Row]:
    """Select the ``empty`` rows that could stand for missing values."""
    filled = grid.filled_rows()
    if grid.width == 1:
        is_double_spaced = filled == grid.data[::2]
        return [] if is_double_spaced and not blank_lines else empty
    # A row with a missing value would still have its separators, and its name or number if rows have those.
    rows_are_labelled = value_column > 0 and (0 not in grid.numeric or _holds_row_numbers(grid, filled, 0))
    return [] if rows_are_labelled else [row for row in empty if row.width > 0]
