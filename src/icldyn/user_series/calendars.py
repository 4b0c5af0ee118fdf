"""Find the calendar that a series' times keep to, such as every hour, each working day or each month's last day.

A calendar is a fixed step, or else certain times of day on certain days.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from dateutil.rrule import DAILY, MONTHLY, rrule, weekday

from icldyn.arrays import Bools, Floats
from icldyn.user_series.date_text import DAY, EPOCH

WORKING_DAYS = range(5)  # Monday to Friday
LAST = -1  # in an rrule, the last of a month's days or of a set


class CalendarFit(NamedTuple):
    """How well a calendar fits a series' times, and how it continues them."""

    regular_steps: Bools  # for each step between two times, whether it keeps to the calendar
    next_times: Floats  # empty if the last time is not on the calendar


def fit_calendar(times: Floats, steps: int = 0) -> CalendarFit:
    """Find the calendar that the most steps keep to, and its next ``steps`` times. The simplest wins a tie.

    ``times`` are seconds since ``EPOCH``. They rise, and none repeats.
    """
    best = _fit_fixed_step(times, steps)
    days = times // DAY
    times_of_day = np.array(_recurring(times % DAY))
    if not len(times_of_day) or np.ptp(days) == 0:
        return best
    for schedule in _schedules(np.unique(days)):
        if best.regular_steps.all():
            break
        fit = _fit_schedule(times, schedule, times_of_day, steps)
        if fit.regular_steps.sum() > best.regular_steps.sum():
            best = fit
    return best


def _fit_fixed_step(times: Floats, steps: int) -> CalendarFit:
    """Fit the median step, to the microsecond."""
    step = np.median(np.diff(times)).round(6)
    regular_steps = np.abs(np.diff(times) - step) < 2e-6
    return CalendarFit(regular_steps, (times[-1] + step * np.arange(1, steps + 1)).round(6))


def _fit_schedule(times: Floats, schedule: rrule, times_of_day: Floats, steps: int) -> CalendarFit:
    """Fit the calendar that has these times of day on each day of the schedule."""
    days, seconds = np.divmod(times, DAY)
    eve = EPOCH + timedelta(days[0] - 1)
    last_day = EPOCH + timedelta(days[-1])
    dates = [*schedule.between(eve, last_day, inc=True), *islice(schedule.xafter(last_day), steps)]
    scheduled_days = np.array([(date - EPOCH).days for date in dates])

    # Number the calendar's slots in order. A step is regular if it goes from one slot to the next.
    slots = np.searchsorted(scheduled_days, days) * len(times_of_day) + np.searchsorted(times_of_day, seconds)
    is_on_calendar = np.isin(days, scheduled_days) & np.isin(seconds, times_of_day)
    regular_steps = (np.diff(slots) == 1) & is_on_calendar[:-1] & is_on_calendar[1:]
    if not is_on_calendar[-1]:
        return CalendarFit(regular_steps, np.empty(0))
    later = (scheduled_days[scheduled_days >= days[-1], None] * DAY + times_of_day).ravel()
    return CalendarFit(regular_steps, later[later > times[-1]][:steps])


def _recurring(values: Iterable[Any]) -> list[Any]:
    """Sort the values that occur more than once. What has come only once is no pattern."""
    return sorted(value for value, count in Counter(values).items() if count > 1)


def _schedules(days: Floats) -> Iterator[rrule]:
    """Yield the schedules that these days may follow, the simplest first. The days count from ``EPOCH``."""
    dates = [EPOCH + timedelta(day) for day in days]
    usual_step = int(np.median(np.diff(days)))
    yield rrule(DAILY, dates[0], interval=usual_step)
    if usual_step >= 7:
        yield from _monthly_schedules(dates)
        return
    yield rrule(DAILY, dates[0], byweekday=WORKING_DAYS)
    if weekdays := _recurring(date.weekday() for date in dates):  # such as Tuesdays and Thursdays
        yield rrule(DAILY, dates[0], byweekday=weekdays)


def _monthly_schedules(dates: list[datetime]) -> Iterator[rrule]:
    """Yield schedules of certain days in every month, or in every third month and so on."""
    steps_in_months = np.diff(np.unique([12 * date.year + date.month for date in dates]))
    if not len(steps_in_months):
        return

    def monthly(**days: Any) -> rrule:
        return rrule(MONTHLY, dates[0], interval=int(np.median(steps_in_months)), **days)

    up_to_usual_day = range(1, max(date.day for date in dates) + 1)
    recurring_days = _recurring(LAST if _ends_its_month(date) else date.day for date in dates)
    in_every_month = [day for day in recurring_days if day <= 28]
    last = dates[-1]
    week_of_month = min((last.day + 6) // 7, 4)

    yield monthly(bymonthday=range(1, 32), bysetpos=LAST)  # the last day
    yield monthly(bymonthday=up_to_usual_day, bysetpos=LAST)  # the 30th, say, or the last day of a shorter month
    yield monthly(bymonthday=in_every_month if in_every_month else 1)  # the 1st and the 15th, say
    yield monthly(byweekday=WORKING_DAYS, bymonthday=range(1, 32), bysetpos=LAST)  # the last working day
    yield monthly(byweekday=WORKING_DAYS, bymonthday=up_to_usual_day, bysetpos=LAST)  # the last one up to the 15th, say
    yield monthly(byweekday=WORKING_DAYS, bysetpos=1)  # the first working day
    yield monthly(byweekday=weekday(last.weekday(), week_of_month))  # the first Friday, say
    yield monthly(byweekday=weekday(last.weekday(), LAST))  # the last Friday, say


def _ends_its_month(date: datetime) -> bool:
    return (date + timedelta(days=1)).day == 1
