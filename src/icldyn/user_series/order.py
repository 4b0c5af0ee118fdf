"""Put one series' rows in order of time. Where that order is not known, the file is refused."""

import re
from dataclasses import dataclass
from shlex import quote

import numpy as np

from icldyn.arrays import Bools, Floats, Ints
from icldyn.errors import InputError
from icldyn.user_series.calendars import fit_calendar
from icldyn.user_series.cells import Row
from icldyn.user_series.date_text import DAY
from icldyn.user_series.grid import Grid
from icldyn.user_series.numbers import has_number
from icldyn.user_series.times import PERIODS, ParsedTimes, TimeColumn, TimeUnit, direction

GAP = 1.5  # a step that is over this many usual steps long is a gap. Months differ by less
MOST_TIED_SHARE = 0.4  # of the steps of a falling series. A few repeated times do not hide its order
ADVICE_TO_KEEP_ORDER = "give --time none if the oldest row comes first, or --time reversed if it comes last"


@dataclass(frozen=True)
class OrderedRows:
    """Rows, oldest first, with their times. A time is NaN where it is not known."""

    rows: list[Row]
    instants: Floats  # in UTC, and in order even where the clocks went back
    local: Floats  # by the file's own clock
    unit: TimeUnit

    @classmethod
    def without_times(cls, rows: list[Row]) -> "OrderedRows":
        return cls(rows, np.full(len(rows), np.nan), np.full(len(rows), np.nan), "ordinal")

    def between(self, start: int, stop: int) -> "OrderedRows":
        return OrderedRows(self.rows[start:stop], self.instants[start:stop], self.local[start:stop], self.unit)


def order_rows(grid: Grid, rows: list[Row], time_columns: list[TimeColumn], notices: list[str]) -> OrderedRows:
    """Put the rows oldest first by the first of the ``time_columns``. The others may break its ties.

    If the rows are reversed or sorted, that is added to the ``notices``.
    """
    times, *other_times = time_columns
    name = " and ".join(map(grid.name, times.columns))
    parse = _choose_parse(grid, rows, times)
    instants = parse.instants_across_clock_changes()
    _refuse_untimed_ends(rows, instants, name)

    sign = direction(instants)
    if sign == 0:
        order = _sorting_order(rows, instants, parse, name)
    else:
        order = _monotonic_order(instants, sign, other_times, name)

    if sign <= 0:
        may_reverse = sign < 0 and (times.is_named or parse.cycle != 0)
        if not (times.is_absolute or may_reverse):
            option = f"--time {quote(grid.name(times.columns[0]))}"
            raise _unknown_order(f"{name} looks like a time, but does not rise. Sort by it with {option}")
        if sign < 0:
            notices.append(f"its times in {name} fall, so it is read from the last line up")
        else:
            notices.append(f"its times in {name} are out of order, so the rows are sorted by them")
    local = parse.instants() + parse.offsets
    return OrderedRows([rows[index] for index in order], instants[order], local[order], parse.unit)


def _unknown_order(cause_and_advice: str) -> InputError:
    return InputError(f"{cause_and_advice}; or {ADVICE_TO_KEEP_ORDER}")


def _refuse_untimed_ends(rows: list[Row], instants: Floats, name: str) -> None:
    """Stop if there are rows with a number and no time, and all of them stand above or below the other rows.

    The last row here is a mean. If rows among the others lacked their times too, it could be data like them::

        2021-03-01,20
        2021-03-02,22
        ,21
    """
    timed = np.flatnonzero(~np.isnan(instants))
    untimed = [index for index in np.flatnonzero(np.isnan(instants)) if has_number(rows[index].cells)]
    if untimed and not any(timed[0] < index < timed[-1] for index in untimed):
        line = rows[untimed[0]].line
        raise _unknown_order(f"line {line} has no time in {name}, and may be a total or a mean. Remove it")


def _sorting_order(rows: list[Row], instants: Floats, parse: ParsedTimes, name: str) -> Ints:
    """Sort rows whose times neither rise nor fall. Each row needs a time of its own, of a kind that never recurs."""
    order = np.argsort(instants, kind="stable")  # with NaN last
    if np.isnan(instants).any():
        line = rows[order[-1]].line
        raise _unknown_order(f"line {line} has no time in {name}, so the rows cannot be sorted. Mend it")
    repeats = order[1:][np.diff(instants[order]) == 0]
    if len(repeats):
        raise _unknown_order(f"{name} is out of order, and line {rows[repeats.min()].line} repeats a time. Mend it")
    if parse.cycle and parse.unit in ("ordinal", "clock"):
        raise _unknown_order(
            f"{name} is out of order, and the rows cannot be sorted by it, because times with no year or no date "
            "recur. Sort the file"
        )
    return order


def _monotonic_order(instants: Floats, sign: int, other_times: list[TimeColumn], name: str) -> Ints:
    """Keep rising rows as they are, and reverse falling ones. Rows that share a time are ordered by another column.

    Reversing these rows would not do, because the years fall while their periods rise::

        year,period,y
        2021,1,30
        2021,2,40
        2020,1,10
        2020,2,20
    """
    order = np.arange(len(instants))[::sign]
    tied = np.diff(instants[order]) == 0
    for times in other_times:
        finer = times.first_parse.local[order]
        if times.is_named and _breaks_ties(finer, tied):
            return order[np.lexsort((finer, instants[order]))]
    if sign < 0 and tied.mean() > MOST_TIED_SHARE:
        raise _unknown_order(f"{name} falls, and nothing orders the rows that share a time. Sort the file")
    return order


def _breaks_ties(values: Floats, tied: Bools) -> bool:
    """Tell whether the values rise at every tied step, or fall at every one."""
    return set(np.sign(np.diff(values)[tied])) in ({1}, {-1})


def _choose_parse(grid: Grid, rows: list[Row], times: TimeColumn) -> ParsedTimes:
    """Choose among the ways to parse a column's dates, and stop if more than one way is left.

    Each test drops the parses that fail it, unless all do. The dates from 01/03/2021 to 10/03/2021 pass every test,
    both as ten days and as ten months, so they are refused.
    """
    name = grid.name(times.columns[0])
    _refuse_unparsed(rows, times, name)
    _refuse_mixed_periods(times.first_parse, name)
    parses = times.parses
    for test in (_is_plausible, _is_in_order, _is_evenly_spaced):
        if passing := list(filter(test, parses)):
            parses = passing
    if all(np.array_equal(parse.local, parses[0].local, equal_nan=True) for parse in parses):
        return parses[0]

    # "Mar 07" may be a day or a month of 2007. If both give one order, take the parse that claims only that order.
    ordinal = [parse for parse in parses if parse.unit == "ordinal"]
    agree_on_order = len({direction(parse.instants()) for parse in parses}) == 1
    if ordinal and agree_on_order:
        return ordinal[0]

    punctuation = re.search(r"\W", times.texts[0])
    formats = [parse.date_format.replace(" ", punctuation[0] if punctuation else "") for parse in parses]
    options = " or ".join(f"--time-format {quote(date_format)}" for date_format in dict.fromkeys(formats))
    raise InputError(
        f"the dates in {name}, such as {times.texts[-1]}, can be read in more than one way, such as day first and "
        f"month first. Give {options}"
    )


def _refuse_unparsed(rows: list[Row], times: TimeColumn, name: str) -> None:
    if unparsed := times.unparsed_rows():
        index = unparsed[0]
        raise _unknown_order(
            f"line {rows[index].line}: {times.texts[index][:80]!r} in {name} cannot be read as a time. "
            "Give its spelling with --time-format, such as '%d/%m/%Y %H:%M'"
        )


def _refuse_mixed_periods(parse: ParsedTimes, name: str) -> None:
    """Stop at a column that lists, say, each year and each quarter among the months."""
    periods = [period for period in PERIODS if period in parse.periods]
    if len(periods) > 1:
        finest, *coarser = periods
        listed = ", ".join(f"{period}s" for period in reversed(coarser))
        raise InputError(f"{name} mixes {listed} and {finest}s. Keep one kind, such as with --period {finest}")


def _steps_in_days(parse: ParsedTimes) -> Floats:
    """Return the steps between the different days that the times fall on, in rising order of those days."""
    local = parse.instants() + parse.offsets
    return np.diff(np.unique(local[~np.isnan(parse.local)] // DAY))


def _is_plausible(parse: ParsedTimes) -> bool:
    """Reject an ordinal parse, such as one with no year, whose dates are all a month or more apart.

    Jan-21 and Feb-21 are months of 2021, and not the 21st of each month.
    """
    shortest_month = 28
    return parse.unit != "ordinal" or bool((_steps_in_days(parse) < shortest_month).any())


def _is_in_order(parse: ParsedTimes) -> bool:
    return direction(parse.instants()) != 0


def _is_evenly_spaced(parse: ParsedTimes) -> bool:
    steps = _steps_in_days(parse)
    return len(steps) == 0 or steps.max() <= GAP * steps.min()


def spacing_notices(ordered: OrderedRows, labels: list[str]) -> list[str]:
    """Tell the user of repeated times and of gaps, because the rows are taken as evenly spaced all the same."""
    notices = []
    steps = np.diff(ordered.instants)
    repeats = np.flatnonzero(steps == 0) + 1
    if len(repeats):
        first = f"{labels[repeats[0]]} on line {ordered.rows[repeats[0]].line}"
        notices.append(f"a time is repeated in {len(repeats)} of its rows, first {first}; each row is a state")
    gaps = _find_gaps(ordered)
    if len(gaps):
        longest = gaps[steps[gaps].argmax()]
        span = f"from {labels[longest]} to {labels[longest + 1]}"
        notices.append(f"gaps in its times: {len(gaps)}, the longest {span}; rows are taken as evenly spaced")
    return notices


def _find_gaps(ordered: OrderedRows) -> Ints:
    """Find the rows that a gap follows. A long step that the calendar explains, such as a weekend, is no gap."""
    steps = np.diff(ordered.instants)
    if ordered.unit == "ordinal" or not (steps > 0).any():
        return np.array([], int)
    gaps = np.flatnonzero(steps > GAP * np.median(steps[steps > 0]))
    if len(gaps) and ordered.unit == "date":
        known = np.unique(ordered.local[~np.isnan(ordered.local)])
        before_regular_steps = known[:-1][fit_calendar(known).regular_steps]
        gaps = gaps[~np.isin(ordered.local[gaps], before_regular_steps)]
    return gaps
