"""Labels for the steps past the end of a series."""

import re

import numpy as np
import pandas as pd

from icldyn.arrays import Floats

LATEST = 60  # times that set the spacing
DAY, MONTH = 86400, 86400 * 365.25 / 12


def labels_ahead(times: Floats, unit: str, last_label: str, steps: int) -> list[str]:
    """``unit`` is that of ``Times``. The labels are blank if the series has no times to go on from."""
    known = np.unique(times[np.isfinite(times)])[-LATEST:]
    if not steps or unit == "short" or len(known) < 2 or not np.isfinite(times[-1]):
        return [""] * steps
    if unit == "number":
        return [f"{time:.12g}" for time in known[-1] + np.median(np.diff(known)) * np.arange(1, steps + 1)]
    offset = re.search(r"\d:\d\d(?::[\d.]+)? ?([+-]\d\d:?\d\d|Z)$", last_label)  # the last row's, for all of them
    dates = pd.DatetimeIndex(np.rint(known * 1e6).astype("datetime64[us]"))
    if offset:
        dates = dates.tz_localize("UTC").tz_convert(pd.Timestamp(f"2000-01-01 00:00{offset[1]}").tz)
    spacing = _spacing(dates, float(np.median(np.diff(known))))
    later = [dates[-1] + spacing * step for step in range(1, steps + 1)]
    if unit == "clock":
        return [date.time().isoformat() for date in later]
    whole_days = not offset and all(date == date.normalize() for date in later)
    if re.fullmatch(r"\d{8}", last_label):
        return [f"{date:%Y%m%d}" for date in later]
    return [date.date().isoformat() if whole_days else date.isoformat(" ") for date in later]


def _spacing(dates: pd.DatetimeIndex, seconds: float) -> pd.DateOffset | pd.Timedelta:
    """Months, working days, or else the usual step."""
    months = round(seconds / MONTH)
    if months and dates.is_month_end.all():
        return pd.offsets.MonthEnd(months)
    if months and (
        dates.day.nunique() == 1 or (abs(seconds - months * MONTH) < 2 * DAY and dates.weekday.nunique() > 1)
    ):
        return pd.DateOffset(months=months)
    if round(seconds / DAY, 1) == 1 and dates.weekday.max() < 5 and dates[-1] - dates[0] > pd.Timedelta(days=6):
        return pd.offsets.BusinessDay()
    return pd.Timedelta(round(seconds * 1e6), "us")
