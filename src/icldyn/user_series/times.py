"""Which columns tell the time, and what time they tell together."""

import re
from typing import NamedTuple

import numpy as np

from icldyn.arrays import Floats
from icldyn.user_series.cells import SAMPLE, Row
from icldyn.user_series.dates import DAY, YEAR, Reading, number_formats, readings
from icldyn.user_series.grid import Grid, cell
from icldyn.user_series.numbers import is_missing, is_number, parse

PERIODS = ["day", "week", "month", "quarter", "year"]
FEWEST_TIMES = 6  # different texts, for a column to look like time though it cannot be read
# The parts of a time, by their columns' names; and by their cells, such as Q1, M01 or Jan.
_PARTS = {
    "year": ("year|yr|yy|yyyy|jahr|ann[ée]e|año", "(?!)"),
    "quarter": ("quarter|qtr", "q0?[1-4]"),
    "month": ("month|mon|mo|mm|monat|mois|mes", r"m[01]\d|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"),
    "week": ("week|wk", r"w\d\d?"),
    "day": ("day|dy|da|dd|doy|date|tag", "(?!)"),
    "hour": ("hour|hr|hh|time|hhmm", r"\d\d?:\d\d.*"),
    "minute": ("minute|min|mm", "(?!)"),
}
_WITH_YEAR = "{year} {month} {day}|{year} d {day}|{year} {day}|{year} w {week}|{year} {month}|{year} q{quarter}"
_STAMP = "date|datum|fecha|datetime|ds|timestamp|ts|unix|epochtime|unixtime"
_TIME = rf"{_STAMP}|time|zeit|t|step|timestep|period|epoch|second|sec|" + "|".join(name for name, _ in _PARTS.values())


class Times(NamedTuple):
    columns: list[int]
    texts: list[str]
    ways: list[Reading]  # such as day first and month first
    named: bool  # by its header or by the user
    absolute: bool  # so that rows may be sorted by it. A t may be a temperature, and a month goes round

    def unread(self) -> list[int]:
        return [row for row in np.flatnonzero(np.isnan(self.ways[0].local)) if not is_missing(self.texts[row])]

    def goes_round(self) -> bool:
        return len(set(self.texts)) <= len(self.texts) / 2

    def direction(self) -> int:
        return next(filter(None, (direction(instants(way)) for way in self.ways)), 0)


def direction(times: Floats) -> int:
    """1 if they never fall, −1 if they never rise, and otherwise 0."""
    signs = set(np.sign(np.diff(times[~np.isnan(times)]))) - {0}
    return int(signs.pop()) if len(signs) == 1 else 0


def instants(way: Reading) -> Floats:
    """Times that go round run on through the turn, if that leaves them in order. The latest stays as it is."""
    times = way.local - way.offsets
    if not way.cycle or not (known := ~np.isnan(times)).any():
        return times
    turned = times.copy()
    turned[known] = np.unwrap(times[known], period=way.cycle)
    if not direction(turned) or (way.unit in ("date", "number") and np.ptp(turned[known]) >= way.cycle):
        return times
    return turned + (times - turned)[np.nanargmax(turned)]


def bare(name: str) -> str:
    """Without its unit."""
    return re.sub(r"\s*[(\[].*", "", name)


def _called(names: str, name: str) -> bool:
    return bool(re.fullmatch(rf"(elapsed.?)?({names})([ _.]?(utc|local|no|num|[mun]s)|[ _](s|sec))?", bare(name), re.I))


def find_times(
    grid: Grid, rows: list[Row], value: int | None = None, spelling: str | None = None, named: int | None = None
) -> list[Times]:
    """Every column that looks like time. Dates come first, the finest first; then named columns; then a count."""
    texts = {column: [cell(row, column) for row in rows] for column in range(grid.width) if column != value}
    parts: dict[str, int] = {}
    for part, (names, form) in _PARTS.items():
        for column, cells in texts.items():
            fits = _called(names, grid.name(column)) or re.fullmatch(form, cells[len(cells) // 2], re.I)
            if fits and column not in parts.values():
                parts.setdefault(part, column)
    found = []
    for column in texts if named is None else [named]:
        if times := _of_column(grid, column, texts[column], named is not None, spelling):
            times = _with_parts(times, parts, texts) if column == parts.get("year") else times
            times = _with_clock(times, parts, texts)
            if len({text for text in times.texts if not is_missing(text)}) > 1:
                found.append(times._replace(absolute=times.absolute or named is not None))
    return sorted(found, key=_rank)


def _rank(times: Times) -> tuple[int, ...]:
    way = times.ways[0]
    period = min((PERIODS.index(period or "day") for period in set(way.periods)), default=len(PERIODS))
    kind = (0, period) if times.absolute or way.unit == "date" else (1, way.unit == "clock")
    return *kind, bool(times.unread()), not times.named, not times.direction()


def _of_column(grid: Grid, column: int, texts: list[str], asked: bool, spelling: str | None) -> Times | None:
    name, present = grid.name(column), [text for text in texts if not is_missing(text)]
    named, sample = asked or _called(_TIME, name), present[:: len(present) // SAMPLE + 1]
    if not present or (column in grid.numeric and not named and (grid.width == 1 or (column and not _stamps(sample)))):
        return None
    if spelling and _share_read(sample, [spelling]) > 0.5:
        ways = readings(texts, [spelling])
    elif all(map(is_number, present)):
        return _of_numbers(name, column, texts, named)
    elif _share_read(sample, None) > 0.5:
        ways = readings(texts, [spelling] if spelling else None)
    elif _is_count(sample, named):  # such as Week 3 or 20 s
        counts = _of_numbers(name, column, [re.sub(r"^[^\d-]+|\D+$", "", text) for text in texts], True)
        return counts and counts._replace(ways=[way._replace(unit="short") for way in counts.ways])
    else:
        dated = sum(
            bool(re.search(rf"\b{YEAR}\b|\d([/.-])\d+\1\d|\d:\d\d|^[^\W\d]{{3,5}}\.?[ -]\d\d$", t)) for t in sample
        )
        if not asked and (len(set(sample)) < FEWEST_TIMES or not (named or 2 * dated > len(sample))):
            return None
        return Times([column], texts, readings(texts, [spelling] if spelling else None), named, dated > 0)
    return Times([column], texts, ways, named, all("%y" in way.spelling.lower() for way in ways))


def _share_read(sample: list[str], formats: list[str] | None) -> float:
    return float(np.isfinite(readings(sample, formats)[0].local).mean())


def _is_count(sample: list[str], named: bool) -> bool:
    forms = {re.sub(r"-?\d+([.,]\d+)?", "9", text, count=1) for text in sample}
    words = re.fullmatch(r"(\D*?)[ _]?9\D*", forms.pop()) if len(forms) == 1 else None
    return bool(words and (named or _called(f"{_TIME}|fy", words[1])))


def _stamps(texts: list[str]) -> bool:
    """Whether these could be years, dates such as 20210331, or Unix times."""
    return all(re.fullmatch(rf"({YEAR}(\d\d){{0,5}}|[12]\d{{9}}(\d{{3}}){{0,3}})([.,]\d+)?", text) for text in texts)


def _of_numbers(name: str, column: int, texts: list[str], named: bool) -> Times | None:
    """With no time's name, they must step evenly, or be dates. If they fall they may be a time all the same."""
    present = [text for text in texts if not is_missing(text)]
    width, months = max(map(len, present)), any(re.fullmatch(r"\d{4}\.0\d", text) for text in present)
    # A spreadsheet drops a leading zero, and the last of 2021.10.
    whole = [text.ljust(7, "0") if months else text if "." in text else text.zfill(width) for text in texts]
    whole = ["" if is_missing(text) else filled for text, filled in zip(texts, whole, strict=True)]
    for formats in filter(None, number_formats(present, "dat" in name.lower())):
        if _share_read([text for text in whole[:SAMPLE] if text] or present, formats) == 1:
            dates = Times([column], texts, readings(whole, formats), named, "y" in formats[0].lower())
            years = 1970 + dates.ways[0].local / (365.25 * DAY)
            if not dates.unread() and np.nanmin(years) > 1600 and np.nanmax(years) < 2100:
                return dates if named or column == 0 or dates.direction() else None
    mark = "." if all(parse(text, ".") is not None for text in present) else ","
    values, year = np.array([parse(text, mark) for text in texts], float), _called(_PARTS["year"][0], name)
    steps, stamps = np.diff(values[~np.isnan(values)]), _stamps(present)
    usual = np.median(steps[steps != 0]) if steps.any() else 0
    even = (
        len(set(present)) > 4 and np.isclose(steps[steps != 0], usual, 0.01, 0.011 * (abs(usual) > 0.03)).mean() > 0.7
    )
    if not (named or (even and (usual > 0 or direction(values))) or (stamps and direction(values) < 0)):
        return None
    goes_round = _called("month|week|day|date|hour", name) and np.nanmax(values) <= 366 and not direction(values)
    cycle = 100 if year and np.nanmax(values) < 100 else (np.nanmax(values) - np.nanmin(values) + 1) * goes_round
    way = Reading("", values, "short" if goes_round else "number", ["year"] * len(texts) * year, cycle=cycle)
    absolute = year or (stamps and (named or even)) or (_called(_STAMP, name) and not goes_round)
    return Times([column], texts, [way], named, absolute)


def _with_parts(years: Times, parts: dict[str, int], texts: dict[int, list[str]]) -> Times:
    """A year, with the finest date that the other columns make of it. They are joined, and read as one cell is."""
    if years.ways[0].unit != "number":
        return years
    cells = {part: [re.sub(r"^[A-Za-z](?=\d)|\.0$", "", text) for text in texts[parts[part]]] for part in parts}
    full = instants(years.ways[0])
    century = 0 if (latest := np.nanmax(full)) >= 100 else 1900 if latest >= 69 else 2000  # as strptime has it
    cells["year"] = [f"{year + century:.0f}" for year in full]
    for recipe in _WITH_YEAR.split("|"):
        used = re.findall(r"{(\w+)}", recipe)
        if set(used) <= parts.keys() and (used != ["year", "day"] or len(set(cells["day"])) > 7):
            joined = [recipe.format(**{part: cells[part][row] for part in used}) for row in range(len(full))]
            times = Times([parts[part] for part in used], joined, readings(joined), True, "week" not in used)
            if not times.unread() and (
                used != ["year", "day"] or len(set(joined)) > len(joined) / 2 or "month" not in parts
            ):
                return times
    return years


def _with_clock(days: Times, parts: dict[str, int], texts: dict[int, list[str]]) -> Times:
    """Dates that repeat and have no time of day take it from the columns that hold one."""
    columns = [parts[part] for part in ("hour", "minute") if part in parts and parts[part] not in days.columns]
    whole_days = days.ways[0].unit in ("date", "short") and not np.nansum(days.ways[0].local % DAY)
    if "hour" not in parts or parts["hour"] not in columns or not whole_days or len(set(days.texts)) == len(days.texts):
        return days
    hours, minutes = texts[columns[0]], texts[columns[-1]] if len(columns) > 1 else ["0"] * len(days.texts)
    if all(text.isdecimal() for text in hours):  # 9, or 0930
        packed = max(map(int, hours)) > 24
        pairs = [divmod(int(h), 100) if packed else (h, m) for h, m in zip(hours, minutes, strict=True)]
        hours = [f"{hour}:{minute:0>2}" for hour, minute in pairs]
    else:
        columns = columns[:1]
    clock = readings(hours)[0]
    if clock.unit != "clock" or np.isnan(clock.local).any():
        return days
    seconds = clock.local - readings(["0:00"])[0].local
    ways = [way._replace(local=way.local + seconds, offsets=clock.offsets) for way in days.ways]
    return days._replace(columns=days.columns + columns, texts=list(map("{} {}".format, days.texts, hours)), ways=ways)
