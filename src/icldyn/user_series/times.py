"""The times that a table's columns hold, and whether they are in order."""

from typing import Literal, NamedTuple

import numpy as np

from icldyn.arrays import Floats
from icldyn.user_series.date_text import DAY, HOUR
from icldyn.user_series.numbers import is_missing

PERIODS = ["day", "week", "month", "quarter", "year"]  # what a date may stand for, the finest first

# number:  a plain number, such as t = 0.5 or the year 2021
# date:    a date with its year, perhaps with a time of day
# clock:   only a time of day
# ordinal: a time that orders the rows, but from which no step or next time is worked out: Mar 07, FY2021 or Week 3
TimeUnit = Literal["number", "date", "clock", "ordinal"]

_AUTUMN_MONTHS = (2, 3, 4, 9, 10, 11)  # in which clocks go back, in the southern and in the northern hemisphere


def direction(times: Floats) -> int:
    """Return 1 if the times rise and never fall, −1 if they fall and never rise, and otherwise 0. NaN is skipped."""
    signs = set(np.sign(np.diff(times[~np.isnan(times)]))) - {0}
    return int(signs.pop()) if len(signs) == 1 else 0


class ParsedTimes(NamedTuple):
    """One way to parse a column's cells as times, such as day first. Arrays and lists have an entry for each row."""

    date_format: str  # what sets this parse apart from the column's others. It is empty for plain numbers
    local: Floats  # seconds by the file's own clock, or plain numbers. NaN where a cell is blank or does not fit
    unit: TimeUnit
    periods: list[str]  # one of PERIODS, or "" where a cell does not fit. Of plain numbers, only years have any
    offsets: Floats | float = 0.0  # from UTC, in seconds
    cycle: float = 0.0  # the span after which the times start again, as a date with no year does. 0 if they never do

    def instants(self) -> Floats:
        """Return the times in UTC, unwrapped if they start again in a way that leaves them in order.

        Unwrapped, Nov, Dec, Jan rise, and so do the years 98, 99, 00. The latest time keeps its value.
        """
        times = self.local - self.offsets
        known = ~np.isnan(times)
        if not self.cycle or not known.any():
            return times
        unwrapped = times.copy()
        unwrapped[known] = np.unwrap(times[known], period=self.cycle)
        if direction(unwrapped) == 0:
            return times
        # Years of two digits that go right round the century are several series, one after another.
        if self.unit in ("date", "number") and np.ptp(unwrapped[known]) >= self.cycle:
            return times
        latest = np.nanargmax(unwrapped)
        return unwrapped + (times - unwrapped)[latest]

    def instants_across_clock_changes(self) -> Floats:
        """Return the instants, with an hour added from each point at which the clocks went back.

        These local times from a night in autumn are in order as they stand, and must not be sorted::

            01:30, 02:00, 02:30, 02:00, 02:30, 03:00
        """
        times = self.instants()
        if self.unit != "date" or np.isnan(times).any() or not np.diff(times).any():
            return times
        sign = -1 if np.median(np.diff(times)) < 0 else 1
        oldest_first = times[::sign]
        steps = np.diff(oldest_first)
        arrivals = oldest_first[1:]
        usual_step = np.median(np.abs(steps[steps != 0]))
        if usual_step > HOUR:  # then no time comes twice
            return times

        # The clocks' hour comes off a usual step. A fine series may have a gap of a quarter of an hour there too.
        falls_an_hour_short = (steps >= -HOUR) & (steps <= max(usual_step - HOUR, -0.75 * HOUR))
        # A step back straight after a leap forward is a misplaced row.
        follows_no_leap = np.r_[0, steps[:-1]] <= max(usual_step, HOUR - 1)
        is_night = (arrivals + HOUR) % DAY <= 4 * HOUR  # from 23:00 to 03:00
        months = arrivals.astype("datetime64[s]").astype("datetime64[M]").astype(int) % 12 + 1
        clocks_go_back = falls_an_hour_short & follows_no_leap & is_night & np.isin(months, _AUTUMN_MONTHS)

        mended = (oldest_first + HOUR * np.r_[0, clocks_go_back.cumsum()])[::sign]
        at_most_once_a_year = (np.diff(arrivals[clocks_go_back]) > 300 * DAY).all()
        return mended if direction(mended) != 0 and at_most_once_a_year else times


class TimeColumn(NamedTuple):
    """A column that looks like time, or several that make one time together, such as a year and a month."""

    columns: list[int]
    texts: list[str]  # of each row
    parses: list[ParsedTimes]  # all that fit equally well, such as day first and month first
    is_named: bool  # whether its header or the user calls it a time
    is_absolute: (
        bool  # whether rows may be sorted by it. A t may be a temperature, and a month's name comes round again
    )

    @property
    def first_parse(self) -> ParsedTimes:
        """Stand in for all the parses, until ``order`` chooses among them."""
        return self.parses[0]

    def unparsed_rows(self) -> list[int]:
        """List the indices of the rows whose cell is neither blank nor a time."""
        without_time = np.flatnonzero(np.isnan(self.first_parse.local))
        return [int(row) for row in without_time if not is_missing(self.texts[row])]

    def mostly_repeats(self) -> bool:
        """Tell whether a text comes twice or more on average, as the months of several years do."""
        return len(set(self.texts)) <= len(self.texts) / 2

    def direction(self) -> int:
        """Return the direction of the first parse that is in order, or 0 if none is."""
        for parse in self.parses:
            if sign := direction(parse.instants()):
                return sign
        return 0
