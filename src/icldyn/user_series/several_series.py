"""Refuse a table that holds several series, and say how to pick one.

::

    date,shop,y
    2021-03-01,north,10
    2021-03-01,south,910
"""

from shlex import quote

import numpy as np

from icldyn.errors import InputError
from icldyn.user_series.cells import Row
from icldyn.user_series.grid import Grid
from icldyn.user_series.order import ADVICE_TO_KEEP_ORDER
from icldyn.user_series.times import ParsedTimes

FEWEST_REPEATS = 3  # of times, for a table to be suspected


def refuse_several_series(grid: Grid, rows: list[Row], parse: ParsedTimes, other_uses: list[int]) -> None:
    """Stop if many times repeat, and some columns with few different values tell the repeats apart.

    The columns in ``other_uses`` hold times or values, so they cannot be the ones that name the series.
    """
    times = parse.instants_across_clock_changes() if parse.unit == "date" else parse.local
    timed_rows = [(time, row) for time, row in zip(times, rows, strict=True) if not np.isnan(time)]
    repeats = _count_repeats(timed_rows, key_columns=[])
    if repeats < max(FEWEST_REPEATS, len(timed_rows) / 20):
        return
    for key_columns in _possible_keys(grid, rows, other_uses):
        explains_nine_in_ten = _count_repeats(timed_rows, key_columns) <= repeats / 10
        if explains_nine_in_ten:
            _, first_row = timed_rows[0]
            raise InputError(
                f"it holds several series, told apart by {' and '.join(map(grid.name, key_columns))}. Pick one, such "
                f"as with {where_options(grid, first_row, key_columns)}. If it is one series, {ADVICE_TO_KEEP_ORDER}"
            )


def _count_repeats(timed_rows: list[tuple[float, Row]], key_columns: list[int]) -> int:
    """Count the rows that have the same time as an earlier row, and the same cells in the ``key_columns``."""
    distinct = {(time, *map(row.cell, key_columns)) for time, row in timed_rows}
    return len(timed_rows) - len(distinct)


def _possible_keys(grid: Grid, rows: list[Row], other_uses: list[int]) -> list[list[int]]:
    """List the sets of columns that may name the series: single columns first, and words before numbers."""

    def has_few_values(column: int) -> bool:
        return 1 < len({row.cell(column) for row in rows}) <= len(rows) / 2

    columns = [column for column in range(grid.width) if column not in other_uses and has_few_values(column)]
    word_columns = [column for column in columns if column not in grid.numeric]
    single_columns = [[column] for column in word_columns + columns]
    return [*single_columns, word_columns, columns]


def where_options(grid: Grid, row: Row, columns: list[int]) -> str:
    """Write the options that keep the rows which agree with this row in these columns: ``--where shop=north``."""
    options = []
    for column in columns:
        name = grid.header_cell(column)
        condition = f"{name if name else column + 1}={row.cell(column)}"
        options.append(f"--where {quote(condition)}")
    return " ".join(options)
