"""Putting one series' rows in order of time. Where that order is not known, the file is refused."""

import re
from shlex import quote

import numpy as np

from icldyn.arrays import Floats
from icldyn.errors import InputError
from icldyn.user_series.cells import Row
from icldyn.user_series.dates import DAY, HOUR, Reading
from icldyn.user_series.future import calendar
from icldyn.user_series.grid import Grid, cell
from icldyn.user_series.numbers import is_number
from icldyn.user_series.times import PERIODS, Times, direction, instants

GAP = 1.5  # times the usual step; months differ by less
AS_IT_STANDS = "give --time none if the oldest row comes first, or --time reversed if it comes last"
_Ordered = tuple[list[Row], Floats, Floats, str]


def _one_reading(grid: Grid, rows: list[Row], times: Times) -> Reading:
    """Of the ways that fit every row, those in order count if there are any, and of those the evenly spaced."""
    name, ways = grid.name(times.columns[0]), times.ways
    if unread := times.unread():
        found = f"line {rows[unread[0]].line}: {times.texts[unread[0]][:80]!r} in {name} cannot be read as a time"
        raise InputError(f"{found}. Give its spelling with --time-format, such as '%d/%m/%Y %H:%M'; or {AS_IT_STANDS}")
    if len(periods := [period for period in PERIODS if period in ways[0].periods]) > 1:
        mixed = " and ".join(f"{period}s" for period in periods[::-1]).replace(" and", ",", len(periods) - 2)
        raise InputError(f"{name} mixes {mixed}. Keep one kind, such as with --period {periods[0]}")
    for test in (_is_plausible, lambda way: direction(instants(way)), _is_even):
        ways = list(filter(test, ways)) or ways
    if all(np.array_equal(way.local, ways[0].local, equal_nan=True) for way in ways):
        return ways[0]
    short = [way for way in ways if way.unit == "short"]  # Mar 07 is in order as a day and as a month
    if short and len({direction(instants(way)) for way in ways}) == 1:
        return short[0]
    mark = re.search(r"\W|$", times.texts[0])[0]  # type: ignore[index]
    options = dict.fromkeys(f"--time-format {quote(way.spelling.replace(' ', mark))}" for way in ways)
    found = f"the dates in {name}, such as {times.texts[-1]}, can be read in more than one way"
    raise InputError(f"{found}, such as day first and month first. Give {' or '.join(options)}")


def _day_steps(way: Reading) -> Floats:
    return np.diff(np.unique((instants(way) + way.offsets)[~np.isnan(way.local)] // DAY))


def _is_plausible(way: Reading) -> bool:
    """Nobody dates months by their day and not their year, so Jan-21 and Feb-21 are of 2021."""
    return way.unit != "short" or bool((_day_steps(way) < 28).any())


def _is_even(way: Reading) -> bool:
    return not len(steps := _day_steps(way)) or steps.max() <= GAP * steps.min()


def through_clock_changes(way: Reading) -> Floats:
    """Its instants. Where the clocks go back an hour, on a night in autumn, the rows are in order as they stand."""
    times = instants(way)
    if way.unit != "date" or np.isnan(times).any() or not np.diff(times).any():
        return times
    sign = -1 if np.median(np.diff(times)) < 0 else 1
    steps, later = np.diff(times[::sign]), times[::sign][1:]
    usual, month = np.median(np.abs(steps[steps != 0])), later.astype("datetime64[s]").astype("datetime64[M]")
    back = (steps >= -HOUR) & (steps <= max(usual - HOUR, -0.75 * HOUR))
    back &= np.r_[0, steps[:-1]] <= max(usual, HOUR - 1)
    back &= ((later + HOUR) % DAY <= 4 * HOUR) & np.isin(month.astype(int) % 12 + 1, (2, 3, 4, 9, 10, 11))
    mended = (times[::sign] + HOUR * np.r_[0, back.cumsum()])[::sign]
    return mended if usual <= HOUR and direction(mended) and (np.diff(later[back]) > 300 * DAY).all() else times


def refuse_several(grid: Grid, rows: list[Row], way: Reading, taken: list[int]) -> None:
    """If times repeat, and columns with few values tell the repeats apart."""
    times = through_clock_changes(way) if way.unit == "date" else way.local
    known = [(time, row) for time, row in zip(times, rows, strict=True) if not np.isnan(time)]
    repeats, free = len(known) - len({time for time, _ in known}), set(range(grid.width)) - set(taken)
    few = [column for column in sorted(free) if 1 < len({cell(row, column) for row in rows}) <= len(rows) / 2]
    words = [column for column in few if column not in grid.numeric]
    for columns in [*([column] for column in words + few), words, few] if repeats >= max(3, len(known) / 20) else []:
        distinct = {(time, *(cell(row, column) for column in columns)) for time, row in known}
        if len(known) - len(distinct) <= repeats / 10:
            names = " and ".join(map(grid.name, columns))
            advice = (
                f"Pick one, such as with {picking(grid, known[0][1], columns)}. If it is one series, {AS_IT_STANDS}"
            )
            raise InputError(f"it holds several series, told apart by {names}. {advice}")


def picking(grid: Grid, row: Row, columns: list[int]) -> str:
    names = [cell(grid.headers[-1], column) if grid.headers else "" for column in columns]
    return " ".join(f"--where {quote(f'{n or c + 1}={cell(row, c)}')}" for n, c in zip(names, columns, strict=True))


def in_order(grid: Grid, rows: list[Row], found: list[Times], notices: list[str]) -> _Ordered:
    """The rows, oldest first by the first of the times; their instants; their times by its clock; and their unit."""
    times, first = found[0], grid.name(found[0].columns[0])
    way, name = _one_reading(grid, rows, times), " and ".join(map(grid.name, times.columns))
    sign, fault = direction(when := through_clock_changes(way)), None
    order = np.arange(len(rows))[::sign] if sign else np.argsort(when, kind="stable")
    tied = np.diff(when[order]) == 0
    # Rows of one time, such as a year's periods, are ordered by a column that runs the same way in each such group.
    finer = [each.ways[0].local[order] for each in found[1:] if each.named]
    finer = [values for values in finer if set(np.sign(np.diff(values)[tied])) in ({1}, {-1})]
    timed = np.flatnonzero(~np.isnan(when))
    undated = [at for at in np.flatnonzero(np.isnan(when)) if any(map(is_number, rows[at].cells))]
    if undated and not any(timed[0] < at < timed[-1] for at in undated):
        fault = f"line {rows[undated[0]].line} has no time in {name}, and may be a total or a mean. Remove it"
    elif sign and finer:
        order = order[np.lexsort((finer[0], when[order]))]
    elif sign < 0 and tied.mean() > 0.4:
        fault = f"{name} falls, and nothing orders the rows that share a time. Sort the file"
    elif not sign and np.isnan(when).any():
        fault = f"line {rows[order[-1]].line} has no time in {name}, so the rows cannot be sorted. Mend it"
    elif not sign and len(twice := order[1:][tied]):
        fault = f"{name} is out of order, and line {rows[twice.min()].line} repeats a time. Mend it"
    elif not sign and way.cycle and way.unit in ("short", "clock"):
        fault = f"{name} is out of order, and cannot be sorted by, since it goes round. Sort the file"
    if not fault and sign <= 0 and not (times.absolute or (sign and (times.named or way.cycle))):
        fault = f"{name} looks like a time, but does not rise. Sort by it with --time {quote(first)}"
    if fault:
        raise InputError(f"{fault}; or {AS_IT_STANDS}")
    how = "fall, so it is read from the last line up" if sign else "are out of order, so the rows are sorted by them"
    notices += [f"its times in {name} {how}"] * (sign <= 0)
    return [rows[index] for index in order], when[order], (instants(way) + way.offsets)[order], way.unit


def irregularities(rows: list[Row], when: Floats, local: Floats, unit: str, labels: list[str]) -> list[str]:
    """Notices of repeats, and of gaps that its calendar does not explain."""
    notices, steps = [], np.diff(when)
    if len(repeats := np.flatnonzero(steps == 0) + 1):
        first = f"{labels[repeats[0]]} on line {rows[repeats[0]].line}"
        notices.append(f"a time is repeated in {len(repeats)} of its rows, first {first}; each row is a state")
    usual = np.median(steps[steps > 0]) if (steps > 0).any() and unit != "short" else np.inf
    gaps = np.flatnonzero(steps > GAP * usual)
    if len(gaps) and unit == "date":
        known = np.unique(local[~np.isnan(local)])
        gaps = gaps[~np.isin(local[gaps], known[:-1][calendar(known)[0]])]
    if len(gaps):
        longest = " to ".join(labels[gaps[steps[gaps].argmax()] :][:2])
        notices.append(f"gaps in its times: {len(gaps)}, the longest from {longest}; rows are taken as evenly spaced")
    return notices
