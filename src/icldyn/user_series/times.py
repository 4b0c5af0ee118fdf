"""Which columns tell the time, and what time they tell together."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from icldyn.arrays import Floats
from icldyn.user_series.cells import Row
from icldyn.user_series.dates import (
    DAY,
    HOUR,
    MONTH,
    direction,
    in_their_centuries,
    packed_dates,
    readings,
    short_readings,
)
from icldyn.user_series.grid import Grid, cell

_TIME = re.compile(r"(date|datetime|ds|time|timestamp|year|month|week|day|hour|t|step|index|id|unnamed: ?0)s?", re.I)
# A number under any other name, such as t or month, may be a measurement or go round, and is never sorted by.
_ABSOLUTE = re.compile(r"(date|datetime|ds|timestamp|year)s?", re.I)
# A column with such a name, or one of _PARTS, tells apart the rows of one day or year, and not several series.
_FINER = "(date|da|doy|time|hhmm|min|sec|second)s?"
_CLOCK = re.compile(r"\d\d?:\d\d[\d:.]*( ?[ap]m)?", re.I)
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
    unit: str  # number; or, all in seconds, date, clock or short (a date that may lack its year)


def bare(name: str) -> str:
    """Without its unit."""
    return re.sub(r"\s*[(\[].*", "", name)


def names_time(name: str) -> bool:
    return bool(_TIME.fullmatch(bare(name)))


def names_finer_time(name: str) -> bool:
    return any(re.fullmatch(names, bare(name), re.I) for names in (_FINER, *_PARTS))


def find_times(grid: Grid, rows: list[Row], value: int, named: int | None) -> Times | None:
    """The ``named`` column; or else the first there is of dates, a year, short dates and a count with a time's name."""
    texts = {column: [cell(row, column) for row in rows] for column in range(grid.width) if column != value}
    clocks = [column for column, cells in texts.items() if _CLOCK.fullmatch(cells[len(cells) // 2])]
    found = []
    for column in texts if named is None else [named]:
        name, dated = bare(grid.name(column)), column not in grid.numeric and column not in clocks
        year = bool(re.fullmatch("years?|yr|yy|yyyy", name, re.I))
        if named is not None or column not in grid.numeric or names_time(name) or year:
            ways, counted = readings(texts[column]), column in grid.numeric and not packed_dates(texts[column])
            dated |= name.lower() == "date" and column in grid.numeric and not counted
            unit = "clock" if column in clocks else "number" if counted else "date"
            ways = [in_their_centuries(way, 100) if year and np.nanmax(way) < 100 else way for way in ways]
            # Up to 31, a number may be a day of the month, which goes round.
            by_name = bool(_ABSOLUTE.fullmatch(name)) and any(np.nanmax(way) >= 32 for way in ways)
            times = Times([column], ways, dated or year or named is not None or by_name, unit)
            if (dated or year) and any((np.diff(np.sort(way)) == 0).any() for way in ways):
                times = _refined(times, grid, texts, clocks, in_years=not dated)
            if dated and not any(map(direction, ways)) and (short := short_readings(texts[column])):
                times, dated = Times([column], short, False, "short"), False
            if any(np.nanmin(way) < np.nanmax(way) for way in times.readings):
                ordered = any(map(direction, times.readings))
                found.append(((not dated, not times.absolute, times.unit != "short", not ordered), times))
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
