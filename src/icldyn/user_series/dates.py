"""What time a cell tells, however it is spelled."""

import re
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

from icldyn.arrays import Floats
from icldyn.user_series.cells import SAMPLE
from icldyn.user_series.numbers import is_missing, is_number, parse

# pandas would also take 2nd or 10-20 for a date.
_DATE_LIKE = re.compile(r"\d{4}|\d[/.-]\d+[/.-]\d|\d:\d\d|[a-z]{3}\W+\d|\d\W?[a-z]{3}|^\dQ\d\d$", re.I)
_THREE_NUMBERS = r"^(\d\d?)[/.-]\d\d?[/.-]\d\d"
# Dates with no separators. One of a group is tried only if none of an earlier group fits.
_PACKED = ["%Y%m %Y%m%d %Y%m%d%H %Y%m%d%H%M %Y%m%d%H%M%S", "%m.%Y %d%m%Y %m%d%Y %d%m%y %m%d%y %y%m%d"]
# Into spellings that pandas knows: quarters such as Q1 2021, 2021 Q1 or 1Q21; weeks; and East Asian dates.
_RESPELLED = {
    r"^(?:Q([1-4])[ '/-]*|([1-4])Q[ '/-]*)(\d{4}|\d\d)$": r"\1\2Q\3",
    r"^(\d{4})[ :/.]Q([1-4])$": r"\1Q\2",
    r"^(\d{4}) ?W(\d\d?)$": r"\1-W\2",
    r"^(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]": r"\1-\2-\3",
    r"^(\d{4})[年년] ?(\d\d?)[月월]$": r"\1-\2",
}
# Short dates, and how to complete each: a fiscal year; a month and a year of two digits; and two with no year.
_COMPLETED = {
    r"^(?:FY ?)?((?:18|19|20)\d\d)(?:[/–-]\d\d(?:\d\d)?)?$": r"\1-01-01",
    r"^(\d\d?(?=/)|\d\d|[A-Za-z]{3,9})[/ -]?(\d\d)$": r"\1/01/\2",
    r"^(\d\d?(?=[/.])|\d\d)[/.-](\d\d?)\.?( \d\d?:.*)?$": r"\1/\2/{year}\3",
    r"^((?:\d\d?[ -])?[A-Za-z]{3,9}(?:[ -]+\d\d?)?)( \d\d?:.*)?$": r"\1 {year}\2",
}
HOUR, DAY, MONTH = 3600, 86400, 31 * 86400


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
    if numeric and (dates := packed_dates(texts)):
        return dates if max(map(len, texts)) > len("310321") else list(map(in_their_centuries, dates))
    found = [np.array([parse(text, mark) for text in texts], float) for mark in ".,"] if numeric else [*_dates(texts)]
    if not numeric and not any(re.search(r"\d{4}", text) for text in texts):
        found = list(map(in_their_centuries, found))
    counts = [np.isfinite(times).sum() for times in found]
    return [times for times, count in zip(found, counts, strict=True) if count >= max(*counts, 0.9 * present, 1)]


def short_readings(texts: list[str]) -> list[Floats]:
    """Of such as 11/90, Mar 3 or 2020/21. These could be other things, so only readings that are in order count."""
    cells, found = pd.Series([" ".join(text.split()) for text in texts]), []
    for pattern, whole in _COMPLETED.items():
        if (~cells.str.match(pattern) & ~cells.map(is_missing)).mean() > 0.1:
            continue
        for year, days in ((2001, 365), (2004, 366)) if "{year}" in whole else ((None, None),):
            ways = readings(cells.str.replace(pattern, whole.format(year=year), regex=True).tolist())
            found += [_unwrapped(way, days * DAY) if days else way for way in ways]
    most = max((np.isfinite(way).sum() for way in found), default=0)
    return [way for way in found if np.isfinite(way).sum() == most and direction(way)]


def _unwrapped(times: Floats, period: float) -> Floats:
    turned = times.copy()
    turned[~np.isnan(times)] = np.unwrap(times[~np.isnan(times)], period=period)
    return turned


def in_their_centuries(times: Floats, century: float = 36525 * DAY) -> Floats:
    """Years of two digits run on past 99, if that leaves them in order within a century. The latest stays as it is."""
    turned = _unwrapped(times, century)
    if not direction(turned) or np.nanmax(turned) - np.nanmin(turned) >= century:  # that may be several series
        return times
    return turned + (times - turned)[np.nanargmax(turned)]


def packed_dates(texts: list[str]) -> list[Floats]:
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
    cells = pd.Series(texts).replace(_RESPELLED, regex=True)
    cells = cells.map(lambda text: text if _DATE_LIKE.search(text) and not is_number(text) else "")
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
