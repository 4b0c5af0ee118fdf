"""The ways to read a column's cells as dates. A way is a format of ``strptime`` for a date's words and numbers."""

import re
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from dateutil import parser

from icldyn.arrays import Floats
from icldyn.user_series.numbers import is_missing

EPOCH, HOUR, DAY = datetime(1970, 1, 1), 3600, 86400
YEAR = r"(?:1[6-9]|20)\d\d"
# A cell that fits one of these can mean nothing else. q stands before a quarter's first month.
_CERTAIN = (
    "%Y %m %d|%Y %m %d %H|%Y %m %d %H %M|%Y %m %d %H %M %S|%Y%m%d|%Y %b %d|%d %b %Y|%b %d %Y|%d %b %y|%b %d %y|"
    "%Y d %j|%G w %V|w %V %G|%G w %V %u|%Y %m|%m %Y|%Y %b|%b %Y|%Y m %m|%Y q %m|q %m %Y|q %m %y|%Y|"
    "%Y annual|%Y q annual|%Y 13|%Y m 13"
)
_DOUBTFUL = "%d %m %Y|%m %d %Y|%d %m %y|%m %d %y|%y %m %d|%b %y|%m %y|%b %d|%d %b|%d %m|%m %d|%b|"
_MONTHS = " january february march april may june july august september october november december"
_FIELD = re.compile(r"\d+|[A-Za-z]+")
_PERIODS = {"%[dju]": "day", "%V": "week", "q %": "quarter", "%[mbB]": "month", "%[Yy]": "year", "": "day"}
_CLOCK = re.compile(
    r"T?(?<![\d+])(?P<hour>\d{1,3})(?P<rest>(?::\d\d){1,2}(?:[.,]\d+)?(?: ?[aApP]\.?[mM])?| ?[aApP][mM])(?![\d:])[ (]*"
    r"(?:(?:UTC|GMT)? ?(?P<offset>[+-]\d\d?(?::?\d\d)?|Z|UTC|GMT)\b)? ?(?P<zone>[A-Z]{1,4}T\b|[A-Z]\w+/[\w/]+)?"
)
_RESPELLED = {
    r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\bat\b|(?<!week )\bof\b|(?<=\d)t(?=\d)": " ",
    rf"^(fy|cy|yr|[xyf]) ?(?={YEAR})|(?<=\d)([tz]|\+\d\d:\d\d)$|^week (of|ending)": "",
    r"(?:quarter|qtr|q) ?0?([1-4])(?!\d)|\b([1-4])q": lambda found: f" q {3 * int(found[1] or found[2]) - 2} ",
    r"week|wk": "w",
}


class Reading(NamedTuple):
    spelling: str  # the format that sets it apart from the others
    local: Floats  # seconds by the file's own clock, or plain numbers; NaN where a cell is blank or does not fit
    unit: str  # number, date, clock, or short: a time that lacks its year, or cannot be counted on from
    periods: list[str]  # of each cell
    offsets: Floats | float = 0.0
    cycle: float = 0.0  # after which it starts again, as a date with no year does


class Cell(NamedTuple):
    date: str  # its numbers and words, between spaces
    seconds: float = 0.0
    offset: float | None = None
    zone: str = ""


def taken_apart(text: str) -> Cell:
    """A remark in brackets is dropped, and a span of time stands for its start."""
    text = re.sub(r"(?<=\S) *[(\[](?!UTC|GMT).*[)\]]", "", " ".join(text.split()))
    for mark in re.finditer(r"(?<=....) ?(?:[/–-]|\bto\b) ?(?=....)", text):
        if _FIELD.sub("9", text[: mark.start()]) == _FIELD.sub("9", text[mark.end() :]):
            return taken_apart(text[: mark.start()])
    text = re.sub(r"(?<=\d{8})[T_ ](\d\d)(\d\d)(\d\d)?", lambda time: " " + ":".join(filter(None, time.groups())), text)
    with suppress(ValueError):
        if clock := _CLOCK.search(text):
            date = _fields(f"{text[: clock.start()]} {text[clock.end() :]}")
            seconds, offset = _clock(int(clock["hour"]), f"{clock['rest']} {clock['offset'] or ''}")
            return Cell(date, seconds, offset, clock["zone"] or "")
    return Cell(_fields(text) or "?")


@lru_cache(DAY)
def _clock(hour: int, rest: str) -> tuple[float, float | None]:
    """Seconds since midnight, and the offset. 24:00 is the next midnight."""
    offset = (time := parser.parse(f"{hour % 24}{rest}", default=EPOCH)).utcoffset()
    seconds = hour // 24 * DAY + (time.replace(tzinfo=None) - EPOCH).total_seconds()
    return seconds, None if offset is None else offset.total_seconds()


@lru_cache(4096)
def _fields(text: str) -> str:
    text = text.lower()
    for pattern, spelling in _RESPELLED.items():
        text = re.sub(pattern, spelling, text)  # type: ignore[call-overload]
    return " ".join(field[:3] if f" {field}" in _MONTHS else field for field in _FIELD.findall(text))


def _parsed(text: str, spelling: str) -> tuple[float, float] | None:
    """Seconds and offset. A week starts on Monday, and a date with no year lies in a leap year."""
    if spelling.count(" ") != text.count(" ") or (spelling == "%Y%m%d" and len(text) != len("20210331")):
        return None
    if "%V" in spelling and "%u" not in spelling:
        text, spelling = f"{text} 1", f"{spelling} %u"
    if not re.search("%[YyG]", spelling):
        text, spelling = f"{text} 2000", f"{spelling} %Y"
    try:
        time = datetime.strptime(text, spelling)
    except (ValueError, re.error):
        return None
    return (time.replace(tzinfo=None) - EPOCH).total_seconds(), (time.utcoffset() or EPOCH - EPOCH).total_seconds()


def _reading(cells: list[Cell], spelling: str, known: dict[str, tuple[float, float, str]]) -> Reading:
    rows = [known.get(cell.date, (np.nan, 0.0, "")) for cell in cells]
    local = np.array([row[0] + cell.seconds for row, cell in zip(rows, cells, strict=True)])
    offsets = np.array([cell.offset or row[1] for row, cell in zip(rows, cells, strict=True)])
    periods = [row[2] for row in rows]
    if not re.search("%[YyG]", spelling):
        dated = bool(re.search("%[dmbBj]", spelling))
        return Reading(spelling, local, "short" if dated else "clock", periods, offsets, DAY * (366 if dated else 1))
    unit = "short" if "year" in periods else "date"
    if len(set(offsets)) > 4:  # such as 09:00-10:00, where they are the ends of spans
        offsets, unit = 0 * offsets, "short"
    return Reading(spelling, local, unit, periods, offsets, 36525 * DAY * ("%y" in spelling))


def _fitting(cells: list[Cell], spelling: str) -> dict[str, tuple[float, float, str]]:
    period = next(name for pattern, name in _PERIODS.items() if re.search(pattern, spelling))
    return {date: (*time, period) for date in {cell.date for cell in cells} if (time := _parsed(date, spelling))}


def readings(texts: list[str], formats: list[str] | None = None) -> list[Reading]:
    """Those that fit the most cells. Each of ``formats`` is for a whole cell, or for its date alone."""
    if all(is_missing(text) or _spans_two_years(text) for text in texts):
        texts = [text[:-3] for text in texts]
    apart = {text: Cell("?") if is_missing(text) else taken_apart(text) for text in set(texts)}
    cells, whole = [apart[text] for text in texts], [Cell(" ".join(text.split()) or "?") for text in texts]
    if formats:
        loose = [" ".join(re.findall(r"(?:%\w|[a-z])+", each.replace("%B", "%b"))) for each in formats]
        tried = [*((whole, each) for each in formats), *((cells, each) for each in loose)]
        found = [_reading(form, each, _fitting(form, each)) for form, each in tried]
    else:
        certain: dict[str, tuple[float, float, str]] = {}
        for each in _CERTAIN.split("|"):
            certain |= _fitting([cell for cell in apart.values() if cell.date not in certain], each)
        rest, short = [cell for cell in cells if cell.date not in certain], not re.search(YEAR, " ".join(certain))
        found = [_reading(cells, "%y" if short else "%Y", certain)]
        for each in _DOUBTFUL.split("|"):
            if fitting := _fitting(rest, each):
                found.append(_reading(cells, each, fitting | (certain if "%y" in each.lower() else {})))
    counts = [np.isfinite(way.local).sum() for way in found]
    found = [way for way, count in zip(found, counts, strict=True) if count == max(counts)]
    pointed = any(re.match(r"\d\d?\. ?\d\d?\b", text) for text in texts[:20])  # as in 1.3.2021, which is day first
    return [way for way in found if pointed and way.spelling.startswith("%d")] or found


def _spans_two_years(text: str) -> bool:
    """Such as 2011/12, which by itself could be a month."""
    years = re.fullmatch(r"\D*(\d{4})[/–-](\d\d)", text)
    return bool(years and (int(years[1]) + 1) % 100 == int(years[2]))


def packed_readings(texts: list[str], called_date: bool) -> list[Reading]:
    """Of numbers such as 20210331 or 2021.03. Every one must fit, and a year of two digits needs a date's header."""
    width, months = max(map(len, texts)), any(re.fullmatch(r"\d{4}\.0\d", text) for text in texts)
    # A spreadsheet drops a leading zero, and the last of 2021.10.
    whole = [t if is_missing(t) else t.ljust(7, "0") if months else t if "." in t else t.zfill(width) for t in texts]
    groups = [["%Y%m%d%H%M%S"[: width - 2]] * (width in range(6, 15, 2)), ["%d%m%Y", "%m%d%Y"] * (width == 8)]
    groups += [["%Y.%m", "%m.%Y"] * any(re.search(r"\.\d\d", text) for text in texts[:12])]
    groups += [["%d%m%y", "%m%d%y", "%y%m%d"] * (width == 6) + ["%d.%m"]] * called_date
    for formats in filter(None, groups):
        if np.isfinite(readings(whole[:3], formats)[0].local).any():
            years = 1970 + (ways := readings(whole, formats))[0].local / (365.25 * DAY)
            if all(1600 < year < 2100 or is_missing(text) for year, text in zip(years, texts, strict=True)):
                return ways
    return []
