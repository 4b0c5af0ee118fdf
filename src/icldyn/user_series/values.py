"""The numbers in one column, whatever its decimal mark. A value that cannot be data is refused."""

from shlex import quote

import numpy as np

from icldyn.arrays import Floats
from icldyn.errors import InputError
from icldyn.user_series import numbers
from icldyn.user_series.cells import SAMPLE, Row
from icldyn.user_series.far_values import suspects
from icldyn.user_series.files import Options
from icldyn.user_series.grid import Grid, cell

LARGEST = 1e300  # so that the range of a series is a finite number


def is_absent(text: str, options: Options) -> bool:
    """A code of −999 is also met as −999.0 or −999,00."""
    codes = {numbers.parse(code, max(numbers.marks(code))) for code in options.missing if numbers.is_number(code)}
    marks = options.decimal or (".," if "," in text else ".")  # so that 9.999 is not the code 9999
    return numbers.is_missing(text) or text in options.missing or any(numbers.parse(text, m) in codes for m in marks)


def column_values(grid: Grid, rows: list[Row], column: int, options: Options, notices: list[str]) -> Floats:
    texts = {state: text for state, row in enumerate(rows) if not is_absent(text := cell(row, column), options)}
    if not texts:
        raise InputError(f"{grid.name(column)} has no values")
    mark, values = options.decimal or _decimal_mark(texts, rows, grid, notices), np.full(len(rows), np.nan)
    for state, text in texts.items():
        value = numbers.parse(text, mark)
        if value is None or not abs(value) <= LARGEST:
            why = f"a number with the decimal mark {mark!r}" if value is None else "a number within ±1e300"
            advice = "If it stands for a missing value, name it with --missing"
            raise InputError(f"line {rows[state].line}: {text[:40]!r} in {grid.name(column)} is not {why}. {advice}")
        values[state] = value
    if "none" in options.missing:
        return values
    last = values[max(texts, key=lambda state: rows[state].line)]
    states = sorted(int(np.argmax(values == value)) for value in suspects(values[list(texts)], last))
    if states:
        leave_out = " ".join(f"--missing {quote(texts[state])}" for state in states)
        raise InputError(
            f"line {rows[states[0]].line}: {texts[states[0]]} in {grid.name(column)} lies far from the rest, like a "
            f"total or a code. Add {leave_out} to leave it out, or --missing none to keep it"
        )
    return values


def _decimal_mark(texts: dict[int, str], rows: list[Row], grid: Grid, notices: list[str]) -> str:
    """From the column's own numbers or else the other columns'. 1.234 and 1,234 by themselves prove nothing."""
    if proven := numbers.proven_marks(texts.values()):
        return max(sorted(proven), key=lambda mark: sum(mark in numbers.marks(text) for text in texts.values()))
    if not (doubtful := [at for at, text in texts.items() if numbers.parse(text, ".") != numbers.parse(text, ",")]):
        return "."
    others = numbers.proven_marks(cell(row, column) for row in grid.data[:SAMPLE] for column in grid.numeric)
    text, pointed = texts[doubtful[0]], all("." in texts[at] for at in doubtful)
    likely = others.pop() if len(others) == 1 else "." if pointed and grid.separator == "," else None
    sizes = {at: abs(numbers.parse(each, likely or ".") or 0) for at, each in texts.items()}
    whole = [sizes[at] for at in texts.keys() - doubtful]
    if likely and max(whole, default=0) < 20 * np.median([sizes[at] for at in doubtful]):  # unlike 966 beside 1.057
        return likely
    if pointed and grid.separator != ";" and len(doubtful) == len(texts):  # as a program prints three decimals
        notices.append(f"the point in {text} is read as a decimal point; if it groups thousands, give --decimal ,")
        return "."
    either = " or ".join(f"{numbers.parse(text, mark):g}" for mark in ".,")
    raise InputError(f"line {rows[doubtful[0]].line}: {text} could be {either}; give --decimal . or --decimal ,")
