"""Comparing a stored table with the same table recomputed, cell by cell."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from icldyn.store.formats.tables import NEGLIGIBLE, number

# Tables keep nine digits. The tolerance is wider, because an iterative fit differs with another machine's libraries.
RELATIVE_TOLERANCE = 1e-6
SMALLEST_ABSOLUTE_TOLERANCE = 1e-30
CHARACTERS_QUOTED = 60  # of a cell, in an error


def compare(stored: pd.DataFrame, rebuilt: pd.DataFrame) -> int:
    """Check that two tables agree, and return how many numbers they hold. Every cell of both must be text.

    Raises ValueError at the first cell that differs by more than the tolerance.
    """
    if len(stored) != len(rebuilt):
        raise ValueError(f"it has {len(stored)} rows, and recomputing gives {len(rebuilt)}")
    if unshared := set(stored.columns) ^ set(rebuilt.columns):
        raise ValueError(f"only one of the two has the columns {', '.join(sorted(unshared))}")
    stored_cells = stored.to_numpy(object)
    rebuilt_cells = rebuilt[stored.columns].to_numpy(object)
    text_differs = stored_cells != rebuilt_cells
    for column in np.flatnonzero(text_differs.any(axis=0)):
        absolute_tolerance = _absolute_tolerance(rebuilt_cells[:, column])
        for row in np.flatnonzero(text_differs[:, column]):
            stored_cell, rebuilt_cell = stored_cells[row, column], rebuilt_cells[row, column]
            if not _cells_agree(stored_cell, rebuilt_cell, absolute_tolerance):
                raise ValueError(
                    f"row {row} has {stored.columns[column]} {stored_cell[:CHARACTERS_QUOTED]!r}, and recomputing "
                    f"gives {rebuilt_cell[:CHARACTERS_QUOTED]!r}"
                )
    numbers = stored.drop(columns="row").apply(pd.to_numeric, errors="coerce")
    return int(numbers.notna().to_numpy().sum())


def without_wording(table: pd.DataFrame) -> pd.DataFrame:
    """Keep what a rewording leaves alone: a table's numbers, and the stored arrays that each row comes from.

    Every other cell is made blank. A figure loses the rows of its footer, whose phrases may be split or joined.
    """
    if "kind" in table:
        table = table[table.kind != "note"]
    is_numeric = table.map(lambda cell: None not in _numbers(cell))
    return table.where(is_numeric, "").assign(row="", sources=table.sources)


def _numbers(cell: str) -> list[float | None]:
    """Read a cell that holds a number, or a list such as ``[1;2]``. Any other text gives None."""
    return [number(part) for part in cell.strip("[]").split(";")]


def _absolute_tolerance(column: Iterable[str]) -> float:
    """Choose the absolute tolerance for a column's numbers.

    A signed quantity, such as an exponent, is no more exact where it happens to be near zero. So in a column with
    negative numbers, the tolerance is relative to the column's median size. Other columns have almost none, since a
    tiny error or loss is still exact to its own digits.
    """
    values = np.array([value for cell in column for value in _numbers(cell)], float)
    values = values[np.isfinite(values)]
    if not (values < 0).any():
        return SMALLEST_ABSOLUTE_TOLERANCE
    return max(RELATIVE_TOLERANCE * float(np.median(np.abs(values))), NEGLIGIBLE)


def _cells_agree(stored: str, rebuilt: str, absolute_tolerance: float) -> bool:
    """Whether two cells hold the same numbers, within the tolerances. NaN agrees with NaN."""
    stored_numbers, rebuilt_numbers = _numbers(stored), _numbers(rebuilt)
    if len(stored_numbers) != len(rebuilt_numbers):
        return False
    for first, second in zip(stored_numbers, rebuilt_numbers, strict=True):
        if first is None or second is None:
            return False
        both_nan = math.isnan(first) and math.isnan(second)
        if not both_nan and not math.isclose(first, second, rel_tol=RELATIVE_TOLERANCE, abs_tol=absolute_tolerance):
            return False
    return True
