"""Label the steps past the end of a series, by continuing its times."""

from datetime import timedelta, timezone
from decimal import Decimal
from fractions import Fraction

import numpy as np

from icldyn.arrays import Floats
from icldyn.user_series.calendars import fit_calendar
from icldyn.user_series.date_text import DAY, EPOCH, split_date_and_time

FEWEST_TIMES = 3  # that can show a regular step
LATEST_TIME = 2.5e11  # seconds since EPOCH. Python's dates end soon after, with the year 9999
RECENT_NUMBERS = (60, 12)  # a step is sought among so many of the latest times, and failing that among fewer
STEP_DIGITS = 8  # the significant digits of a step that are taken seriously


def labels_ahead(times: Floats, unit: str, last_label: str, steps: int) -> list[str]:
    """Label the next ``steps`` steps. The labels are blank unless the times are regular enough to be continued.

    ``times``, ``unit`` and ``last_label`` come from a ``Column``.
    """
    known = np.unique(times[times <= times[-1]])  # none, if the last row has no time
    if not steps or unit == "ordinal" or len(known) < FEWEST_TIMES:
        return [""] * steps
    if unit == "number":
        for count in RECENT_NUMBERS:
            if labels := _next_numbers(known[-count:], steps):
                return labels
        return [""] * steps

    regular_steps, next_times = fit_calendar(known, steps)
    nine_in_ten_are_regular = (~regular_steps).sum() <= max(1, len(regular_steps) / 10)
    is_still_regular = regular_steps[-2:].any()
    can_be_continued = len(next_times) == steps and next_times[-1] <= LATEST_TIME
    if not (nine_in_ten_are_regular and is_still_regular and can_be_continued):
        return [""] * steps
    return _format_times(next_times, known, unit, last_label)


def _format_times(next_times: Floats, known: Floats, unit: str, last_label: str) -> list[str]:
    """Write times in ISO format, with the last label's offset or zone, and with a time of day only if any has one."""
    last = split_date_and_time(last_label)
    dates = [EPOCH + timedelta(seconds=time) for time in next_times]
    if last.offset is not None:
        dates = [date.replace(tzinfo=timezone(timedelta(seconds=last.offset))) for date in dates]
    if unit == "clock":
        is_duration = last.seconds >= DAY  # such as 25:30, which no time of day continues
        return ["" if is_duration else date.timetz().isoformat() for date in dates]

    has_zone = last.offset is not None or last.zone != ""
    has_times_of_day = (np.r_[known, next_times] % DAY).any()
    if has_zone or has_times_of_day:
        return [f"{date.isoformat(' ')} {last.zone}".strip() for date in dates]
    labels = [date.date().isoformat() for date in dates]
    is_packed = last_label == f"{EPOCH + timedelta(seconds=known[-1]):%Y%m%d}"  # as in 20210331
    return [label.replace("-", "") for label in labels] if is_packed else labels


def _next_numbers(times: Floats, steps: int) -> list[str]:
    """Continue numbers by the simplest step that gives them when rounded. Return no labels if no step does.

    So 2022.75, 2022.83 and 2022.92 go on by twelfths, to 2023.00 and 2023.08. The work is done in *ticks*, which are
    units of the last decimal place: here a tick is 0.01, and the step is 25/3 ticks.
    """
    noise = 1e-9 * np.diff(times).min()
    written = [_without_binary_noise(float(time), noise) for time in times]
    decimals_written = max(-int(time.as_tuple().exponent) for time in written)
    decimals_of_step = STEP_DIGITS - 1 - int(np.log10(np.diff(times).max()))
    tick = Decimal(1).scaleb(-max(0, min(decimals_written, decimals_of_step)))

    # Both count from the last time, so they are negative or zero.
    ticks = np.array([round((time - written[-1]) / tick) for time in written])
    positions = np.arange(1 - len(times), 1)
    mean_step = Fraction(int(ticks[0]), int(positions[0]))
    for denominator in range(1, 100):
        step = float(mean_step.limit_denominator(denominator))
        errors = ticks - step * positions
        differs_only_by_rounding = np.ptp(errors) < 0.99
        # A step of 1.1 ticks would explain away a gap, as in 8, 9, 11, 12.
        could_hide_a_gap = step < 2 and step != 1
        if differs_only_by_rounding and not could_hide_a_gap:
            next_ticks = np.rint((errors.max() + errors.min()) / 2 + step * np.arange(1, steps + 1))
            return [f"{written[-1].quantize(tick) + int(count) * tick:f}" for count in next_ticks]
    return []


def _without_binary_noise(time: float, noise: float) -> Decimal:
    """Drop the noise of binary arithmetic, by which a simulation saves 0.3 as 0.30000000000000004."""
    rounded = float(f"{time:.12g}")
    return Decimal(repr(rounded if abs(rounded - time) < noise else time)).normalize()
