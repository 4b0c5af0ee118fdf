"""Find the columns of a table that look like time, and rank them."""

import re
from collections.abc import Container

import numpy as np

from icldyn.arrays import Bools, Floats
from icldyn.user_series.cells import SAMPLE_SIZE, Row
from icldyn.user_series.date_text import YEAR
from icldyn.user_series.dates import has_year, parse_dates, parse_packed_dates
from icldyn.user_series.grid import Grid, without_unit
from icldyn.user_series.numbers import is_missing, is_number, parse_number
from icldyn.user_series.time_parts import PART_NAMES, find_part_columns, name_matches, with_finer_parts
from icldyn.user_series.times import PERIODS, ParsedTimes, TimeColumn, TimeUnit, direction

FEWEST_TIMES = 6  # different ones. A column with fewer may hold labels, such as the years of two experiments
FEWEST_EVEN_VALUES = 5  # different ones. Fewer may be evenly spaced by chance
LONGEST_DATE = 39  # characters. A longer text with a year or a colon in it is a remark or a path

# Patterns of columns' names.
_TIMESTAMP_NAMES = "date|datum|fecha|date.?time|ds|time.?stamp|ts|unix|(epoch|unix).?time(stamp)?"
_TIME_NAMES = "|".join([_TIMESTAMP_NAMES, "time|zeit|t|(time.?)?step|period|epoch|second|sec", *PART_NAMES.values()])
_CYCLIC_NAMES = "month|week|day|date|hour"
_COUNTER_NAME = re.compile(r"\b(m?s|sec\w*|step)\b", re.IGNORECASE)  # under it, 100101 is a count and not a date

# Patterns of cells.
_SIGNS_OF_A_DATE = [
    rf"(?<!\d){YEAR}",
    r"\d([/.-])\d+\1\d",  # 1/3/21
    r"\d:\d\d",  # 9:30
    r"^[^\W\d]{3,5}\.?[ -]\d\d$",  # févr.-21
]
_DATE_LIKE = re.compile("|".join(_SIGNS_OF_A_DATE))
_PACKED_DATE = rf"{YEAR}(\d\d){{0,5}}"  # from 2021 to 20210331093000
_UNIX_TIME = r"[12]\d{9}(\d{3}){0,3}"  # in seconds, milliseconds, microseconds or nanoseconds
_TIMESTAMP_LIKE = re.compile(rf"({_PACKED_DATE}|{_UNIX_TIME})([.,]\d+)?")


def find_time_columns(
    grid: Grid,
    rows: list[Row],
    value_columns: Container[int] = (),
    time_format: str | None = None,
    asked_column: int | None = None,
) -> list[TimeColumn]:
    """List the columns that look like time, the best first. The ``value_columns`` are not considered.

    If the user gave ``--time``, only that ``asked_column`` is tried.
    """
    texts = {column: [row.cell(column) for row in rows] for column in range(grid.width) if column not in value_columns}
    part_columns = find_part_columns(grid, texts)
    was_asked = asked_column is not None
    candidates = list(texts) if asked_column is None else [asked_column]

    time_columns = []
    for column in candidates:
        times = _as_times(grid, column, texts[column], was_asked, time_format)
        if times is None:
            continue
        has_repeats = len(set(texts[column])) < len(rows)
        if has_repeats:  # as a year does beside its months
            times = with_finer_parts(times, part_columns, texts, time_format)
        if len(set(_present(times.texts))) > 1:
            time_columns.append(times._replace(is_absolute=times.is_absolute or was_asked))
    return sorted(time_columns, key=_rank)


def _rank(times: TimeColumn) -> tuple[int, ...]:
    """Make a key that sorts the best column of times first. The kinds of column rank as follows:

    0. dates and years, the finest first;
    1. numbers with a time's name, such as t or step;
    2. only a few dates or years, which beside a column of steps are the names of experiments;
    3. anything else, with times of day last.

    Ties go to a column whose cells all parse, then to one with a time's name, and then to one that is in order.
    """
    parse = times.first_parse
    if times.is_absolute or parse.unit == "date":
        kind = 0 if len(set(times.texts)) >= FEWEST_TIMES else 2
        periods = {period if period else "day" for period in parse.periods}
        within_kind = min(map(PERIODS.index, periods), default=len(PERIODS))
    else:
        kind = 1 if times.is_named and parse.unit == "number" else 3
        within_kind = 1 if parse.unit == "clock" else 0
    return kind, within_kind, bool(times.unparsed_rows()), not times.is_named, times.direction() == 0


def _present(texts: list[str]) -> list[str]:
    return [text for text in texts if not is_missing(text)]


def _as_times(grid: Grid, column: int, texts: list[str], was_asked: bool, time_format: str | None) -> TimeColumn | None:
    """Parse a column as times, or return None if it does not look like time."""
    present = _present(texts)
    if not present:
        return None
    sample = present[:: len(present) // SAMPLE_SIZE + 1]
    name = grid.name(column)
    is_named = was_asked or name_matches(_TIME_NAMES, name)
    is_named_or_first = is_named or _comes_first(grid, column)
    holds_timestamps = grid.width > 1 and all(map(_TIMESTAMP_LIKE.fullmatch, sample))
    if column in grid.numeric and not (is_named_or_first or holds_timestamps):
        return None

    formats = _special_formats(name, sample[0], time_format)
    formats_fit = bool(formats) and _fit_dates(sample, formats).all()
    if all(map(is_number, present)) and not formats_fit:
        return _numbers_as_times(name, column, texts, is_named)
    if formats_fit or _fit_dates(sample).mean() > 0.5:
        parses = parse_dates(texts, formats if formats_fit or time_format else None)
        return TimeColumn([column], texts, parses, is_named, all(has_year(parse.date_format) for parse in parses))

    looks_like_dates = 2 * sum(map(_looks_like_a_date, sample)) > len(sample)
    if is_named_or_first and not looks_like_dates and _are_labelled_numbers(texts):
        label = re.sub(r"[\W\d]", "", sample[0])
        is_named = is_named or name_matches(_TIME_NAMES, label)
        return _numbers_as_times(name, column, [_without_label(text) for text in texts], is_named, "ordinal")

    # Times that cannot be parsed, such as "Mär 2021", are returned all the same. The file is then refused, where it
    # might otherwise be read in the wrong order.
    if was_asked or ((is_named or looks_like_dates) and len(set(sample)) >= FEWEST_TIMES):
        return TimeColumn([column], texts, parse_dates(texts, formats), is_named, is_absolute=looks_like_dates)
    return None


def _comes_first(grid: Grid, column: int) -> bool:
    """Tell whether it is the first of several columns, or the first of several columns of numbers."""
    return (column == 0 and grid.width > 1) or (len(grid.numeric) > 1 and column == grid.numeric[0])


def _special_formats(name: str, example: str, time_format: str | None) -> list[str]:
    """List the formats to try before the built-in ones: the user's, or those of 2021-09 and 202109 as weeks."""
    if time_format:
        return [time_format]
    if "week" in name.lower() and len(example) >= len("202109"):
        return ["%G-%V", "%G%V"]
    return []


def _fit_dates(texts: list[str], formats: list[str] | None = None) -> Bools:
    """Mark the cells that the best parse reads as dates."""
    return np.isfinite(parse_dates(texts, formats)[0].local)


def _looks_like_a_date(text: str) -> bool:
    before_brackets = without_unit(text)
    if len(before_brackets) > LONGEST_DATE:
        return False
    return bool(_DATE_LIKE.search(before_brackets if before_brackets else text))


def _are_labelled_numbers(texts: list[str]) -> bool:
    """Tell whether each cell is a number with the same words around it, such as "Week 3" or "20 s"."""
    labels = {re.sub(r"-?\d[\d.,]*", "", text, count=1) for text in _present(texts)}
    numbers = [number for number in map(_without_label, texts) if number]
    return len(labels) == 1 and bool(numbers) and all(map(is_number, numbers))


def _without_label(text: str) -> str:
    return re.sub(r"^[^\d-]+|\D+$", "", text)


def _numbers_as_times(
    name: str, column: int, texts: list[str], is_named: bool, unit: TimeUnit = "number"
) -> TimeColumn | None:
    """Parse a column of numbers as times, or return None if they look like measurements.

    Without a time's name, the numbers must be dates such as 20210331, or be evenly spaced, or be falling timestamps.
    Falling numbers are not passed over, because the file would then be read backwards in silence.
    """
    is_counter = bool(_COUNTER_NAME.search(name))
    parses = [] if is_counter else parse_packed_dates(texts, is_named_date="dat" in name.lower())
    if parses:
        dates = TimeColumn([column], texts, parses, is_named, is_absolute=parses[0].unit == "date")
        return dates if is_named or column == 0 or dates.direction() != 0 else None

    present = _present(texts)
    decimal = "." if all(parse_number(text, ".") is not None for text in present) else ","
    values = np.array([parse_number(text, decimal) for text in texts], float)
    sign = direction(values)
    usual_step = _even_step(values) if len(set(present)) >= FEWEST_EVEN_VALUES else None
    is_even = usual_step is not None
    # Steps that mostly rise may start again, where several series stand one after another.
    counts_steps = usual_step is not None and (usual_step > 0 or sign != 0)
    are_timestamps = all(map(_TIMESTAMP_LIKE.fullmatch, present))
    if not (is_named or counts_steps or (are_timestamps and sign < 0)):
        return None

    is_year = name_matches(PART_NAMES["year"], name)
    largest = np.nanmax(values)
    starts_again = name_matches(_CYCLIC_NAMES, name) and largest <= 366 and sign == 0  # as the days 30, 31, 1 do
    if is_year and largest < 100:
        cycle = 100
    elif starts_again:
        cycle = largest - np.nanmin(values) + 1
    else:
        cycle = 0
    # 202152 may be the last week of 2021, and then 202153 does not follow it.
    starts_with_a_year = bool(re.fullmatch(r"(19|20)\d{4,12}", present[-1])) and not is_counter
    if starts_again or starts_with_a_year:
        unit = "ordinal"

    is_named_timestamp = name_matches(_TIMESTAMP_NAMES, name) and not starts_again
    is_absolute = is_year or is_named_timestamp or (are_timestamps and (is_named or is_even))
    periods = ["year"] * len(texts) if is_year else []
    return TimeColumn([column], texts, [ParsedTimes("", values, unit, periods, cycle=cycle)], is_named, is_absolute)


def _even_step(values: Floats) -> float | None:
    """Return the median step if over 70% of the steps are within 1% of it, and otherwise None. Repeats are skipped."""
    steps = np.diff(values[~np.isnan(values)])
    steps = steps[steps != 0]
    if not len(steps):
        return None
    usual = np.median(steps)
    # Written to two decimals, months step by 0.08 or 0.09 of a year. Such slack would swamp a step of 0.03 or less.
    rounding = 0.011 if abs(usual) > 0.03 else 0.0
    is_usual = np.isclose(steps, usual, rtol=0.01, atol=rounding)
    return float(usual) if is_usual.mean() > 0.7 else None
