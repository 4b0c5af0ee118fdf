"""Tell which columns and rows of a table belong to which example solution. There are three layouts::

    wide            labelled          stacked

    t,a,b           example,t,y       t,y
    0,1.5,0.7       a,0,1.5           0,1.5
    1,0.6,0.3       a,1,0.6           1,0.6
                    b,0,0.7           0,0.7
                    b,1,0.3           1,0.3

A wide table has one variable, and a column for each example. The other two have a column for each variable.
"""

import statistics
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from icldyn.arrays import Bools, Floats, Ints
from icldyn.errors import InputError
from icldyn.user_series.files import ReadOptions
from icldyn.user_series.grid import Grid, without_unit
from icldyn.user_series.numbers import has_number, is_missing
from icldyn.user_series.values import column_values, refuse_far_values

TIME_NAMES = ("t", "time")
LABEL_NAMES = ("example", "trajectory", "run", "id")
ROW_NUMBER_NAMES = ("index", "unnamed: 0", "step", "row", "#", "no", "no.", "nr")


class Example(NamedTuple):
    """One example solution, at its own times."""

    name: str
    t: Floats  # (rows,)
    values: Floats  # (rows, variables)


def _loose(name: str) -> str:
    """Reduce a name for a loose comparison: "Time (s)" becomes "time"."""
    return without_unit(name).casefold()


class ExampleTable:
    """A table of example solutions.

    Its columns are *claimed* one role at a time, and a claimed column can take no other role. So ``read_examples`` can
    be called only once. If ``name_variables`` is needed, call it first.
    """

    def __init__(self, grid: Grid, options: ReadOptions, notices: list[str]) -> None:
        if not grid.headers:
            raise InputError("it needs a header that names its columns, one of them t")
        self._grid = grid
        self._options = options
        self._notices = notices
        self._rows = [row for row in grid.data if not all(map(is_missing, row.cells))]
        self._names = [grid.header_cell(column) for column in range(grid.width)]
        self._unclaimed = [column for column in range(grid.width) if any(self._texts(column))]

    def name_variables(self, count: int) -> list[str]:
        """Name the variables from the header, where only their number is known. Stop if the table disagrees."""
        time_columns = [column for column in self._unclaimed if _loose(self._names[column]) in TIME_NAMES]
        # Beside t or time, T is a temperature.
        time_column = min(time_columns, key=lambda column: self._names[column] == "T", default=None)
        others = [column for column in self._unclaimed if column != time_column and self._may_hold_values(column)]
        names = [self._names[column] for column in others if column in self._grid.numeric]
        if len(names) == count:
            return names

        times_repeat = time_column is not None and len(set(self._texts(time_column))) < len(self._rows)
        if times_repeat:  # the table is not wide, so a column that counts the rows is no example
            measured = [name for name in names if not self._counts_rows(self._names.index(name))]
            if len(measured) == count:
                return measured
        elif count == 1 and names:
            # The table is wide. Its variable must not share a name with an example, or only that one would be read.
            return ["solution" if "y" in map(_loose, names) else "y"]

        for column in filter(self._has_numbers, others):
            self._numbers(column)  # a cell that is no number is the likelier cause, and this names it
        listed = ", ".join(names) if names else "none"
        raise InputError(f"--y0 must give a number for each of its columns of values: {listed}")

    def read_examples(self, variables: list[str]) -> list[Example]:
        """Read the examples of these variables, with their rows in the file's order."""
        # Exact names are claimed before the time, so that a variable T is not taken for it.
        exact_columns = [self._claim([variable], compared_as=str) for variable in variables]
        t = self._read_times()
        columns = []
        for variable, exact_column in zip(variables, exact_columns, strict=True):
            column = self._claim([variable], compared_as=_loose) if exact_column is None else exact_column
            if column is not None:
                columns.append(column)
        unread = self._claim_all(self._holds_row_numbers)
        label_column = self._claim(LABEL_NAMES, compared_as=str.casefold)

        times_repeat = len(set(t)) < len(t)
        lacks_its_one_variable = len(variables) == 1 and not columns
        is_wide = lacks_its_one_variable and label_column is None and not times_repeat
        if is_wide:
            self._refuse_counters()
            columns = self._claim_all(self._has_numbers)  # the others hold remarks
        elif lacks_its_one_variable and len(self._unclaimed) == 1:  # the one column left must be it, whatever its name
            columns = [self._unclaimed.pop()]
        elif lacks_its_one_variable and label_column is None:
            raise InputError(
                f"the time {statistics.mode(t):g} is there more than once. Give each time one row or, if the "
                f"examples stand below one another, name the column of values {variables[0]}"
            )
        if len(columns) < len(variables):
            raise InputError(
                f"it needs a column of values for each of {', '.join(variables)}. {self._grid.describe_columns()}"
            )
        if unread := sorted(unread + self._unclaimed):
            self._notices.append(f"these columns are not read: {', '.join(map(self._grid.name, unread))}")

        # An initial value is chosen, so it is often round, and far from where the solution settles. It is no code.
        values = np.stack([self._checked_numbers(column, exempt=t == 0) for column in columns], axis=1)
        if is_wide:
            return self._example_in_each_column(columns, t, values)
        groups = self._group_stacked_rows(t) if label_column is None else self._group_by_label(label_column)
        return [Example(name, t[rows], values[rows]) for name, rows in groups.items()]

    def _read_times(self) -> Floats:
        column = self._claim(TIME_NAMES, compared_as=_loose)
        if column is None:
            raise InputError(f"it has no column t. {self._grid.describe_columns()}")
        t = self._checked_numbers(column)
        untimed = np.flatnonzero(np.isnan(t))
        if len(untimed):
            raise InputError(f"line {self._rows[untimed[0]].line} has no time; fill it in, or remove the line")
        return t

    def _example_in_each_column(self, columns: list[int], t: Floats, values: Floats) -> list[Example]:
        names = [self._grid.name(column) for column in columns]
        if len(set(names)) < len(names):
            raise InputError(f"two of its examples have one name. {self._grid.describe_columns()}")
        return [Example(name, t, values[:, [index]]) for index, name in enumerate(names)]

    def _group_by_label(self, label_column: int) -> dict[str, Ints]:
        """Find the rows of each label."""
        groups = defaultdict(list)
        for index, row in enumerate(self._rows):
            label = row.cell(label_column)
            if not label:
                raise InputError(f"line {row.line} has no {self._grid.name(label_column)}; fill it in on every line")
            groups[unicodedata.normalize("NFC", label)].append(index)  # an accent can be saved in two ways
        return {label: np.array(rows) for label, rows in groups.items()}

    def _group_stacked_rows(self, t: Floats) -> dict[str, Ints]:
        """Start a new example wherever time goes back to its first value. The examples are named 1, 2 and so on."""
        numbers = np.cumsum(t == t[0])
        groups: dict[str, Ints] = {str(number): np.flatnonzero(numbers == number) for number in np.unique(numbers)}
        times_repeat = len(set(t)) < len(t)
        each_runs_one_way = all(len(set(np.sign(np.diff(t[rows])))) == 1 for rows in groups.values())
        if times_repeat and not each_runs_one_way:
            raise InputError("its examples are mixed together; add a column named example that tells them apart")
        return groups

    def _claim(self, names: Sequence[str], compared_as: Callable[[str], str]) -> int | None:
        """Claim the one column that has any of these names, if there is such a column."""
        wanted = set(map(compared_as, names))
        columns = self._claim_all(lambda column: compared_as(self._names[column]) in wanted)
        if len(columns) > 1:
            first, second = map(self._grid.name, columns[:2])
            raise InputError(f"it has both {first} and {second}; keep one, or rename the other")
        return columns[0] if columns else None

    def _claim_all(self, test: Callable[[int], bool]) -> list[int]:
        """Claim every unclaimed column that passes the test."""
        columns = list(filter(test, self._unclaimed))
        self._unclaimed = [column for column in self._unclaimed if column not in columns]
        return columns

    def _may_hold_values(self, column: int) -> bool:
        return _loose(self._names[column]) not in LABEL_NAMES and not self._holds_row_numbers(column)

    def _has_numbers(self, column: int) -> bool:
        """Tell values from remarks. Such numbers as (0.25) and 5% count, so that they are refused and not dropped."""
        return has_number(text.strip("()-%$€£ ") for text in self._texts(column))

    def _holds_row_numbers(self, column: int) -> bool:
        """Tell whether both a column's name and its cells are those of row numbers."""
        name = self._names[column].casefold()
        if name in LABEL_NAMES:  # an id of 1, 1, 2, 2 is a label, but one of 1, 2, 3, 4 is not
            return self._counts_rows(column)
        is_unnamed_index = column == 0 and not name  # as pandas saves it
        return (name in ROW_NUMBER_NAMES or is_unnamed_index) and all(map(str.isdecimal, self._texts(column)))

    def _counts_rows(self, column: int) -> bool:
        """Tell whether a column holds each whole number from 0 or 1 on, once."""
        texts = self._texts(column)
        if not all(map(str.isdecimal, texts)):
            return False
        numbers = sorted(map(int, texts))
        return numbers[0] <= 1 and set(np.diff(numbers)) == {1}

    def _refuse_counters(self) -> None:
        """Stop if a column of a wide table holds 1, 2, 3 and so on, under a name that does not say what they are."""
        for column in self._unclaimed:
            if self._counts_rows(column):
                raise InputError(
                    f"{self._grid.name(column)} counts the rows, and could be row numbers or an example. Name it index "
                    "if it is row numbers, or else write its first value with a decimal point"
                )

    def _texts(self, column: int) -> list[str]:
        return [row.cell(column) for row in self._rows]

    def _numbers(self, column: int) -> Floats:
        return column_values(self._grid, self._rows, column, self._options, self._notices)

    def _checked_numbers(self, column: int, exempt: Bools | None = None) -> Floats:
        """Read a column, and stop at a total or a code outside the ``exempt`` rows."""
        values = self._numbers(column)
        refuse_far_values(self._grid, self._rows, column, values, self._options, exempt=exempt)
        return values
