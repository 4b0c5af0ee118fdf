"""A series' columns from a file as people save them. What is ambiguous is refused, with the line and the way out."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.serialisation import require_few
from icldyn.errors import InputError
from icldyn.user_series.across import turned
from icldyn.user_series.cells import Row
from icldyn.user_series.files import Options
from icldyn.user_series.grid import Grid, cell, read_grid
from icldyn.user_series.order import in_order, irregularities, refuse_several
from icldyn.user_series.times import Times, find_times
from icldyn.user_series.values import column_values, is_absent, refuse_far_values

FEWEST_STATES, MOST_STATES = 6, 20_000
UNTIMED = ("none", "reversed")  # in place of a column of times
_TOO_LONG = "it has {:,} rows, and the limit is {:,}; keep fewer with --last"
_Series = tuple[list[Row], list[int], list[Times]]


@dataclass(frozen=True)
class Column:
    names: list[str]
    values: Floats  # (states,), or (states, columns) if there are several; NaN where missing
    lines: list[int]
    labels: list[str]  # each row's time, or else its first cell unless that is the value
    notices: list[str]
    times: Floats  # by the file's own clock; NaN where unknown
    time_unit: str

    @property
    def name(self) -> str:
        return " and ".join(self.names)


def read_column(path: Path, column: str | list[str] | None = None, **options: Any) -> Column:
    """A column is given by its name, or its position from 1. ``options`` are the fields of ``Options``."""
    try:
        return _read(path, [column] if isinstance(column, str) else column or [], Options(**options))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _read(path: Path, named: list[str], options: Options) -> Column:
    require_few(len(named))
    grid, notices = read_grid(path, options, named), list[str]()
    if len(grid.data) > 3 * MOST_STATES and not (options.last or options.where or options.period):
        raise InputError(_TOO_LONG.format(len(grid.data), MOST_STATES))  # before its times are read
    for name, text in options.where.items():
        grid = _where(grid, grid.find(name), text)
    grid = grid if options.time in UNTIMED else turned(grid, bool(named))
    rows, columns, times = _series(grid, [*map(grid.find, named)], options, notices)
    index = min(columns)
    if times:
        rows, when, local, unit = in_order(grid, rows, times, notices)
    else:
        rows = rows if options.period else _without_spacing(grid, index, options)
        rows = rows[::-1] if options.time == "reversed" else rows
        when, local, unit = *np.full((2, len(rows)), np.nan), "short"
        if index and options.time is None and 0 not in grid.numeric:
            notices.append("no times were found in it, so its first row is taken as the oldest")
    absent = (all(is_absent(cell(row, column), options) for column in columns) for row in reversed(rows))
    ends = (len(rows) - back for back, is_blank in enumerate(absent) if not is_blank)
    if blank := rows[(end := next(ends, len(rows))) :]:
        notices.append(f"the blank rows at its end, from line {blank[0].line} to line {blank[-1].line}, are left out")
    rows = rows[kept := slice(max(end - (options.last or end), 0), end)]
    if len(rows) < FEWEST_STATES:
        raise InputError(f"a series needs at least {FEWEST_STATES} rows, one value to a row, and it has {len(rows)}")
    if len(rows) > MOST_STATES:
        raise InputError(_TOO_LONG.format(len(rows), MOST_STATES))
    values = np.column_stack([column_values(grid, rows, column, options, notices) for column in columns])
    undated, exempt = np.isnan(when[kept]), np.zeros(len(rows), bool)
    for column, numbers in zip(columns, values.T, strict=True):
        refuse_far_values(grid, rows, column, numbers, options, undated=undated, exempt=exempt)
    labels = [" ".join(cell(row, part) for part in (times[0].columns if times else [0][:index])) for row in rows]
    notices += grid.notices() + irregularities(rows, when[kept], local[kept], unit, labels)
    names = [*map(grid.name, columns)]
    if len(set(names)) < len(names):
        names = [f"{grid.name(column)} (column {column + 1})" for column in columns]
    values = values if len(columns) > 1 else values[:, 0]
    return Column(names, values, [row.line for row in rows], labels, notices, local[kept], unit)


def _series(grid: Grid, named: list[int], options: Options, notices: list[str]) -> _Series:
    """The rows of one series, the columns of its values, and the columns that tell its time, the best first."""
    clock = None if options.time is None or options.time in UNTIMED else grid.find(options.time)
    if clock is not None and clock in named:
        raise InputError(f"{grid.name(clock)} cannot be both the values and their times")
    if twice := [column for column in named if named.count(column) > 1]:
        raise InputError(f"{grid.name(twice[0])} is named twice")
    found = find_times(grid, rows := [row for row in grid.data if row.cells], named, options.time_format, clock)
    if period := options.period:
        periods = found[0].ways[0].periods if found else []
        if not (rows := [row for row, each in zip(rows, periods, strict=False) if each == period]):
            raise InputError(f"none of its times is a {period}")
        notices.append(f"{len(periods) - len(rows)} rows whose time is not a {period} are left out")
        found = find_times(grid, rows, named, options.time_format, clock)
    # A count that is out of order may be a measurement, such as a lap's time.
    timed = [each for each in found if (each.named or each is found[0]) and (each.direction() or each.goes_round())]
    dated = [part for each in found[:1] if each.absolute for part in each.columns]
    spent = dated + [part for each in timed for part in each.columns]
    choices = named or [c for c in grid.numeric if c not in spent and not numbers_rows(grid, rows, c)]
    choices = choices or [column for column in grid.numeric if column not in dated]
    found = [] if options.time in UNTIMED else [each for each in found if each.columns != choices]
    if found:
        way = found[0].ways[0]
        taken = found[0].columns + (named or (choices if len(choices) == 1 else []))
        refuse_several(grid, rows, way, taken + spent if way.unit != "number" or found[0].absolute else taken)
    elif clock is not None or (options.time_format and not options.time):
        raise InputError(f"{'it' if clock is None else grid.name(clock)} holds no times that differ")
    # A column of misspelt numbers, such as 1.5f, may be the one that is meant.
    others = set(range(grid.width)) - {*grid.numeric, *(part for each in found for part in each.columns)}
    misspelt = [c for c in sorted(others) if all(re.match(r"\W{0,2}\d+[.,]\d", cell(row, c)) for row in rows)]
    if not named and (len(choices) != 1 or misspelt):
        listed = ", ".join(map(grid.name, (choices or grid.numeric) + misspelt)) or "none"
        raise InputError(f"name the column to predict with --column, once or more. Those with numbers are: {listed}")
    return rows, choices, found


def numbers_rows(grid: Grid, rows: list[Row], column: int) -> bool:
    """Whether it is a first column or an index, of whole numbers that never repeat and have few gaps."""
    texts, name = [cell(row, column) for row in rows], grid.name(column)
    if not all(map(str.isdecimal, texts)) or (column and not re.fullmatch("index|id|row|no|unnamed.*", name, re.I)):
        return False
    steps = np.diff(sorted(map(int, texts)))
    return bool((grid.headers and name == "column 1") or (len(steps) and steps.min() == np.median(steps) == 1))


def _where(grid: Grid, column: int, text: str) -> Grid:
    if not (kept := [row for row in grid.data if cell(row, column) == text.strip()]):
        there = list(dict.fromkeys(cell(row, column) for row in grid.data if row.cells))
        raise InputError(f"no row has {text} in {grid.name(column)}, which holds {', '.join(there[:20])}")
    return replace(grid, data=kept, numeric=[other for other in grid.numeric if other != column])


def _without_spacing(grid: Grid, column: int, options: Options) -> list[Row]:
    """An empty line is spacing where each row has a name or a count. In a single column it could be a missing value."""
    empty, filled = [row for row in grid.data if not row.cells and row.width != 1], [r for r in grid.data if r.cells]
    if grid.width > 1:
        indexed = column > 0 and (0 not in grid.numeric or numbers_rows(grid, filled, 0))
        doubtful = [row for row in empty if row.width and not indexed]
    else:
        doubtful = [] if filled == grid.data[::2] and not options.blank_lines else empty
    if doubtful and options.blank_lines is None:
        advice = "give --blank-lines missing or --blank-lines skip"
        raise InputError(f"line {doubtful[0].line} is empty, which could be a missing value or only spacing; {advice}")
    dropped = {row.line for row in empty} - {row.line for row in doubtful if options.blank_lines == "missing"}
    return [row for row in grid.data if row.line not in dropped]
