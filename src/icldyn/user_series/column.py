"""One series from a file as people save them. What is ambiguous is refused, with the line and the way out."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from icldyn.arrays import Floats
from icldyn.errors import InputError
from icldyn.user_series import numbers
from icldyn.user_series.cells import SAMPLE, SEPARATORS, Row, find_separator, split
from icldyn.user_series.dates import direction, readings
from icldyn.user_series.files import read_lines
from icldyn.user_series.grid import Grid, cell, find_grid, grid_below
from icldyn.user_series.order import in_order, irregularities, without_times
from icldyn.user_series.times import find_times, names_time

FEWEST_STATES, MOST_STATES = 6, 20_000
LARGEST = 1e300  # so that the range of a series is a finite number
USUAL_CODES = (99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 99999)  # for a missing value, with either sign


@dataclass(frozen=True)
class Column:
    name: str
    values: Floats  # NaN where missing
    lines: list[int]
    labels: list[str]  # each row's time, or else its first cell unless that is the value
    notices: list[str]
    times: Floats  # NaN where unknown
    time_unit: str


def read_column(
    path: Path,
    column: str | None = None,
    last: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    missing: Sequence[str] = (),
    blank_lines: str | None = None,
    time: str | None = None,
    where: Mapping[str, str] | None = None,
    header_line: int | None = None,
    sheet: str | None = None,
) -> Column:
    """A column is given by its name, or its position from 1. ``missing`` holds further texts for a missing value.

    ``time`` is the column to order by, or ``none``. ``where`` keeps the rows with these texts in these columns.
    """
    try:
        grid, between = read_grid(
            path, bool(where or (last and last <= MOST_STATES)), separator, decimal, header_line, sheet
        )
        for name, text in (where or {}).items():
            grid = _where(grid, _find(grid, name), text)
        clock, notices = None if time in (None, "none") else _find(grid, str(time)), list[str]()
        index = _choose(grid, clock) if column is None else _find(grid, column)
        if index == clock:
            raise InputError(f"{grid.name(index)} cannot be both the values and their times")
        rows = _without_spacing(grid, index, blank_lines)
        times = find_times(grid, rows, index, clock) if rows and time != "none" else None
        if times:
            rows, when = in_order(grid, rows, times, index, notices)
        elif clock is not None:
            raise InputError(f"{grid.name(clock)} holds no times that differ; write them as numbers or as 2021-03-31")
        elif index and time is None and 0 not in grid.numeric:
            without_times(grid, rows, index, notices)
        rows = rows[-last:] if last else rows
        if not FEWEST_STATES <= len(rows) <= MOST_STATES:
            raise _wrong_length(len(rows))
        values = column_values(grid, rows, index, between, decimal, missing, notices)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    notices += grid.notices()
    labels = [" ".join(cell(row, part) for part in (times.columns if times else [0][:index])) for row in rows]
    when, unit = (when[-len(rows) :], times.unit) if times else (np.full(len(rows), np.nan), "number")
    notices += irregularities(rows, when, labels)
    return Column(grid.name(index), values, [row.line for row in rows], labels, notices, when, unit)


def _wrong_length(rows: int) -> InputError:
    if rows < FEWEST_STATES:
        return InputError(f"a series needs at least {FEWEST_STATES} rows, one value to a row, and it has {rows}")
    return InputError(f"it has about {rows:,} rows, and the limit is {MOST_STATES:,}; keep fewer with the option last")


def read_grid(
    path: Path,
    cut: bool,
    separator: str | None,
    decimal: str | None,
    header_line: int | None = None,
    sheet: str | None = None,
) -> tuple[Grid, str | None]:
    lines, settled = read_lines(path, sheet)
    if header_line and not "".join(lines[header_line - 1 : header_line]).strip():
        raise InputError(f"line {header_line} is empty or past the end, so it cannot be the header")
    separator = settled or separator
    if separator is not None and separator not in SEPARATORS and len(separator) != 1:
        raise InputError(f"the separator must be one character, tab, space or none, not {separator!r}")
    if (filled := len(lines) - lines.count("")) > 3 * MOST_STATES and not cut:
        raise _wrong_length(filled)  # before the slow part
    top = (header_line or 1) - 1
    between = find_separator(lines[top:], decimal) if separator is None else SEPARATORS.get(separator, separator)
    rows = list(split([""] * top + lines[top:], between))[top:]
    return (grid_below if header_line else find_grid)(rows, between == " "), between


def _plain(name: str) -> str:
    return re.sub(r"[\s_]+", "", name).casefold()


def _listed(grid: Grid) -> str:
    return f"Those with numbers are: {', '.join(map(grid.name, grid.numeric)) or 'none'}"


def _choose(grid: Grid, clock: int | None) -> int:
    found = [column for column in grid.numeric if not names_time(grid.name(column)) and column != clock]
    if grid.width == 1 and not (names_time(grid.name(0)) and _counts_rows(grid)):  # t may be a temperature
        return 0
    if len(found) > 1 and found[0] == 0 and _counts_rows(grid):
        found = found[1:]
    elif found == [0] and grid.width > 1 and clock is None and _counts_rows(grid):  # the values beside it are text
        found = []
    if len(found) != 1:
        raise InputError(f"name the column to predict. {_listed(grid)}")
    return found[0]


def _find(grid: Grid, wanted: str) -> int:
    for same in (str.__eq__, lambda name, wanted: _plain(name) == _plain(wanted)):
        found = sorted({column for row in grid.headers for column, name in enumerate(row.cells) if same(name, wanted)})
        if len(found) > 1:
            raise InputError(
                f"columns {' and '.join(str(column + 1) for column in found)} are named {wanted}; give a number"
            )
        if found:
            return found[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= grid.width:
        return int(wanted) - 1
    names = ", ".join(map(grid.name, range(grid.width)))
    advice = f"It has: {names}" if grid.headers else f"It has no header: give a number up to {grid.width}"
    raise InputError(f"it has no column {wanted}. {advice}")


def _counts_rows(grid: Grid) -> bool:
    ways = readings([row.cells[0] for row in grid.data[:SAMPLE] if row.cells])
    return any(direction(way) and np.diff(way).all() for way in ways)


def _where(grid: Grid, column: int, text: str) -> Grid:
    if not (kept := [row for row in grid.data if cell(row, column) == text.strip()]):
        there = list(dict.fromkeys(cell(row, column) for row in grid.data if row.cells))
        raise InputError(f"no row has {text} in {grid.name(column)}, which holds {', '.join(there[:20])}")
    return replace(grid, data=kept, numeric=[other for other in grid.numeric if other != column])


def _without_spacing(grid: Grid, column: int, blank_lines: str | None) -> list[Row]:
    """An empty line is spacing where each row has a date or a count. In a single column it could be a missing value."""
    empty = [row for row in grid.data if not row.cells and row.width != 1]
    if grid.width > 1:
        indexed = column > 0 and (0 not in grid.numeric or names_time(grid.name(0)) or _counts_rows(grid))
        doubtful = [row for row in empty if row.width and not indexed]
    else:
        double_spaced = all(bool(row.cells) == (number % 2 == 0) for number, row in enumerate(grid.data))
        doubtful = [] if double_spaced and not blank_lines else empty
    if doubtful and blank_lines is None:
        raise InputError(
            f"line {doubtful[0].line} is empty, which could be a missing value or only spacing; set the option blank "
            "lines to missing or to skip"
        )
    dropped = {row.line for row in empty} - {row.line for row in doubtful if blank_lines == "missing"}
    return [row for row in grid.data if row.line not in dropped]


def column_values(
    grid: Grid,
    rows: list[Row],
    column: int,
    separator: str | None,
    decimal: str | None,
    missing: Sequence[str],
    notices: list[str],
) -> Floats:
    texts = {row.line: cell(row, column) for row in rows}
    texts = {line: text for line, text in texts.items() if not numbers.is_missing(text) and text not in missing}
    if not texts:
        raise InputError(f"{grid.name(column)} has no values")
    mark = decimal or _decimal_mark(texts, grid, separator, notices)
    codes = {numbers.parse(text, mark) for text in missing} - {None}
    values = np.full(len(rows), np.nan)
    for state, row in enumerate(rows):
        if (text := texts.get(row.line)) is None or (value := numbers.parse(text, mark)) in codes:
            continue
        if value is None or not math.fabs(value) <= LARGEST:
            why = f"a number with the decimal mark {mark!r}" if value is None else "a number within ±1e300"
            raise InputError(
                f"line {row.line}: {text[:40]!r} in {grid.name(column)} is not {why}. If it stands for a missing "
                "value, name it with the option missing"
            )
        values[state] = value
    for end in {np.nanmin(values, initial=np.inf), np.nanmax(values, initial=-np.inf)}:
        if abs(end) in USUAL_CODES and (end < 0 or end > 2 * np.nanmedian(values)):
            notices.append(f"{end:g} is read as a value; if it is a missing one, name it with the option missing")
    return values


def _decimal_mark(texts: dict[int, str], grid: Grid, separator: str | None, notices: list[str]) -> str:
    """From the column's own numbers or else the other columns'. 1.234 and 1,234 by themselves prove nothing."""
    if proven := numbers.proven_marks(texts.values()):
        return max(sorted(proven), key=lambda mark: sum(mark in numbers.marks(text) for text in texts.values()))
    doubtful = {line: text for line, text in texts.items() if numbers.parse(text, ".") != numbers.parse(text, ",")}
    if not doubtful:
        return "."
    others = numbers.proven_marks(cell(row, column) for row in grid.data[:SAMPLE] for column in grid.numeric)
    if len(others) == 1:
        return others.pop()
    (line, text), pointed = next(iter(doubtful.items())), all("." in text for text in doubtful.values())
    if pointed and separator == ",":
        return "."
    if pointed and separator != ";" and len(doubtful) == len(texts):  # as a program prints three decimals
        notices.append(
            f"the point in {text} is read as a decimal point; if it groups thousands, set the option decimal"
        )
        return "."
    raise InputError(
        f"line {line}: {text} could be {numbers.parse(text, '.'):g} or {numbers.parse(text, ','):g}; set the option "
        "decimal to '.' or ','"
    )
