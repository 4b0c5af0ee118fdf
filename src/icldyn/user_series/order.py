"""Putting one series' rows in order of time, and saying what is odd about that order."""

import re

import numpy as np

from icldyn.arrays import Floats
from icldyn.errors import InputError
from icldyn.user_series.cells import Row
from icldyn.user_series.dates import direction
from icldyn.user_series.grid import Grid, cell
from icldyn.user_series.times import Times, names_finer_time

GAP = 1.5  # times the usual step; months differ by less
AS_IT_STANDS = "set the option time to none to take the rows as they stand"


def in_order(grid: Grid, rows: list[Row], times: Times, value: int, notices: list[str]) -> tuple[list[Row], Floats]:
    """The rows, oldest first, and their times. Rows of one time keep their order, or are reversed with the rest."""
    name = " and ".join(map(grid.name, times.columns))
    ways = [way for way in times.readings if direction(way)] or times.readings
    when = min(ways, key=lambda way: len(_gaps(np.sort(way))))
    # With no year, a second series would pass for the next year of the first.
    repeating = _as_written(rows, times.columns[0]) if times.unit == "short" else when
    _refuse_several(grid, rows, repeating, [*times.columns, value], times.absolute)
    if not (direction(when) or times.absolute):
        notices.append(f"{name} is not in order, and the rows are left as they stand; the option time sorts by it")
        return rows, np.full(len(rows), np.nan)
    if not direction(when) and np.isnan(when).any():
        line = rows[int(np.isnan(when).argmax())].line
        raise InputError(f"line {line} has no time in {name}, so the rows cannot be sorted; mend it, or {AS_IT_STANDS}")
    order, *others = map(_order, [when, *ways])
    if any((other != order).any() for other in others):
        raise InputError(
            f"the dates in {name}, such as {cell(rows[0], times.columns[0])}, can be read in ways that give different "
            f"orders, such as day first and month first; write them as 2021-03-31, or {AS_IT_STANDS}"
        )
    if direction(when) < 0:
        notices.append(f"its times in {name} fall, so it is read from the last line up")
    elif not direction(when):
        notices.append(f"its times in {name} are out of order, so the rows are sorted by them")
    return [rows[index] for index in order], when[order]


def without_times(grid: Grid, rows: list[Row], value: int, notices: list[str]) -> None:
    """The first column is text. If it may be times in an unknown spelling, its repeats still show several series."""
    if all(re.search(r"\d{4}|\d[/.-]\d", cell(row, 0)) for row in rows):
        _refuse_several(grid, rows, _as_written(rows, 0), [0, value], absolute=False)
    notices.append("no times were found in it, so its first row is taken as the oldest")


def _as_written(rows: list[Row], column: int) -> Floats:
    """The same number for the same text."""
    return np.unique([cell(row, column) for row in rows], return_inverse=True)[1].astype(float)


def _order(times: Floats) -> np.ndarray:
    indices = np.arange(len(times))
    if way := direction(times):
        return indices[::way]
    indices = indices[:: -1 if np.nanmedian(np.diff(times)) < 0 else 1]
    return indices[np.argsort(times[indices], kind="stable")]


def _gaps(times: Floats) -> np.ndarray:
    """The indices after which there is one, longest first."""
    steps = np.diff(times)
    found = np.flatnonzero(steps > GAP * np.median(steps[steps > 0])) if (steps > 0).any() else np.array([], int)
    return found[np.argsort(-steps[found], kind="stable")]


def _refuse_several(grid: Grid, rows: list[Row], times: Floats, taken: list[int], absolute: bool) -> None:
    """If times repeat, and columns with few values tell the repeats apart. A count that goes round proves less."""
    known = [(time, row) for time, row in zip(times, rows, strict=True) if not np.isnan(time)]
    repeats = len(known) - len({time for time, _ in known})
    free = [column for column in range(grid.width) if column not in taken and (absolute or column not in grid.numeric)]
    free = [column for column in free if not names_finer_time(grid.name(column))]
    if not absolute:  # the rest of the time, such as its year, may stand beside it
        free = [column for column in free if not re.search(r"\b(19|20)\d\d\b|\d:\d\d", cell(rows[0], column))]
    few = [column for column in free if 1 < len({cell(row, column) for row in rows}) <= len(rows) / 2]
    few.sort(key=lambda column: column in grid.numeric)
    for columns in [*([column] for column in few), [column for column in few if column not in grid.numeric], few]:
        left = len(known) - len({(time, *(cell(row, column) for column in columns)) for time, row in known})
        if repeats >= max(3, len(known) / 20) and left <= repeats / 10:
            names, first = " and ".join(map(grid.name, columns)), known[0][1]
            example = " ".join(f"--where {grid.name(column)}={cell(first, column)}" for column in columns)
            raise InputError(
                f"it holds several series, told apart by {names}. Pick one with the option where, such as {example}. "
                f"If it is one series, {AS_IT_STANDS}"
            )


def irregularities(rows: list[Row], times: Floats, labels: list[str]) -> list[str]:
    """Notices of repeats and gaps."""
    notices = []
    if len(repeats := np.flatnonzero(np.diff(times) == 0) + 1):
        first = f"{labels[repeats[0]]} on line {rows[repeats[0]].line}"
        notices.append(f"a time is repeated in {len(repeats)} of its rows, first {first}; each row is a state")
    if len(gaps := _gaps(times)):
        longest = f"from {labels[gaps[0]]} to {labels[gaps[0] + 1]}"
        notices.append(f"gaps in its times: {len(gaps)}, the longest {longest}; the rows are taken as evenly spaced")
    return notices
