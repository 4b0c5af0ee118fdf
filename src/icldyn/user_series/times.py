"""Which columns tell the time, and what time they tell together."""

import re
from collections.abc import Container
from itertools import product
from typing import NamedTuple

import numpy as np

from icldyn.arrays import Floats
from icldyn.user_series.cells import SAMPLE, Row
from icldyn.user_series.dates import YEAR, Reading, packed_readings, readings
from icldyn.user_series.grid import Grid, bare, cell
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
    "hour": ("hour|hr|hh|he|hour.?ending|time|hhmm", r"\d\d?:\d\d.*"),
    "minute": ("minute|min|mm", "(?!)"),
}
_WITH_YEAR = ["{month} {day}", "w {week} {day}", "d {day}", "{day}", "w {week}", "{month}", "q {quarter}"]
_DATE_LIKE = re.compile(rf"(?<!\d){YEAR}|\d([/.-])\d+\1\d|\d:\d\d|^[^\W\d]{{3,5}}\.?[ -]\d\d$")
_STAMP_LIKE = re.compile(rf"({YEAR}(\d\d){{0,5}}|[12]\d{{9}}(\d{{3}}){{0,3}})([.,]\d+)?")  # or a Unix time
_STAMP = "date|datum|fecha|date.?time|ds|time.?stamp|ts|unix|(epoch|unix).?time(stamp)?"
_TIME = rf"{_STAMP}|time|zeit|t|(time.?)?step|period|epoch|second|sec|" + "|".join(name for name, _ in _PARTS.values())


class Times(NamedTuple):
    columns: list[int]
    texts: list[str]
    ways: list[Reading]  # such as day first and month first
    named: bool  # by its header or by the user
    absolute: bool  # so that rows may be sorted by it. A t may be a temperature, and a month goes round

    def unread(self) -> list[int]:
        return [int(row) for row in np.flatnonzero(np.isnan(self.ways[0].local)) if not is_missing(self.texts[row])]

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


def _called(names: str, name: str) -> bool:
    return bool(re.fullmatch(rf"(elapsed.?)?({names})([ _.]?(utc|local|no|num|[mun]s)|[ _](s|sec))?", bare(name), re.I))


def find_times(
    grid: Grid, rows: list[Row], values: Container[int] = (), spelling: str | None = None, named: int | None = None
) -> list[Times]:
    """Every column that looks like time. Dates come first, the finest first; then named columns; then a count."""
    texts = {column: [cell(row, column) for row in rows] for column in range(grid.width) if column not in values}
    parts: dict[str, int] = {}
    for part, (names, form) in _PARTS.items():
        fitting = [column for column, cells in texts.items() if re.fullmatch(form, cells[0], re.I)]
        fitting += [column for column in texts if _called(names, grid.name(column)) and column not in parts.values()]
        parts |= {part: fitting[0]} if fitting else {}
    found = []
    for column in texts if named is None else [named]:
        if times := _of_column(grid, column, texts[column], named is not None, spelling):
            times = _refined(times, parts, texts, spelling) if len(set(texts[column])) < len(rows) else times
            if len({text for text in times.texts if not is_missing(text)}) > 1:
                found.append(times._replace(absolute=times.absolute or named is not None))
    return sorted(found, key=_rank)


def _rank(times: Times) -> tuple[int, ...]:
    """Beside a column of steps, two or three years or dates are the names of runs."""
    way = times.ways[0]
    period = min((PERIODS.index(period or "day") for period in set(way.periods)), default=len(PERIODS))
    dated, counts = times.absolute or way.unit == "date", times.named and way.unit == "number"
    kind = (2 * (len(set(times.texts)) < FEWEST_TIMES), period) if dated else (1 if counts else 3, way.unit == "clock")
    return *kind, bool(times.unread()), not times.named, not times.direction()


def _of_column(grid: Grid, column: int, texts: list[str], asked: bool, spelling: str | None) -> Times | None:
    name, present = grid.name(column), [text for text in texts if not is_missing(text)]
    named, sample = asked or _called(_TIME, name), present[:: len(present) // SAMPLE + 1]
    leads = (column == 0 and grid.width > 1) or (column in grid.numeric[:1] and len(grid.numeric) > 1)
    stamps = grid.width > 1 and all(map(_STAMP_LIKE.fullmatch, sample))
    if not present or (column in grid.numeric and not (named or leads or stamps)):
        return None
    formats = [spelling] if spelling else ["%G-%V", "%G%V"] * ("week" in name.lower() and len(sample[0]) > 5)
    numeric, read = all(map(is_number, present)), formats and np.isfinite(readings(sample, formats)[0].local).all()
    if numeric and not read:
        return _of_numbers(name, column, texts, named)
    if read or np.isfinite(readings(sample)[0].local).mean() > 0.5:
        ways = readings(texts, formats if read or spelling else None)
        return Times([column], texts, ways, named, all(re.search("%[YyG]", way.spelling) for way in ways))
    date_like = [text for text in sample if _DATE_LIKE.search(bare(text) or text) and len(bare(text)) < 40]
    dated = 2 * len(date_like) > len(sample)
    if not dated and (named or leads) and len({re.sub(r"-?\d[\d.,]*", "", text, count=1) for text in present}) == 1:
        counts = [re.sub(r"^[^\d-]+|\D+$", "", text) for text in texts]  # such as Week 3 or 20 s
        if all(map(is_number, filter(None, counts))) and any(counts):
            return _of_numbers(name, column, counts, named or _called(_TIME, re.sub(r"[\W\d]", "", sample[0])), "short")
    looks_so = asked or ((named or dated) and len(set(sample)) >= FEWEST_TIMES)
    return Times([column], texts, readings(texts, formats), named, dated) if looks_so else None


def _of_numbers(name: str, column: int, texts: list[str], named: bool, unit: str = "number") -> Times | None:
    """With no time's name, they must be dates or step evenly. If they fall they may be a time all the same."""
    counted, present = re.search(r"\b(m?s|sec\w*|step)\b", name, re.I), [t for t in texts if not is_missing(t)]
    if ways := not counted and packed_readings(texts, "dat" in name.lower()):
        dates = Times([column], texts, ways, named, ways[0].unit == "date")
        return dates if named or column == 0 or dates.direction() else None
    mark = "." if all(parse(text, ".") is not None for text in present) else ","
    values, year = np.array([parse(text, mark) for text in texts], float), _called(_PARTS["year"][0], name)
    steps, stamps = np.diff(values[~np.isnan(values)]), all(map(_STAMP_LIKE.fullmatch, present))
    usual, moves = np.median(steps[steps != 0] if steps.any() else 0), steps[steps != 0]
    even = len(set(present)) > 4 and np.isclose(moves, usual, 0.01, 0.011 * (abs(usual) > 0.03)).mean() > 0.7
    if not (named or (even and (usual > 0 or direction(values))) or (stamps and direction(values) < 0)):
        return None
    goes_round = _called("month|week|day|date|hour", name) and np.nanmax(values) <= 366 and not direction(values)
    cycle = 100 if year and np.nanmax(values) < 100 else (np.nanmax(values) - np.nanmin(values) + 1) * goes_round
    if goes_round or (re.fullmatch(r"(19|20)\d{4,12}", present[-1]) and not counted):  # 202152 may be a last week
        unit = "short"
    absolute = year or (stamps and (named or even)) or (_called(_STAMP, name) and not goes_round)
    way = Reading("", values, unit, ["year"] * len(texts) if year else [], 0, cycle)
    return Times([column], texts, [way], named, bool(absolute))


def _refined(times: Times, parts: dict[str, int], texts: dict[int, list[str]], spelling: str | None) -> Times:
    """A year or a date that repeats, with the finest time that other columns make of it. They are read as one cell."""
    cells = {part: [re.sub(r"^[A-Za-z](?=\d)|\.0$", "", text) for text in texts[parts[part]]] for part in parts}
    start, recipes, hours = times.texts, [""] * (":" not in times.texts[0]), cells.get("hour", [])
    if times.columns[0] == parts.get("year") and times.ways[0].unit == "number":
        years, recipes = instants(times.ways[0]), _WITH_YEAR
        century = 0 if (latest := np.nanmax(years)) >= 100 else 1900 if latest >= 69 else 2000  # as strptime has it
        start = [f"{year + century:.0f}" for year in years]
    if hours and all(map(str.isdecimal, hours)):  # 9, or 0930
        pairs = zip(hours, cells.get("minute", ["0"] * len(hours)), strict=True)
        clocks = [divmod(int(hour), 100) for hour in hours] if max(map(int, hours)) > 24 else pairs
        cells["hour"] = [f"{hour}:{minute:0>2}" for hour, minute in clocks]
    for recipe in map(" ".join, product(recipes, ["{hour}", ""])):
        used = re.findall(r"{(\w+)}", recipe)
        if used and all(part in parts and parts[part] not in times.columns for part in used):
            joined = [f"{at} " + recipe.format_map({p: cells[p][row] for p in used}) for row, at in enumerate(start)]
            used += ["minute"] * ("hour" in used and "minute" in parts and hours[0].isdecimal())
            ways = readings(joined, [spelling] if spelling else None)
            # A week at the turn of the year may stand beside either year.
            sure = times.absolute and "week" not in used
            whole = Times([*times.columns, *map(parts.__getitem__, used)], joined, ways, times.named, sure)
            if not whole.unread():
                return whole
    return times
