"""Split the text of a date into its date and its time of day, and spell the date in one standard way.

"Tue, 2nd of March 2021 at 9:30" becomes the date "2 mar 2021" and 34,200 seconds. A few formats in ``dates`` can then
cover many spellings.
"""

import re
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from dateutil import parser

EPOCH = datetime(1970, 1, 1)  # times are counted in seconds from here
HOUR = 3600
DAY = 86400
YEAR = r"(?:1[6-9]|20)\d\d"  # the pattern of a year from 1600 to 2099
NO_DATE = "?"  # it fits no format, unlike the empty date of a cell that has only a time of day

_FIELD = re.compile(r"\d+|[A-Za-z]+")
_REMARK = re.compile(r"(?<=\S) *[(\[](?!UTC|GMT).*[)\]]")  # as in Mar 07 (est.)
_SPAN_MARK = re.compile(r"(?<=....) ?(?:[/–-]|\bto\b) ?(?=....)")  # with at least four characters on each side
_PACKED_TIME = re.compile(r"(?<=\d{8})[T_ ](\d\d)(\d\d)(\d\d)?")  # as in 20210301T093000

_HOUR = r"(?<![\d+])(?P<hour>\d{1,3})"
_AFTER_HOUR = r"(?P<after_hour>(?::\d\d){1,2}(?:[.,]\d+)?(?: ?[aApP]\.?[mM])?| ?[aApP][mM])"  # :30:05.5, :30 pm or pm
_OFFSET = r"(?:UTC|GMT)? ?(?P<offset>[+-]\d\d?(?::?\d\d)?|Z|UTC|GMT)\b"  # +01:00, -0530, GMT+2 or Z
_ZONE = r"(?P<zone>[A-Z]{1,4}T\b|[A-Z]\w+/[\w/]+)"  # CET or Asia/Tokyo
_TIME_OF_DAY = re.compile(rf"T?{_HOUR}{_AFTER_HOUR}(?![\d:])[ (]*(?:{_OFFSET})? ?{_ZONE}?")

# These apply to a date in lower case.
_FILLERS = [
    r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*",
    r"(?<=\d)(st|nd|rd|th)\b",
    r"\bat\b",
    r"(?<!week )\bof\b",
    r"(?<=\d)t(?=\d)",  # 2021-03-01t09
]
_PREFIXES_AND_SUFFIXES = [
    rf"^(fy|cy|yr|[xyf]) ?(?={YEAR})",  # fy2021; or x2021, as R names a column
    r"(?<=\d)([tz]|\+\d\d:\d\d)$",  # 2021-03-01z: a zone with no time of day
    r"^week (of|ending)",
]
_QUARTER = re.compile(r"(?:quarter|qtr|q) ?0?([1-4])(?!\d)|\b([1-4])q")  # quarter 2, q2 or 2q
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)


class DateText(NamedTuple):
    """A cell's date, which is still text, and its time of day."""

    date: str  # its numbers and words, between single spaces
    seconds: float = 0.0  # since midnight
    offset: float | None = None  # from UTC, in seconds
    zone: str = ""  # a name such as CET. It is only copied into labels, and moves no time


def split_date_and_time(text: str) -> DateText:
    """Split a cell into its date and its time of day. A remark in brackets is dropped, and a span gives its start."""
    text = _REMARK.sub("", " ".join(text.split()))
    start = _start_of_span(text)
    if start is not None:
        return split_date_and_time(start)

    text = _PACKED_TIME.sub(_with_colons, text)
    if time := _TIME_OF_DAY.search(text):
        with suppress(ValueError):  # 12:75 only looks like a time
            date = _standard_spelling(f"{text[: time.start()]} {text[time.end() :]}")
            written = time.groupdict(default="")
            seconds, offset = _parse_time_of_day(int(written["hour"]), f"{written['after_hour']} {written['offset']}")
            return DateText(date, seconds, offset, written["zone"])
    date = _standard_spelling(text)
    return DateText(date if date else NO_DATE)


def _start_of_span(text: str) -> str | None:
    """Return the first half of a span such as 2021-03-01/2021-03-07, whose two halves have the same form."""
    for mark in _SPAN_MARK.finditer(text):
        start, end = text[: mark.start()], text[mark.end() :]
        if _FIELD.sub("9", start) == _FIELD.sub("9", end):
            return start
    return None


def _with_colons(packed_time: re.Match[str]) -> str:
    return " " + ":".join(part for part in packed_time.groups() if part)


@lru_cache(maxsize=DAY)  # an entry for each second of the day
def _parse_time_of_day(hour: int, after_hour: str) -> tuple[float, float | None]:
    """Return the seconds since midnight, and the offset from UTC if there is one. 24:00 is the next midnight."""
    days, hour = divmod(hour, 24)
    time = parser.parse(f"{hour}{after_hour}", default=EPOCH)
    offset = time.utcoffset()
    seconds = days * DAY + (time.replace(tzinfo=None) - EPOCH).total_seconds()
    return seconds, None if offset is None else offset.total_seconds()


@lru_cache(maxsize=4096)
def _standard_spelling(date: str) -> str:
    """Keep a date's numbers and the words that matter, in lower case and between single spaces.

    A month's name is cut to three letters, and "week" to w. A quarter is q and its first month: Q2 becomes "q 4".
    """
    date = re.sub("|".join(_FILLERS), " ", date.lower())
    date = re.sub("|".join(_PREFIXES_AND_SUFFIXES), "", date)
    date = _QUARTER.sub(_as_first_month, date)
    date = re.sub(r"week|wk", "w", date)
    return " ".join(field[:3] if _starts_a_month(field) else field for field in _FIELD.findall(date))


def _as_first_month(quarter: re.Match[str]) -> str:
    number = int(quarter[1] if quarter[1] else quarter[2])
    return f" q {3 * number - 2} "


def _starts_a_month(word: str) -> bool:
    return any(month.startswith(word) for month in _MONTHS)
