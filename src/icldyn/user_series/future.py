"""The calendar that a series' times keep to: where they skip it, and the labels of the steps past their end."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import Any

import numpy as np
from dateutil.rrule import DAILY, MONTHLY, rrule, weekday

from icldyn.arrays import Bools, Floats
from icldyn.user_series.dates import DAY, EPOCH, taken_apart

WORKING_DAYS = range(5)


def labels_ahead(times: Floats, unit: str, last_label: str, steps: int) -> list[str]:
    """``times`` and ``unit`` are a ``Reading``'s. The labels are blank unless nine steps in ten keep to a calendar."""
    known = np.unique(times[times <= times[-1]])
    if not steps or unit == "short" or len(known) < 3:
        return [""] * steps
    if unit == "number":
        return _counted_on(known[-60:], steps) or _counted_on(known[-12:], steps) or [""] * steps
    kept, later = calendar(known, steps)
    if (~kept).sum() > max(1, len(kept) / 10) or not kept[-2:].any() or len(later) < steps or later[-1] > 2.5e11:
        return [""] * steps
    last, dates = taken_apart(last_label), [EPOCH + timedelta(seconds=time) for time in later]
    if last.offset is not None:
        dates = [date.replace(tzinfo=timezone(timedelta(seconds=last.offset))) for date in dates]
    if unit == "clock":
        return [date.timetz().isoformat() if last.seconds < DAY else "" for date in dates]
    if last.offset is None and not last.zone and not (np.r_[known, later] % DAY).any():
        packed = last_label == f"{EPOCH + timedelta(seconds=known[-1]):%Y%m%d}"
        return [date.date().isoformat().replace("-", "" if packed else "-") for date in dates]
    return [f"{date.isoformat(' ')} {last.zone}".strip() for date in dates]


def _counted_on(times: Floats, steps: int) -> list[str]:
    """By the simplest step that gives these numbers when rounded: 2022.83 and 2022.92 go on by twelfths."""
    noise = 1e-9 * np.diff(times).min()
    written = [_as_meant(float(time), noise) for time in times]
    places = max(0, *(-int(time.as_tuple().exponent) for time in written))
    tick = Decimal(1).scaleb(-min(places, max(0, 7 - int(np.log10(np.diff(times).max())))))
    ticks, counts = np.array([round((time - written[-1]) / tick) for time in written]), np.arange(1 - len(times), 1)
    for denominator in range(1, 100):
        step = float(Fraction(int(ticks[0]), int(counts[0])).limit_denominator(denominator))
        if np.ptp(errors := ticks - step * counts) < 0.99 and (step >= 2 or step == 1):
            later = np.rint((errors.max() + errors.min()) / 2 + step * np.arange(1, steps + 1))
            return [f"{written[-1].quantize(tick) + int(count) * tick:f}" for count in later]
    return []


def _as_meant(time: float, noise: float) -> Decimal:
    """Drop the noise of binary arithmetic, by which a simulation saves 0.3 as 0.30000000000000004."""
    short = float(f"{time:.12g}")
    return Decimal(repr(short if abs(short - time) < noise else time)).normalize()


def calendar(times: Floats, steps: int = 0) -> tuple[Bools, Floats]:
    """Which steps between these rising seconds keep to the calendar that most keep to, and its next so many times.

    It is a fixed step, or else certain times of day on certain days.
    """
    step = np.median(np.diff(times)).round(6)
    best = np.abs(np.diff(times) - step) < 2e-6, (times[-1] + step * np.arange(1, steps + 1)).round(6)
    (days, clocks), hours = np.divmod(times, DAY), np.array(_shown(times % DAY))
    for rule in _rules(np.unique(days)) if len(hours) and np.ptp(days) else ():
        if best[0].all():
            break
        last = EPOCH + timedelta(days[-1])
        dates = [*rule.between(EPOCH + timedelta(days[0] - 1), last, inc=True), *islice(rule.xafter(last), steps)]
        open_days = np.array([(date - EPOCH).days for date in dates])
        place = np.searchsorted(open_days, days) * len(hours) + np.searchsorted(hours, clocks)
        place = np.where(np.isin(days, open_days) & np.isin(clocks, hours), place, np.nan)
        if (kept := np.diff(place) == 1).sum() > best[0].sum():
            grid = (open_days[open_days >= days[-1], None] * DAY + hours).ravel()
            best = kept, grid[grid > times[-1]][: 0 if np.isnan(place[-1]) else steps]
    return best


def _shown(values: Iterable[Any]) -> list[Any]:
    """What has come only once is no pattern."""
    return sorted(value for value, count in Counter(values).items() if count > 1)


def _rules(days: Floats) -> Iterator[rrule]:
    """The simplest first."""
    dates, step = [EPOCH + timedelta(day) for day in days], int(np.median(np.diff(days)))
    yield rrule(DAILY, dates[0], step)
    for weekdays in filter(None, (WORKING_DAYS, _shown(date.weekday() for date in dates)) if step < 7 else ()):
        yield rrule(DAILY, dates[0], byweekday=weekdays)
    if step < 7:
        return
    months, last = np.diff(np.unique([12 * date.year + date.month for date in dates])), dates[-1]
    in_month = _shown(date.day if (date + timedelta(1)).day > 1 else -1 for date in dates)
    up_to: list[dict[str, Any]] = [
        {"bymonthday": range(1, day + 1), "bysetpos": -1} for day in (31, max(date.day for date in dates))
    ]
    rules = [*up_to, {"bymonthday": [day for day in in_month if day <= 28] or 1}]
    rules += [{"byweekday": WORKING_DAYS, **rule} for rule in [*up_to, {"bysetpos": 1}]]
    rules += [{"byweekday": weekday(last.weekday(), nth)} for nth in (min((last.day + 6) // 7, 4), -1)]
    for rule in rules if len(months) else ():
        yield rrule(MONTHLY, dates[0], int(np.median(months)), **rule)
