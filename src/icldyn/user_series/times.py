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
_CLOCK = re.compile(r"\d\d?:\d\d[\d:.]*( ?[ap]m)?", re.I)
# pandas would also take 2nd or 10-20 for a date.
_DATE_LIKE = re.compile(r"\d{4}|\d[/.-]\d+[/.-]\d|\d:\d\d|[a-z]{3}\W+\d|\d\W?[a-z]{3}", re.I)
_THREE_NUMBERS = r"^(\d\d?)[/.-]\d\d?[/.-]\d\d"
# The names of columns that refine a year or a date, and their units: in months if negative, or else in seconds.
_PARTS = {
    "quarter|qtr": -3,
    "month|mon|mo|mm": -1,
    "week": 604800,
    "day|dy|dd": 86400,
    "hour|hr|hh": 3600,
    "minute": 60,
}


class Times(NamedTuple):
    """``readings`` has each way to read the columns, such as day first and month first, with NaN for a blank."""

    columns: list[int]
    readings: list[Floats]
    absolute: bool
    unit: str  # number; or date or clock, which are both in seconds


def _bare(name: str) -> str:
    return re.sub(r"\s*[(\[].*", "", name)


def names_time(name: str) -> bool:
    return bool(_TIME.fullmatch(_bare(name)))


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
    if numeric and _are_compact(texts):
        texts, numeric = [f"{text[:4]}-{text[4:6]}-{text[6:]}" for text in texts], False
    found = [np.array([parse(text, mark) for text in texts], float) for mark in ".,"] if numeric else [*_dates(texts)]
    counts = [np.isfinite(times).sum() for times in found]
    return [times for times, count in zip(found, counts, strict=True) if count >= max(*counts, 0.9 * present, 1)]


def _are_compact(texts: list[str]) -> bool:
    """Dates such as 20210331."""
    return all(re.fullmatch(r"(1[89]|20)\d\d[01]\d[0-3]\d", text) for text in texts)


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
    for suffix, spelling in (("", "%b-%y"), ("", "%m/%Y"), ("-1", "%G-W%V-%u")):  # which pandas would not guess
        yield _seconds(pd.to_datetime(cells + suffix, format=spelling, errors="coerce", utc=True))


def find_times(grid: Grid, rows: list[Row], value: int, named: int | None) -> Times | None:
    """The ``named`` column; or else a column of dates, a year, or a count with a time's name, in that order."""
    texts = {column: [cell(row, column) for row in rows] for column in range(grid.width) if column != value}
    clocks = [column for column, cells in texts.items() if _CLOCK.fullmatch(cells[len(cells) // 2])]
    found = []
    for column in texts if named is None else [named]:
        name, dated = _bare(grid.name(column)), column not in grid.numeric and column not in clocks
        year = bool(re.fullmatch("years?|yr|yyyy", name, re.I))
        dated |= name.lower() == "date" and len(texts[column][0]) == len("20210331")
        if named is not None or column not in grid.numeric or names_time(name) or year:
            ways, counted = readings(texts[column]), column in grid.numeric and not _are_compact(texts[column])
            unit = "clock" if column in clocks else "number" if counted else "date"
            times = Times([column], ways, dated or year or named is not None or bool(_ABSOLUTE.fullmatch(name)), unit)
            if (dated or year) and any((np.diff(np.sort(way)) == 0).any() for way in ways):
                times = _refined(times, grid, texts, clocks, in_years=not dated)
            if any(np.nanmin(way) < np.nanmax(way) for way in times.readings):
                found.append(((not dated, not times.absolute, not any(map(direction, times.readings))), times))
    return min(found, key=lambda entry: entry[0])[1] if found else None


def _refined(times: Times, grid: Grid, texts: dict[int, list[str]], clocks: list[int], in_years: bool) -> Times:
    """With the columns that hold its month, day, hour and so on."""
    months, seconds, columns = np.zeros(1), np.zeros(1), list(times.columns)
    for names, unit in _PARTS.items():
        column = next((c for c in texts if re.fullmatch(names, _bare(grid.name(c)), re.I)), None)
        if column is not None and (in_years or 0 < unit < 86400) and (counts := _counts(texts[column])) is not None:
            months, seconds = months - min(unit, 0) * (counts - 1), seconds + max(unit, 0) * counts
            columns.append(column)
    if clocks and (clock := readings(texts[clocks[0]])):
        seconds, columns = seconds + clock[0] % 86400, [*columns, clocks[0]]
    if len(columns) == 1:
        return times

    def start(way: Floats) -> Floats:
        month = (way - 1970) * 12 + months
        return np.nan_to_num(month).astype("datetime64[M]").astype("datetime64[s]").astype(float) + 0 * month

    return Times(columns, [(start(way) if in_years else way) + seconds for way in times.readings], True, "date")


def _counts(texts: list[str]) -> Floats | None:
    """Of such as 3, Q3 or Mar."""
    cells = pd.Series(texts)
    named = pd.to_datetime(cells.str[:3], format="%b", errors="coerce").dt.month
    counts = cells.str.extract(r"^[A-Za-z]?(\d{1,3})(?:\.0)?$")[0].astype(float).fillna(named).to_numpy()
    return counts if np.isfinite(counts).sum() >= 0.9 * sum(map(bool, texts)) else None
