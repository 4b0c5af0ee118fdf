"""The numbers in one column, whatever its decimal mark."""

import numpy as np

from icldyn.arrays import Floats
from icldyn.errors import InputError
from icldyn.user_series import numbers
from icldyn.user_series.cells import SAMPLE, Row
from icldyn.user_series.files import Options
from icldyn.user_series.grid import Grid, cell

LARGEST = 1e300  # so that the range of a series is a finite number
USUAL_CODES = (99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 99999)  # for a missing value, with either sign


def is_absent(text: str, options: Options) -> bool:
    """A code of −999 is also met as −999.0 or −999,00."""
    codes = {numbers.parse(code, mark) for code in options.missing for mark in sorted(numbers.marks(code))[-1:]} - {
        None
    }
    return numbers.is_missing(text) or text in options.missing or any(numbers.parse(text, m) in codes for m in ".,")


def column_values(grid: Grid, rows: list[Row], column: int, options: Options, notices: list[str]) -> Floats:
    texts = {state: text for state, row in enumerate(rows) if not is_absent(text := cell(row, column), options)}
    if not texts:
        raise InputError(f"{grid.name(column)} has no values")
    mark, values = options.decimal or _decimal_mark(texts, rows, grid, notices), np.full(len(rows), np.nan)
    for state, text in texts.items():
        value = numbers.parse(text, mark)
        if value is None or not abs(value) <= LARGEST:
            why = f"a number with the decimal mark {mark!r}" if value is None else "a number within ±1e300"
            raise InputError(
                f"line {rows[state].line}: {text[:40]!r} in {grid.name(column)} is not {why}. "
                "If it stands for a missing value, name it with --missing"
            )
        values[state] = value
    for end in () if options.missing else {np.nanmin(values), np.nanmax(values)}:
        rest = values[np.isfinite(values) & (values != end)]
        far = len(rest) and (end < 0 <= rest.min() or np.abs(rest - end).min() > np.ptp(rest) > 0)
        if far and abs(end) in USUAL_CODES:
            raise InputError(
                f"line {rows[int(np.argmax(values == end))].line}: {end:g} in {grid.name(column)} lies far from the "
                f"rest, and may mark a missing value. Give --missing {end:g} if it does, or else --missing none"
            )
    return values


def _decimal_mark(texts: dict[int, str], rows: list[Row], grid: Grid, notices: list[str]) -> str:
    """From the column's own numbers or else the other columns'. 1.234 and 1,234 by themselves prove nothing."""
    if proven := numbers.proven_marks(texts.values()):
        return max(sorted(proven), key=lambda mark: sum(mark in numbers.marks(text) for text in texts.values()))
    if not (doubtful := [at for at, text in texts.items() if numbers.parse(text, ".") != numbers.parse(text, ",")]):
        return "."
    others = numbers.proven_marks(cell(row, column) for row in grid.data[:SAMPLE] for column in grid.numeric)
    if len(others) == 1:
        return others.pop()
    text, pointed = texts[doubtful[0]], all("." in texts[at] for at in doubtful)
    if pointed and grid.separator == ",":
        return "."
    if pointed and grid.separator != ";" and len(doubtful) == len(texts):  # as a program prints three decimals
        notices.append(f"the point in {text} is read as a decimal point; if it groups thousands, give --decimal ,")
        return "."
    either = " or ".join(f"{numbers.parse(text, mark):g}" for mark in ".,")
    raise InputError(f"line {rows[doubtful[0]].line}: {text} could be {either}; give --decimal . or --decimal ,")
