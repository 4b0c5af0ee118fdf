"""Interpolate one variable to other times, whether its values are exact or noisy."""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator, make_smoothing_spline

from icldyn.arrays import Floats

# These two are shares of a step.
AVERAGED_WITHIN = 0.05  # values this near in time are averaged before a curve is fitted
SAME_TIME = 1e-3  # a value this near to a wanted time was measured at it

FEWEST_TO_SMOOTH = 5  # points that SciPy's smoothing spline needs

Curve = Callable[[Floats], Floats]


def resample(t: Floats, values: Floats, times: Floats) -> Floats:
    """Interpolate values from the times ``t`` to ``times``. A value that was measured at one of ``times`` is kept.

    Both kinds of time are in units of the usual step of ``times``. The curve is a cubic spline or a smoothed curve,
    whichever better predicts every second value from the others.
    """
    largest = np.abs(values).max()
    unit = largest if largest > 0 else 1  # the curves are fitted in this unit, so that no square overflows
    _, groups, sizes = np.unique(np.rint(t / AVERAGED_WITHIN), return_inverse=True, return_counts=True)
    mean_times = np.bincount(groups, t) / sizes
    mean_values = np.bincount(groups, values / unit) / sizes

    def held_out_error(fit: Callable[[Floats, Floats], Curve]) -> float:
        curve = fit(mean_times[::2], mean_values[::2])
        return float(np.square(curve(mean_times[1:-1:2]) - mean_values[1:-1:2]).sum())

    # The spline must win clearly, since it does far worse on noise than the smoothed curve does on exact values.
    spline_wins = len(mean_times) > 2 and held_out_error(CubicSpline) < held_out_error(_smoothed_curve) / 2
    curve = CubicSpline(mean_times, mean_values) if spline_wins else _smoothed_curve(mean_times, mean_values)
    interpolated = unit * curve(times.clip(mean_times[0], mean_times[-1]))

    nearest = np.rint(np.interp(times, t, np.arange(len(t)))).astype(int)
    was_measured = np.abs(t[nearest] - times) < SAME_TIME
    return np.where(was_measured, values[nearest], interpolated)


def _smoothed_curve(t: Floats, values: Floats) -> Curve:
    """Fit a curve to noisy values.

    A spline through two noisy values at nearly one time swings far out. So the noise is smoothed away first, by as much
    as cross-validation asks. The smoothed values are then joined by cubics that do not overshoot them.
    """
    if len(t) >= FEWEST_TO_SMOOTH:
        values = make_smoothing_spline(t, values)(t).clip(values.min(), values.max())
    curve: Curve = PchipInterpolator(t, values)
    return curve
