"""Tables in which time runs across the columns, and each row is a series."""

import re
from itertools import dropwhile

from icldyn.errors import InputError
from icldyn.user_series.cells import Row
from icldyn.user_series.dates import YEAR
from icldyn.user_series.grid import Grid, cell
from icldyn.user_series.numbers import is_missing
from icldyn.user_series.order import picking
from icldyn.user_series.times import FEWEST_TIMES, find_times


def turned(grid: Grid, column_named: bool) -> Grid:
    """Its one row as a column, if the header holds times or only numbers the columns; and otherwise the grid itself."""
    rows, heads = [row for row in grid.data if row.cells], list(map(grid.name, range(grid.width)))
    words = [c for c in range(grid.width) if c not in grid.numeric and not all(is_missing(cell(r, c)) for r in rows)]
    span = [c for c in range(grid.width) if c not in words and re.search(r"\d|^[A-Za-z]{3}$", heads[c])]
    if len(span := [c for c in span if not grid.headers or cell(grid.headers[-1], c)]) < FEWEST_TIMES:
        return grid
    counted = len({re.sub(r"\d+", "", heads[c], count=1) for c in span}) == 1
    heads = [re.sub(rf"^\D*({YEAR})\D*$", r"\1", head) if counted else head for head in heads]
    cells = [Row(rows[0].line, [heads[c], cell(rows[0], c)], 2) for c in span]
    times = find_times(Grid([], cells, [1], 2, [], None), cells, [1])
    dated = bool(grid.headers and times and (times[0].absolute or times[0].ways[0].cycle))
    if len(rows) == 1 and (dated or counted) and not column_named:
        header = Row(0, ["the header", " ".join(cell(rows[0], c) for c in words[:1]) or "the row"], 2)
        data = list(dropwhile(lambda row: is_missing(row.cells[1]), cells))
        return Grid([header], data, [1], 2, grid.skipped, grid.separator)
    if dated or (counted and words and not column_named):
        down = [each for each in find_times(grid, rows) if each.columns[0] not in span]
        if not any(each.absolute or each.named or each.ways[0].cycle for each in down):
            label = max(words or [0], key=lambda column: len({cell(row, column) for row in rows}))
            ends, option = f"from {grid.name(span[0])} to {grid.name(span[-1])}", picking(grid, rows[0], [label])
            advice = (
                f"Pick a row, such as with {option}, and no --column; or give --column and --time none to read down"
            )
            raise InputError(f"time runs across its columns, {ends}, and each row is a series. {advice}")
    return grid
