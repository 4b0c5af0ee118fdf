"""Join a time that is spread over several columns.

::

    year,month,day,hour,y
    2021,3,1,9,20.5           is read as the one cell "2021 3 1 9:00"
"""

import re
from itertools import product

import numpy as np

from icldyn.user_series.dates import parse_dates
from icldyn.user_series.grid import Grid, without_unit
from icldyn.user_series.times import TimeColumn

# Patterns of the names that a part's column may have. In YY,MM,DD,hh,mm the first mm is the month.
PART_NAMES = {
    "year": "year|yr|yy|yyyy|jahr|ann[ée]e|año",
    "quarter": "quarter|qtr",
    "month": "month|mon|mo|mm|monat|mois|mes",
    "week": "week|wk",
    "day": "day|dy|da|dd|doy|date|tag",
    "hour": "hour|hr|hh|he|hour.?ending|time|hhmm",
    "minute": "minute|min|mm",
}
# Patterns of the cells that give a part away, whatever its column's name.
_PART_CELLS = {
    "quarter": "q0?[1-4]",  # Q1
    "month": r"m[01]\d|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}",  # M01 or Jan
    "week": r"w\d\d?",  # W9
    "hour": r"\d\d?:\d\d.*",  # 9:30
}
# What may follow a year, the finest first. The letters are those of the formats in ``dates``.
_TEMPLATES_AFTER_YEAR = ["{month} {day}", "w {week} {day}", "d {day}", "{day}", "w {week}", "{month}", "q {quarter}"]

ColumnTexts = dict[int, list[str]]  # each column's cells


def name_matches(pattern: str, name: str) -> bool:
    """Tell whether a column's name fits the pattern, apart from its unit and the usual prefixes and suffixes.

    So "time" fits "Time (s)", "elapsed_time", "time_utc" and "time_ms".
    """
    suffix = r"[ _.]?(utc|local|no|num|[mun]s)|[ _](s|sec)"
    return bool(re.fullmatch(rf"(elapsed.?)?({pattern})({suffix})?", without_unit(name), re.IGNORECASE))


def find_part_columns(grid: Grid, texts: ColumnTexts) -> dict[str, int]:
    """Find the column of each part of a time that the table has: by its first cell, or else by its name."""
    part_columns: dict[str, int] = {}
    for part, names in PART_NAMES.items():
        candidates = [column for column, cells in texts.items() if _cell_shows_part(cells[0], part)]
        free = [column for column in texts if column not in part_columns.values()]
        candidates += [column for column in free if name_matches(names, grid.name(column))]
        if candidates:
            part_columns[part] = candidates[0]
    return part_columns


def _cell_shows_part(cell: str, part: str) -> bool:
    return part in _PART_CELLS and bool(re.fullmatch(_PART_CELLS[part], cell, re.IGNORECASE))


def with_finer_parts(
    times: TimeColumn, part_columns: dict[str, int], texts: ColumnTexts, time_format: str | None
) -> TimeColumn:
    """Extend a column of years or dates by the finest parts that give a time in every row, if any parts do."""
    part_cells = {part: [_bare_part(text) for text in texts[column]] for part, column in part_columns.items()}
    hours = part_cells.get("hour", [])
    uses_minute_column = "minute" in part_columns and bool(hours) and hours[0].isdecimal()
    if hours and all(map(str.isdecimal, hours)):
        part_cells["hour"] = _as_times_of_day(hours, part_cells.get("minute"))

    is_year = times.columns[0] == part_columns.get("year") and times.first_parse.unit == "number"
    has_time_of_day = ":" in times.texts[0]
    if not is_year and has_time_of_day:
        return times
    starts = _full_years(times) if is_year else times.texts
    date_templates = _TEMPLATES_AFTER_YEAR if is_year else [""]

    for date_template, hour_template in product(date_templates, ["{hour}", ""]):
        template = f"{date_template} {hour_template}"
        parts = re.findall(r"{(\w+)}", template)
        are_available = all(part in part_columns and part_columns[part] not in times.columns for part in parts)
        if not parts or not are_available:
            continue
        joined = []
        for row, start in enumerate(starts):
            cells = {part: part_cells[part][row] for part in parts}
            joined.append(f"{start} {template.format_map(cells)}")
        if "hour" in parts and uses_minute_column:
            parts.append("minute")
        extended = TimeColumn(
            columns=times.columns + [part_columns[part] for part in parts],
            texts=joined,
            parses=parse_dates(joined, [time_format] if time_format else None),
            is_named=times.is_named,
            # A week at the turn of the year may stand beside either year, so rows are not sorted by weeks.
            is_absolute=times.is_absolute and "week" not in parts,
        )
        if not extended.unparsed_rows():
            return extended
    return times


def _bare_part(text: str) -> str:
    """Drop the letter of Q1 or M01, and the .0 of a whole number that was saved as a float."""
    return re.sub(r"^[A-Za-z](?=\d)|\.0$", "", text)


def _as_times_of_day(hours: list[str], minutes: list[str] | None) -> list[str]:
    """Write whole numbers as times of day: 9 as 9:00, or with 30 minutes as 9:30; and 0930 as 9:30."""
    include_minutes = max(map(int, hours)) > 24
    if include_minutes:
        return [f"{int(hour) // 100}:{int(hour) % 100:02}" for hour in hours]
    if minutes is None:
        return [f"{hour}:00" for hour in hours]
    return [f"{hour}:{minute:0>2}" for hour, minute in zip(hours, minutes, strict=True)]


def _full_years(times: TimeColumn) -> list[str]:
    """Write years with four digits. As in ``strptime``, a latest year of 69 is 1969, and one of 68 is 2068."""
    years = times.first_parse.instants()
    latest = np.nanmax(years)
    if latest >= 100:
        century = 0
    elif latest >= 69:
        century = 1900
    else:
        century = 2000
    return [f"{year + century:.0f}" for year in years]
