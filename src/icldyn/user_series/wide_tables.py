"""Read a wide table, in which time runs across the columns and each row is a series.

::

    Country,2010,2011,2012,2013,2014,2015
    A,101,102,103,104,105,106
    B,201,202,203,204,205,206
"""

import re
from itertools import dropwhile

from icldyn.errors import InputError
from icldyn.user_series.cells import Row
from icldyn.user_series.date_text import YEAR
from icldyn.user_series.grid import Grid
from icldyn.user_series.numbers import is_missing
from icldyn.user_series.several_series import where_options
from icldyn.user_series.time_search import FEWEST_TIMES, find_time_columns

_MAY_BE_A_TIME = re.compile(r"\d|^[A-Za-z]{3}$")  # a name with a digit in it, or of three letters like Jan


def transpose_if_wide(grid: Grid, column_was_named: bool) -> Grid:
    """Turn a wide table of one row into a column, and refuse one of several rows. Return any other grid as it is.

    A table may be wide if its columns' names are times, or differ only by a number, as V1, V2 and V3 do.
    """
    rows = grid.filled_rows()
    label_columns = [column for column in range(grid.width) if _holds_words(grid, rows, column)]
    step_columns = [
        column for column in range(grid.width) if column not in label_columns and _may_name_a_step(grid, column)
    ]
    if len(step_columns) < FEWEST_TIMES:
        return grid

    names = [grid.name(column) for column in step_columns]
    names_are_numbered = len({re.sub(r"\d+", "", name, count=1) for name in names}) == 1
    if names_are_numbered:
        names = [re.sub(rf"^\D*({YEAR})\D*$", r"\1", name) for name in names]  # sales_2010 becomes 2010
    first = rows[0]
    transposed = [
        Row(first.line, [name, first.cell(column)], 2) for name, column in zip(names, step_columns, strict=True)
    ]
    names_are_times = bool(grid.headers) and _start_with_times(transposed)

    if len(rows) == 1 and (names_are_times or names_are_numbered) and not column_was_named:
        label = first.cell(label_columns[0]) if label_columns else ""
        header = Row(0, ["the header", label if label else "the row"], 2)
        data = list(dropwhile(lambda row: is_missing(row.cells[1]), transposed))
        return Grid([header], data, numeric=[1], width=2, skipped=grid.skipped, separator=grid.separator)

    # Numbered names are weaker evidence than times: x1 to x9 may well be variables.
    looks_wide = names_are_times or (names_are_numbered and bool(label_columns) and not column_was_named)
    if looks_wide and not _time_runs_down(grid, rows, step_columns):
        candidates = label_columns if label_columns else [0]
        most_telling = max(candidates, key=lambda column: len({row.cell(column) for row in rows}))
        raise InputError(
            f"time runs across its columns, from {grid.name(step_columns[0])} to {grid.name(step_columns[-1])}, and "
            f"each row is a series. Pick a row, such as with {where_options(grid, first, [most_telling])}, and no "
            "--column; or give --column and --time none to read down"
        )
    return grid


def _holds_words(grid: Grid, rows: list[Row], column: int) -> bool:
    return column not in grid.numeric and not all(is_missing(row.cell(column)) for row in rows)


def _may_name_a_step(grid: Grid, column: int) -> bool:
    """Tell whether a column's name could be a time or a step's number. With no header, any column could be a step."""
    return not grid.headers or bool(_MAY_BE_A_TIME.search(grid.header_cell(column)))


def _start_with_times(transposed: list[Row]) -> bool:
    """Tell whether rows of a name and a value start with years, dates or months, and not with a mere count."""
    grid = Grid(headers=[], data=transposed, numeric=[1], width=2, skipped=[], separator=None)
    time_columns = find_time_columns(grid, transposed, value_columns=[1])
    return bool(time_columns) and (time_columns[0].is_absolute or time_columns[0].first_parse.cycle != 0)


def _time_runs_down(grid: Grid, rows: list[Row], step_columns: list[int]) -> bool:
    """Tell whether some other column holds times, as a column of years does beside Jan, Feb and Mar."""
    others = [times for times in find_time_columns(grid, rows) if times.columns[0] not in step_columns]
    return any(times.is_absolute or times.is_named or times.first_parse.cycle != 0 for times in others)
