"""Example solutions from a user's table, on common times: a model's, or else their own."""

import statistics
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator, make_smoothing_spline

from icldyn.arrays import Bools, Floats, Ints
from icldyn.errors import InputError
from icldyn.user_series.files import Options
from icldyn.user_series.grid import Grid, cell, read_grid
from icldyn.user_series.numbers import is_missing, is_number
from icldyn.user_series.times import bare
from icldyn.user_series.values import column_values, refuse_far_values

TIME, EXAMPLE = ("t", "time"), ("example", "trajectory", "run", "id")
ROW_NUMBER = ("index", "unnamed: 0", "step", "row", "#", "no", "no.", "nr")
FEWEST_POINTS = 4
MOST_POINTS = 2000  # to which examples at different times are carried, unless they have more rows
ROUNDING = 0.08  # how far a time may be from the model's, as a share of a step: 1/15 written to two decimals
WIDEST_GAP = 3  # of the model's steps
CLOSEST = 0.05  # of a step: values this near in time are averaged


@dataclass(frozen=True)
class Trajectories:
    names: list[str]
    variables: list[str]
    times: Floats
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
    """The table has a header, and a column ``t``.

    Either each variable has a column, and the examples stand below one another; or, with one variable, each example has
    a column. With no model to name the ``variables``, give their number and no ``times``.
    """
    options, notices = Options(decimal=decimal, missing=missing), list[str]()
    try:
        table = _Table(grid := read_grid(path, options), options, notices)
        examples = table.examples(names := table.variables(variables) if isinstance(variables, int) else variables)
        widest = np.inf if times is None else WIDEST_GAP * times[1]
        given = {name: _known_rows(name, *example) for name, example in examples.items()}
        if times is None:
            times = _common_times([t for t, _ in given.values()])
        found = [_on_times(name, *example, times, widest, notices) for name, example in given.items()]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    notices += grid.notices()
    rows = [_rows_until(times, *example) for example in given.values()]
    return Trajectories(list(given), names, times, np.array(found), rows, list(dict.fromkeys(notices)))


def _known_rows(name: str, t: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Put an example's complete rows in order of time."""
    present = np.flatnonzero(~np.isnan(values).any(1))
    order = present[np.argsort(t[present])]
    t, values = t[order], values[order]
    if len(repeated := t[1:][np.diff(t) == 0]):
        raise InputError(f"example {name} has the time {repeated[0]:g} twice")
    if len(t) < FEWEST_POINTS:
        raise InputError(f"example {name} has {len(t)} values, and needs at least {FEWEST_POINTS}")
    return t, values


def _rows_until(times: Floats, t: Floats, values: Floats) -> tuple[Floats, Floats]:
    within = t <= times[-1] + ROUNDING * (times[-1] - times[-2])
    return t[within], values[within].T


def _common_times(each: list[Floats]) -> Floats:
    """Choose times up to where the shortest example ends.

    They are those of an example that has all the others' times. If none has, they are even, and as fine as the finest
    quarter of the examples' steps.
    """
    if start := min(t[0] for t in each):
        raise InputError(f"its times start at {start:g}, and must start at 0, where --y0 is; subtract that from them")
    end, every = min(t[-1] for t in each), np.unique(np.concatenate(each))
    every = every[every <= end]
    if len(every) >= FEWEST_POINTS and any(np.isin(every, t).all() for t in each):
        return every
    step = np.quantile(np.concatenate([np.diff(t) for t in each]), 0.25)
    most = max(MOST_POINTS, *map(len, each))
    return np.linspace(0, end, np.clip(round(end / step) + 1, FEWEST_POINTS, most))


def _plain(name: str) -> str:
    return bare(name).casefold()


class _Table:
    def __init__(self, grid: Grid, options: Options, notices: list[str]) -> None:
        if not grid.headers:
            raise InputError("it needs a header that names its columns, one of them t")
        self._grid, self._options, self._notices = grid, options, notices
        self._rows = [row for row in grid.data if not all(map(is_missing, row.cells))]
        self._names = [cell(grid.headers[-1], column) for column in range(grid.width)]
        self._unclaimed = [column for column in range(grid.width) if any(self._texts(column))]

    def variables(self, count: int) -> list[str]:
        """Their names, if the table has so many columns of values. One variable may have a column for each example."""
        plain = {column: _plain(self._names[column]) for column in self._unclaimed}
        clocks = [column for column, name in plain.items() if name in TIME]
        clock = min(clocks, key=lambda column: self._names[column] == "T", default=None)  # T may be a temperature
        others = [c for c, name in plain.items() if c != clock and name not in EXAMPLE and not self._numbers_rows(c)]
        names = [self._names[column] for column in others if column in self._grid.numeric]
        stacked = clock is not None and len(set(self._texts(clock))) < len(self._rows)
        measured = [name for name in names if not self._counts(self._names.index(name))]
        if len(names) == count:
            return names
        if len(measured) == count and stacked:
            return measured
        if count == 1 and names and not stacked:
            return ["solution" if "y" in map(_plain, names) else "y"]
        for column in filter(self._has_numbers, others):
            self._numbers(column)  # a cell that is no number is the likelier cause, and this names it
        raise InputError(f"--y0 must give a number for each of its columns of values: {', '.join(names) or 'none'}")

    def examples(self, variables: list[str]) -> dict[str, tuple[Floats, Floats]]:
        """Each one's times, and its values as (rows, variables)."""
        exact = [self._claim([variable], str) for variable in variables]  # T may be a temperature
        if (clock := self._claim(TIME, _plain)) is None:
            raise InputError(f"it has no column t. {self._grid.listed()}")
        t = self._checked_numbers(clock, exempt=np.zeros(len(self._rows), bool))
        if np.isnan(t).any():
            raise InputError(f"line {self._rows[int(np.isnan(t).argmax())].line} has no time")
        named = [self._claim([v], _plain) if c is None else c for v, c in zip(variables, exact, strict=True)]
        columns = [column for column in named if column is not None]
        unread = [column for column in self._unclaimed if self._numbers_rows(column)]
        self._unclaimed = [column for column in self._unclaimed if column not in unread]
        label, repeats = self._claim(EXAMPLE, str.casefold), len(set(t)) < len(t)
        wide = len(variables) == 1 and not columns and label is None and not repeats
        if wide:
            self._refuse_counters()
            unread += [column for column in self._unclaimed if not self._has_numbers(column)]
            self._unclaimed = [column for column in self._unclaimed if column not in unread]
        if wide or (not columns and len(variables) == len(self._unclaimed) == 1):
            columns, self._unclaimed = self._unclaimed, []
        if len(columns) < len(variables) == 1 and repeats and label is None:
            raise InputError(
                f"the time {statistics.mode(t):g} is there more than once. Give each time one row or, if the "
                f"examples stand below one another, name the column of values {variables[0]}"
            )
        if len(columns) < len(variables):
            raise InputError(f"it needs a column of values for each of {', '.join(variables)}. {self._grid.listed()}")
        if unread := sorted(unread + self._unclaimed):
            self._notices.append(f"these columns are not read: {', '.join(map(self._grid.name, unread))}")
        # An initial value is chosen, so it is often round, and far from where the solution settles.
        values = np.stack([self._checked_numbers(column, exempt=t == 0) for column in columns], 1)
        if not wide:
            return {name: (t[rows], values[rows]) for name, rows in self._groups(t, label).items()}
        if len(set(names := list(map(self._grid.name, columns)))) < len(names):
            raise InputError(f"two of its examples have one name. {self._grid.listed()}")
        return {name: (t, values[:, [place]]) for place, name in enumerate(names)}

    def _groups(self, t: Floats, label: int | None) -> dict[str, Ints]:
        """By their label or, with none, starting anew wherever time goes back to its first value."""
        groups = defaultdict(list)
        for index, (row, number) in enumerate(zip(self._rows, np.cumsum(t == t[0]), strict=True)):
            if label is not None and not cell(row, label):
                raise InputError(f"line {row.line} has no {self._grid.name(label)}; fill it in on every line")
            groups[str(number) if label is None else unicodedata.normalize("NFC", cell(row, label))].append(index)
        found = {name: np.array(rows) for name, rows in groups.items()}
        if (
            label is None
            and len(set(t)) < len(t)
            and any(len(set(np.sign(np.diff(t[rows])))) != 1 for rows in found.values())
        ):
            raise InputError("its examples are mixed together; name the column that tells them apart example")
        return found

    def _claim(self, names: Sequence[str], form: Callable[[str], str]) -> int | None:
        """The column that has one of these names, once both are in this form."""
        found = [column for column in self._unclaimed if form(self._names[column]) in map(form, names)]
        if len(found) > 1:
            raise InputError(
                f"it has both {' and '.join(map(self._grid.name, found[:2]))}; keep one, or rename the other"
            )
        self._unclaimed = [column for column in self._unclaimed if column not in found]
        return found[0] if found else None

    def _has_numbers(self, column: int) -> bool:
        """Tell values from remarks. Such numbers as (0.25) and 5% count, so that they are refused and not dropped."""
        return any(is_number(text.strip("()-%$€£ ")) for text in self._texts(column))

    def _numbers_rows(self, column: int) -> bool:
        """Tell whether both a column's name and its values are those of row numbers."""
        name = self._names[column].casefold()
        if name in EXAMPLE:
            return self._counts(column)
        named_so = name in ROW_NUMBER or (not column and not name)
        return named_so and all(map(str.isdecimal, self._texts(column)))

    def _counts(self, column: int) -> bool:
        """Tell whether a column holds each whole number from 0 or 1 on, once."""
        texts = self._texts(column)
        if not all(map(str.isdecimal, texts)):
            return False
        numbers = sorted(map(int, texts))
        return numbers[0] <= 1 and set(np.diff(numbers)) == {1}

    def _refuse_counters(self) -> None:
        for column in filter(self._counts, self._unclaimed):
            raise InputError(
                f"{self._grid.name(column)} counts the rows, and could be row numbers or an example. Name it index if "
                "it is row numbers, or else write its first value with a decimal point"
            )

    def _texts(self, column: int) -> list[str]:
        return [cell(row, column) for row in self._rows]

    def _numbers(self, column: int) -> Floats:
        return column_values(self._grid, self._rows, column, self._options, self._notices)

    def _checked_numbers(self, column: int, exempt: Bools) -> Floats:
        """Read a column, and stop at a total or a code outside the ``exempt`` rows."""
        values = self._numbers(column)
        undated = np.zeros(len(values), bool)
        refuse_far_values(self._grid, self._rows, column, values, self._options, undated=undated, exempt=exempt)
        return values


def _on_times(name: str, t: Floats, values: Floats, times: Floats, widest: float, notices: list[str]) -> Floats:
    """(variables, points). ``widest`` is the longest gap in time that may be filled."""
    step = np.quantile(np.diff(times), 0.25)
    if abs(t[0]) > 1e-9 * step or t[-1] < times[-1] - ROUNDING * step:
        raise InputError(
            f"example {name} runs from t = {t[0]:g} to {t[-1]:g}, and must run from 0 to {times[-1]:g}. Any times will "
            f"do that start at 0, reach {times[-1]:g}"
            + f", and are at most {widest:.3g} apart"
            * bool(np.isfinite(widest))
        )
    if t[-1] > times[-1] + ROUNDING * step:
        notices.append(f"the examples are read no further than t = {times[-1]:g}")
    if len(t) >= len(times) and np.abs(t[: len(times)] - times).max() <= ROUNDING * step:
        return values[: len(times)].T
    if (gap := np.diff(t)[t[:-1] < times[-1]].max()) > widest * (1 + ROUNDING):
        raise InputError(f"example {name} has a gap of {gap:g} in t, and may have at most {widest:.3g}")
    notices.append(f"values are interpolated, and carried to {len(times)} common times")
    return np.array([_resampled(t / step, each, times / step) for each in values.T])


def _resampled(t: Floats, values: Floats, times: Floats) -> Floats:
    """Interpolate values to ``times``, whose usual step is 1. A value that was measured at one of them is kept.

    Of the two curves, it takes the one that better predicts every second value from the others.
    """
    unit = np.abs(values).max() or 1  # so that no square overflows
    _, group, sizes = np.unique(np.rint(t / CLOSEST), return_inverse=True, return_counts=True)
    at, means = (np.bincount(group, each) / sizes for each in (t, values / unit))

    def error(curve: Callable[[Floats, Floats], Callable[[Floats], Floats]]) -> float:
        return float(np.square(curve(at[::2], means[::2])(at[1:-1:2]) - means[1:-1:2]).sum())

    # The spline must win clearly, since it does far worse on noise than the smoothed curve does on exact values.
    curve = CubicSpline if len(at) > 2 and error(CubicSpline) < error(_smoothed) / 2 else _smoothed
    found = unit * curve(at, means)(times.clip(at[0], at[-1]))
    nearest = np.rint(np.interp(times, t, np.arange(len(t)))).astype(int)
    measured = np.abs(t[nearest] - times) < 1e-3
    return np.where(measured, values[nearest], found)


def _smoothed(t: Floats, values: Floats) -> Callable[[Floats], Floats]:
    """Fit a curve to noisy values.

    A spline through two of them at nearly one time swings far out. So the noise is smoothed away first, by as much as
    cross-validation asks, and the cubics between the smoothed values stay between their ends.
    """
    if len(t) > FEWEST_POINTS:
        values = make_smoothing_spline(t, values)(t).clip(values.min(), values.max())
    curve: Callable[[Floats], Floats] = PchipInterpolator(t, values)
    return curve
