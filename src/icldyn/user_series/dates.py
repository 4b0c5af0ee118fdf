"""Parse a column of dates in every way that fits it, such as day first and month first.

A *format* is one for ``strptime``. The built-in formats apply to a date in the standard spelling of ``date_text``, so
"%d %m %Y" fits both 31/03/2021 and 31.3.2021.
"""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

import numpy as np

from icldyn.user_series.date_text import DAY, EPOCH, NO_DATE, YEAR, DateText, split_date_and_time
from icldyn.user_series.numbers import is_missing
from icldyn.user_series.times import ParsedTimes, TimeUnit

# A date that fits one of these can mean nothing else, so one column may mix them. The first that fits is taken.
_UNAMBIGUOUS_FORMATS = [
    *("%Y %m %d", "%Y %m %d %H", "%Y %m %d %H %M", "%Y %m %d %H %M %S", "%Y%m%d"),
    *("%Y %b %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y"),
    "%Y d %j",  # a day of the year
    *("%G w %V", "w %V %G", "%G w %V %u"),  # ISO weeks
    *("%Y %m", "%m %Y", "%Y %b", "%b %Y", "%Y m %m"),  # months, the last as in 2021M03
    *("%Y q %m", "q %m %Y", "q %m %y"),  # quarters, by their first month
    "%Y",
    *("%Y annual", "%Y q annual", "%Y 13", "%Y m 13"),  # a whole year, as it is listed among its months or quarters
]
# A date may fit several of these, so each gives a parse of its own.
_AMBIGUOUS_FORMATS = [
    *("%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d"),
    *("%b %y", "%m %y"),
    *("%b %d", "%d %b", "%d %m", "%m %d", "%b"),  # with no year
    "",  # only a time of day
]
# What a date stands for, by the first of these patterns that its format has. With none of them, it is a day.
_PERIOD_BY_DIRECTIVE = {"%[dju]": "day", "%V": "week", "q %": "quarter", "%[mbB]": "month", "%[Yy]": "year"}
_YEAR_FIRST_BY_DIGITS = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}

_LEAP_YEAR = 2000  # a date with no year is put in this one, so that 29 February exists
_CENTURY = 36525 * DAY
MOST_OFFSETS = 4  # different offsets from UTC in one column


class _ParsedDate(NamedTuple):
    seconds: float  # since EPOCH
    offset: float  # from UTC, in seconds
    period: str


_UNPARSED = _ParsedDate(np.nan, 0.0, "")
_ParsedDates = dict[str, _ParsedDate]  # by their text


def has_year(date_format: str) -> bool:
    """Tell whether a format has a year, of two digits or of four."""
    return bool(re.search("%[YyG]", date_format))


def parse_dates(texts: list[str], formats: list[str] | None = None) -> list[ParsedTimes]:
    """Parse cells as dates, and return the parses that fit the most cells. There is always at least one.

    If any ``formats`` are given, they take the place of the built-in ones.
    """
    if all(is_missing(text) or _spans_two_years(text) for text in texts):
        texts = [text[: -len("/12")] for text in texts]
    split = {text: DateText(NO_DATE) if is_missing(text) else split_date_and_time(text) for text in set(texts)}
    cells = [split[text] for text in texts]
    parses = _parse_by_given_formats(texts, cells, formats) if formats else _parse_by_built_in_formats(cells)

    counts = [np.isfinite(parse.local).sum() for parse in parses]
    best = [parse for parse, count in zip(parses, counts, strict=True) if count == max(counts)]
    # By custom, a date with points is day first: 1.3.2021 is in March.
    has_points = any(re.match(r"\d\d?\. ?\d\d?\b", text) for text in texts[:20])
    day_first = [parse for parse in best if parse.date_format.startswith("%d")]
    return day_first if has_points and day_first else best


def _spans_two_years(text: str) -> bool:
    """Tell whether a cell is like the fiscal year 2011/12. By itself, that could be December 2011."""
    years = re.fullmatch(r"\D*(\d{4})[/–-](\d\d)", text)
    return years is not None and (int(years[1]) + 1) % 100 == int(years[2])


def _parse_by_given_formats(texts: list[str], cells: list[DateText], formats: list[str]) -> list[ParsedTimes]:
    """Try each format on the whole of each cell, and then on its date alone.

    So %d/%m/%Y also settles the order of day and month in "01/03/2021 09:30".
    """
    whole_cells = [DateText(" ".join(text.split()) if text.strip() else NO_DATE) for text in texts]
    attempts = [(whole_cells, date_format) for date_format in formats]
    attempts += [(cells, _for_standard_spelling(date_format)) for date_format in formats]
    return [_assemble(tried, date_format, _fitting_dates(tried, date_format)) for tried, date_format in attempts]


def _for_standard_spelling(date_format: str) -> str:
    """Respell a format as ``date_text`` respells a date: %d/%B/%Y becomes "%d %b %Y"."""
    return " ".join(re.findall(r"(?:%\w|[a-z])+", date_format.replace("%B", "%b")))


def _parse_by_built_in_formats(cells: list[DateText]) -> list[ParsedTimes]:
    """Make one parse from all the unambiguous formats, and one more for each ambiguous format that fits a date."""
    remaining = set(cells)
    unambiguous: _ParsedDates = {}
    for date_format in _UNAMBIGUOUS_FORMATS:
        unambiguous |= _fitting_dates(remaining, date_format)
        remaining = {cell for cell in remaining if cell.date not in unambiguous}
    # No one format describes this parse. What matters later is only whether its years have four digits or two.
    has_full_years = any(re.search(YEAR, date) for date in unambiguous)
    parses = [_assemble(cells, "%Y" if has_full_years else "%y", unambiguous)]

    for date_format in _AMBIGUOUS_FORMATS:
        if fitting := _fitting_dates(remaining, date_format):
            if has_year(date_format):  # 01/03/2021 may stand beside 2021-03-02, but Mar 01 may not
                fitting |= unambiguous
            parses.append(_assemble(cells, date_format, fitting))
    return parses


def _fitting_dates(cells: Iterable[DateText], date_format: str) -> _ParsedDates:
    """Parse each different date that fits the format."""
    periods = (period for directive, period in _PERIOD_BY_DIRECTIVE.items() if re.search(directive, date_format))
    period = next(periods, "day")
    fitting = {}
    for date in {cell.date for cell in cells}:
        if time := _parse_date(date, date_format):
            seconds = (time.replace(tzinfo=None) - EPOCH).total_seconds()
            offset = time.utcoffset()
            fitting[date] = _ParsedDate(seconds, 0.0 if offset is None else offset.total_seconds(), period)
    return fitting


def _parse_date(date: str, date_format: str) -> datetime | None:
    """Parse one date, or return None if it does not fit. A week stands for its Monday."""
    if date_format.count(" ") != date.count(" "):
        return None
    if date_format == "%Y%m%d" and len(date) != len("20210331"):  # strptime would read 202131 as 1 March
        return None
    if "%V" in date_format and "%u" not in date_format:
        date += " 1"
        date_format += " %u"
    if not has_year(date_format):
        date += f" {_LEAP_YEAR}"
        date_format += " %Y"
    try:
        return datetime.strptime(date, date_format)
    except (ValueError, re.error):
        return None


def _assemble(cells: list[DateText], date_format: str, parsed: _ParsedDates) -> ParsedTimes:
    """Add each cell's time of day to its parsed date, and work out what kind of time the column holds."""
    dates = [parsed.get(cell.date, _UNPARSED) for cell in cells]
    local = np.array([date.seconds + cell.seconds for date, cell in zip(dates, cells, strict=True)])
    offsets = np.array([cell.offset if cell.offset else date.offset for date, cell in zip(dates, cells, strict=True)])
    periods = [date.period for date in dates]

    if not has_year(date_format):
        has_day_or_month = re.search("%[dmbBj]", date_format)
        if has_day_or_month:
            return ParsedTimes(date_format, local, "ordinal", periods, offsets, cycle=366 * DAY)
        return ParsedTimes(date_format, local, "clock", periods, offsets, cycle=DAY)

    unit: TimeUnit = "ordinal" if "year" in periods else "date"
    if len(set(offsets)) > MOST_OFFSETS:  # they are the ends of spans: the -10:00 of 09:00-10:00 is no offset
        offsets = np.zeros_like(offsets)
        unit = "ordinal"
    return ParsedTimes(date_format, local, unit, periods, offsets, cycle=_CENTURY if "%y" in date_format else 0)


def parse_packed_dates(texts: list[str], is_named_date: bool) -> list[ParsedTimes]:
    """Parse numbers such as 20210331 or 2021.03 as dates. Return no parse unless every number is a date.

    Too many numbers look like 310321 or 31.03, so those are tried only if the column's name says "date".
    """
    width = max(map(len, texts))
    restored = _with_zeros_restored(texts, width)
    for formats in _packed_formats(texts, width, is_named_date):
        is_worth_parsing_all = np.isfinite(parse_dates(restored[:3], formats)[0].local).any()
        if not is_worth_parsing_all:
            continue
        parses = parse_dates(restored, formats)
        years = EPOCH.year + parses[0].local / (365.25 * DAY)
        if all(1600 < year < 2100 or is_missing(text) for year, text in zip(years, texts, strict=True)):
            return parses
    return []


def _with_zeros_restored(texts: list[str], width: int) -> list[str]:
    """Put back the zeros that a spreadsheet drops: the first of 01032021, and the last of the month 2021.10."""
    if any(re.fullmatch(r"\d{4}\.0\d", text) for text in texts):
        return [text if is_missing(text) else text.ljust(len("2021.10"), "0") for text in texts]
    return [text if is_missing(text) or "." in text else text.zfill(width) for text in texts]


def _packed_formats(texts: list[str], width: int, is_named_date: bool) -> Iterator[list[str]]:
    """Yield groups of formats for numbers of this many characters, the likeliest group first."""
    if width in _YEAR_FIRST_BY_DIGITS:
        yield [_YEAR_FIRST_BY_DIGITS[width]]
    if width == len("31032021"):
        yield ["%d%m%Y", "%m%d%Y"]
    if any(re.search(r"\.\d\d", text) for text in texts[:12]):
        yield ["%Y.%m", "%m.%Y"]
    if is_named_date and width == len("310321"):
        yield ["%d%m%y", "%m%d%y", "%y%m%d", "%d.%m"]
    elif is_named_date:
        yield ["%d.%m"]
