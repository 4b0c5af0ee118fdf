"""Which columns tell the time, and what time they tell."""

import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from icldyn.arrays import Floats
from icldyn.user_series.cells import SAMPLE, Row
from icldyn.user_series.grid import Grid, cell
from icldyn.user_series.numbers import is_missing, is_number, parse

_TIME = re.compile(r"(date|datetime|ds|time|timestamp|year|month|week|day|hour|t|step|index|id|unnamed: ?0)s?", re.I)
# A number under any other name, such as t or month, may be a measurement or go round, and is never sorted by.
_ABSOLUTE = re.compile(r"(date|datetime|ds|timestamp|year)s?", re.I)
# A column with such a name tells apart the rows of one day or year, and not several series.
_FINER = re.compile(r"(date|da|doy|time|hhmm|min|mm|sec|second)s?", re.I)
_CLOCK = re.compile(r"\d\d?:\d\d[\d:.]*( ?[ap]m)?", re.I)
# pandas would also take 2nd or 10-20 for a date.
_DATE_LIKE = re.compile(r"\d{4}|\d[/.-]\d+[/.-]\d|\d:\d\d|[a-z]{3}\W+\d|\d\W?[a-z]{3}", re.I)
_THREE_NUMBERS = r"^(\d\d?)[/.-]\d\d?[/.-]\d\d"
# Dates with no separators. One of a group is tried only if none of an earlier group fits.
_PACKED = ["%Y%m %Y%m%d %Y%m%d%H %Y%m%d%H%M %Y%m%d%H%M%S", "%m.%Y %d%m%Y %m%d%Y %d%m%y %m%d%y %y%m%d"]
HOUR, DAY, MONTH = 3600, 86400, 31 * 86400
# The names of columns that refine a year or a date, from the finest up, and the most seconds in one of each.
_PARTS = {
    "minute": 60,
    "hour|hr|hh": HOUR,
    "day|dy|dd": DAY,
    "week": 7 * DAY,
    "month|mon|mo|mm": MONTH,
    "quarter|qtr": 3 * MONTH,
}


class Times(NamedTuple):
    """``readings`` has each way to read the columns, such as day first and month first, with NaN for a blank."""

    columns: list[int]
    readings: list[Floats]
    absolute: bool
    unit: str  # number; or date or clock, which are both in seconds


def bare(name: str) -> str:
    """Without its unit."""
    return re.sub(r"\s*[(\[].*", "", name)


def names_time(name: str) -> bool:
    return bool(_TIME.fullmatch(bare(name)))


def names_finer_time(name: str) -> bool:
    return bool(_FINER.fullmatch(bare(name)))


def direction(times: Floats) -> int:
    """1 if they never fall, −1 if they never rise, and otherwise 0."""
    signs = set(np.sign(np.diff(times[~np.isnan(times)]))) - {0}
    return int(signs.pop()) if len(signs) == 1 else 0


def readings(texts: list[str]) -> list[Floats]:
    """As numbers, or as dates in seconds. A reading must fit nine in ten of the cells, and as many as any other."""
    if not texts or (len(texts) > 2 * SAMPLE and not readings(texts[:: len(texts) // SAMPLE])):
        return []
    present = sum(not is_missing(text) for text in texts)
    numeric = 2 * sum(map(is_number, texts)) > present
    if numeric and (dates := _packed_dates(texts)):
        return dates if max(map(len, texts)) > len("310321") else list(map(_in_their_centuries, dates))
    found = [np.array([parse(text, mark) for text in texts], float) for mark in ".,"] if numeric else [*_dates(texts)]
    if not numeric and not any(re.search(r"\d{4}", text) for text in texts):
        found = list(map(_in_their_centuries, found))
    counts = [np.isfinite(times).sum() for times in found]
    return [times for times, count in zip(found, counts, strict=True) if count >= max(*counts, 0.9 * present, 1)]


def _in_their_centuries(times: Floats, century: float = 36525 * DAY) -> Floats:
    """Years of two digits run on past 99, if that leaves them in order within a century. The latest stays as it is."""
    turned = times.copy()
    turned[~np.isnan(times)] = np.unwrap(times[~np.isnan(times)], period=century)
    if not direction(turned) or np.nanmax(turned) - np.nanmin(turned) >= century:  # that may be several series
        return times
    return turned + (times - turned)[np.nanargmax(turned)]


def _packed_dates(texts: list[str]) -> list[Floats]:
    """Such as 20210331, or 1042021 where a spreadsheet has dropped the leading zero. Every cell must fit."""
    cells = pd.Series([None if is_missing(text) else text for text in texts], dtype="string")
    width = cells.str.len().max()
    for group in _PACKED:
        spellings = [spelling for spelling in group.split() if len(pd.Timestamp(0).strftime(spelling)) == width]
        found = [pd.to_datetime(cells.str.zfill(width), format=each, errors="coerce", utc=True) for each in spellings]
        if fitting := [dates for dates in found if (dates.dt.year.between(1800, 2099) | cells.isna()).all()]:
            return list(map(_seconds, fitting))
    return []


def _seconds(dates: pd.Series) -> Floats:
    return (dates - pd.Timestamp(0, tz="UTC").as_unit("s")).dt.total_seconds().to_numpy()


def _dates(texts: list[str]) -> Iterator[Floats]:
    """pandas reads each cell by itself, and takes 13/01 as day first even if told otherwise, so that is checked."""
    cells = pd.Series([text if _DATE_LIKE.search(text) and not is_number(text) else "" for text in texts])
    leading = cells.str.extract(_THREE_NUMBERS)[0].astype(float)
    for first in ("month", "day", "year") if leading.notna().any() else ("month",):
        with warnings.catch_warnings(action="ignore"):
            order = {"dayfirst": first == "day", "yearfirst": first == "year"}
            dates = pd.to_datetime(cells, format="mixed", errors="coerce", utc=True, **order)
        times = _seconds(dates.where(leading.isna() | (leading == getattr(dates.dt, first) % 100)))
        if first != "year" or direction(times) or "-" in cells.iloc[0]:  # 21.03.01 is seldom in 2021
            yield times
    # pandas would not guess these.
    for suffix, spelling in (("", "%b-%y"), ("", "%m/%Y"), ("", "%YM%m"), ("-1", "%G-W%V-%u")):
        yield _seconds(pd.to_datetime(cells + suffix, format=spelling, errors="coerce", utc=True))


def find_times(grid: Grid, rows: list[Row], value: int, named: int | None) -> Times | None:
    """The ``named`` column; or else a column of dates, a year, or a count with a time's name, in that order."""
    texts = {column: [cell(row, column) for row in rows] for column in range(grid.width) if column != value}
    clocks = [column for column, cells in texts.items() if _CLOCK.fullmatch(cells[len(cells) // 2])]
    found = []
    for column in texts if named is None else [named]:
        name, dated = bare(grid.name(column)), column not in grid.numeric and column not in clocks
        year = bool(re.fullmatch("years?|yr|yy|yyyy", name, re.I))
        if named is not None or column not in grid.numeric or names_time(name) or year:
            ways, counted = readings(texts[column]), column in grid.numeric and not _packed_dates(texts[column])
            dated |= name.lower() == "date" and column in grid.numeric and not counted
            unit = "clock" if column in clocks else "number" if counted else "date"
            ways = [_in_their_centuries(way, 100) if year and np.nanmax(way) < 100 else way for way in ways]
            # Up to 31, a number may be a day of the month, which goes round.
            by_name = bool(_ABSOLUTE.fullmatch(name)) and any(np.nanmax(way) >= 32 for way in ways)
            times = Times([column], ways, dated or year or named is not None or by_name, unit)
            if (dated or year) and any((np.diff(np.sort(way)) == 0).any() for way in ways):
                times = _refined(times, grid, texts, clocks, in_years=not dated)
            if any(np.nanmin(way) < np.nanmax(way) for way in times.readings):
                found.append(((not dated, not times.absolute, not any(map(direction, times.readings))), times))
    return min(found, key=lambda entry: entry[0])[1] if found else None


def _refined(times: Times, grid: Grid, texts: dict[int, list[str]], clocks: list[int], in_years: bool) -> Times:
    """With the columns that hold its month, day, hour and so on, unless it has its time of day already.

    A part that a finer one does not fit into is left out, as a quarter is beside the month of the year.
    """
    if not in_years and any((np.diff(np.unique(way)) < DAY - HOUR).any() for way in times.readings):
        return times
    months: Floats = np.zeros(1)
    seconds, columns, filled = months, list(times.columns), 0.0
    if clocks and (clock := readings(texts[clocks[0]])):
        seconds, columns, filled = clock[0] % DAY, [*columns, clocks[0]], float(np.nanmax(clock[0] % DAY))
    for names, unit in _PARTS.items():
        column = next((c for c in texts if re.fullmatch(names, bare(grid.name(c)), re.I)), None)
        if column is None or unit <= filled or not (in_years or unit < DAY):
            continue
        if (counts := _counts(texts[column])) is not None:
            past = counts - (unit >= DAY)  # days and all above them are counted from 1
            months, seconds = months + past * (unit // MONTH), seconds + past * (unit % MONTH)
            filled = float(np.nanmax(counts) - 1) * unit
            columns.insert(1, column)
    if len(columns) == 1:
        return times

    def start(way: Floats) -> Floats:
        century = 0 if (latest := np.nanmax(way)) >= 100 else 1900 if latest >= 69 else 2000  # as strptime has it
        month = (century + way - 1970) * 12 + months
        return np.nan_to_num(month).astype("datetime64[M]").astype("datetime64[s]").astype(float) + 0 * month

    return Times(columns, [(start(way) if in_years else way) + seconds for way in times.readings], True, "date")


def _counts(texts: list[str]) -> Floats | None:
    """Of such as 3, Q3 or Mar."""
    cells = pd.Series(texts)
    named = pd.to_datetime(cells.str[:3], format="%b", errors="coerce").dt.month
    counts = cells.str.extract(r"^[A-Za-z]?(\d{1,3})(?:\.0)?$")[0].astype(float).fillna(named).to_numpy()
    return counts if np.isfinite(counts).sum() >= 0.9 * sum(map(bool, texts)) else None
