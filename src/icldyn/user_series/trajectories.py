"""Read example solutions of an equation from a user's table, and put them all on the same times.

Here a *model* is a trained ODE solver, and not a language model. It reads examples at evenly spaced times of its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from icldyn.arrays import Floats
from icldyn.errors import InputError
from icldyn.user_series.example_table import Example, ExampleTable
from icldyn.user_series.files import ReadOptions
from icldyn.user_series.layout import read_grid
from icldyn.user_series.resampling import resample

FEWEST_POINTS = 4  # in an example
MOST_POINTS = 2000  # to which examples at different times are interpolated, unless one of them has more rows
ROUNDING = 0.08  # how far a time may be from a common time, as a share of a step: 1/15 written to two decimals
WIDEST_GAP = 3  # in an example's times, in steps of the model


@dataclass(frozen=True)
class Trajectories:
    """Example solutions on common times."""

    names: list[str]  # of the examples
    variables: list[str]
    times: Floats  # (points,)
    values: Floats  # (examples, variables, points)
    rows: list[tuple[Floats, Floats]]  # each example as given, up to the last of ``times``: t, and (variables, rows)
    notices: list[str]


def read_trajectories(
    path: Path,
    variables: list[str] | int,
    times: Floats | None,
    decimal: str | None = None,
    missing: Sequence[str] = (),
) -> Trajectories:
    """Read example solutions from a table that has a header and a column ``t``. ``example_table`` shows the layouts.

    ``variables`` and ``times`` are those of the model that will read the examples. If there is no model, give the
    number of variables, and no times: the examples' own names and times are then used.
    """
    options = ReadOptions(decimal=decimal, missing=missing)
    notices: list[str] = []
    try:
        grid = read_grid(path, options)
        table = ExampleTable(grid, options, notices)
        variable_names = table.name_variables(variables) if isinstance(variables, int) else variables
        examples = [_complete_rows_in_order(example) for example in table.read_examples(variable_names)]
        if times is None:
            times = _common_times([example.t for example in examples])
            widest_gap = np.inf
        else:
            widest_gap = WIDEST_GAP * times[1]
        values = np.array([_values_at(example, times, widest_gap, notices) for example in examples])
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return Trajectories(
        names=[example.name for example in examples],
        variables=variable_names,
        times=times,
        values=values,
        rows=[_rows_until(example, times) for example in examples],
        notices=list(dict.fromkeys(notices + grid.notices())),
    )


def _complete_rows_in_order(example: Example) -> Example:
    """Drop an example's rows that have a missing value, and sort the others by time."""
    complete = np.flatnonzero(~np.isnan(example.values).any(axis=1))
    order = complete[np.argsort(example.t[complete])]
    t = example.t[order]
    repeated = t[1:][np.diff(t) == 0]
    if len(repeated):
        raise InputError(f"example {example.name} has the time {repeated[0]:g} twice")
    if len(t) < FEWEST_POINTS:
        raise InputError(f"example {example.name} has {len(t)} values, and needs at least {FEWEST_POINTS}")
    return Example(example.name, t, example.values[order])


def _rows_until(example: Example, times: Floats) -> tuple[Floats, Floats]:
    """Return an example's own times up to the last of ``times``, and its values there as (variables, rows)."""
    within = example.t <= times[-1] + ROUNDING * (times[-1] - times[-2])
    return example.t[within], example.values[within].T


def _common_times(times_of_examples: list[Floats]) -> Floats:
    """Choose times up to where the shortest example ends.

    If one example's times include those of all the others, they are taken. Otherwise the times are evenly spaced, by
    the lower quartile of the examples' steps.
    """
    start = min(t[0] for t in times_of_examples)
    if start != 0:
        raise InputError(f"its times start at {start:g}, and must start at 0, where --y0 is; subtract that from them")
    end = min(t[-1] for t in times_of_examples)
    all_times = np.unique(np.concatenate(times_of_examples))
    all_times = all_times[all_times <= end]
    if len(all_times) >= FEWEST_POINTS and any(np.isin(all_times, t).all() for t in times_of_examples):
        return all_times
    step = np.quantile(np.concatenate([np.diff(t) for t in times_of_examples]), 0.25)
    most_points = max(MOST_POINTS, *map(len, times_of_examples))
    return np.linspace(0, end, np.clip(round(end / step) + 1, FEWEST_POINTS, most_points))


def _values_at(example: Example, times: Floats, widest_gap: float, notices: list[str]) -> Floats:
    """Return an example's values at the common times, as (variables, points). They are interpolated only if need be."""
    name, t, values = example
    step = np.quantile(np.diff(times), 0.25)
    tolerance = ROUNDING * step
    end = times[-1]
    if abs(t[0]) > 1e-9 * step or t[-1] < end - tolerance:
        spacing = f", and are at most {widest_gap:.3g} apart" if np.isfinite(widest_gap) else ""
        raise InputError(
            f"example {name} runs from t = {t[0]:g} to {t[-1]:g}, and must run from 0 to {end:g}. Any times will "
            f"do that start at 0, reach {end:g}{spacing}"
        )
    if t[-1] > end + tolerance:
        notices.append(f"the examples are read no further than t = {end:g}")

    has_the_times = len(t) >= len(times) and np.abs(t[: len(times)] - times).max() <= tolerance
    if has_the_times:
        return values[: len(times)].T
    gap = np.diff(t)[t[:-1] < end].max()
    if gap > widest_gap * (1 + ROUNDING):
        raise InputError(f"example {name} has a gap of {gap:g} in t, and may have at most {widest_gap:.3g}")
    notices.append(f"values are interpolated, and carried to {len(times)} common times")
    return np.array([resample(t / step, variable, times / step) for variable in values.T])
