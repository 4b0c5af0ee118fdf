"""The numbers in one column, whatever its decimal mark. A value that cannot be data is refused."""

import re
from shlex import quote

import numpy as np

from icldyn.arrays import Bools, Floats
from icldyn.errors import InputError
from icldyn.user_series import numbers
from icldyn.user_series.cells import SAMPLE, Row
from icldyn.user_series.far_values import suspects
from icldyn.user_series.files import Options
from icldyn.user_series.grid import Grid, cell

LARGEST = 1e300  # so that the range of a series is a finite number
_IN_THOUSANDS = re.compile(r"[-+−]?(0|[1-9]\d{0,2}([.,]\d{1,3})?)")  # or such a number without its last zeros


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
    return values


def refuse_far_values(
    grid: Grid, rows: list[Row], column: int, values: Floats, options: Options, *, undated: Bools, exempt: Bools
) -> None:
    """Stop at a value that may be a total or a code, unless all the rows that hold it are ``exempt``."""
    if "none" in options.missing:
        return
    known = np.flatnonzero(~np.isnan(values))
    last = values[max(known, key=lambda state: rows[state].line)]
    far = suspects(values[known], last, undated[known])
    places = [np.flatnonzero((values == value) & ~exempt) for value in far]
    far_rows = [rows[state] for state in sorted(states[0] for states in places if len(states))]
    if not far_rows:
        return
    texts = [cell(row, column) for row in far_rows]
    leave_out = " ".join(f"--missing {quote(text)}" for text in texts)
    raise InputError(
        f"line {far_rows[0].line}: {texts[0]} in {grid.name(column)} lies far from the rest, like a total or a code. "
        f"Add {leave_out} to leave it out, or --missing none to keep it. If it is a total, remove its row and any "
        "other summary, such as a mean"
    )


def _decimal_mark(texts: dict[int, str], rows: list[Row], grid: Grid, notices: list[str]) -> str:
    """From the column's own numbers or else the other columns'. 1.234 and 1,234 by themselves prove nothing."""
    if proven := numbers.proven_marks(texts.values()):
        mark = max(sorted(proven), key=lambda mark: sum(mark in numbers.marks(text) for text in texts.values()))
        _refuse_lost_zeros(texts, rows, mark)
        return mark
    if not (doubtful := [at for at, text in texts.items() if numbers.parse(text, ".") != numbers.parse(text, ",")]):
        return "."
    others = numbers.proven_marks(cell(row, column) for row in grid.data[:SAMPLE] for column in grid.numeric)
    text, pointed = texts[doubtful[0]], all("." in texts[at] for at in doubtful)
    likely = others.pop() if len(others) == 1 else "." if pointed and grid.separator == "," else None
    if likely and not _looks_grouped(list(texts.values()), likely):
        return likely
    if pointed and grid.separator != ";" and len(doubtful) == len(texts):  # as a program prints three decimals
        notices.append(f"the point in {text} is read as a decimal point; if it groups thousands, give --decimal ,")
        return "."
    either = " or ".join(f"{numbers.parse(text, mark):g}" for mark in ".,")
    raise InputError(f"line {rows[doubtful[0]].line}: {text} could be {either}; give --decimal . or --decimal ,")


def _looks_grouped(texts: list[str], mark: str) -> bool:
    """Tell whether a whole number dwarfs those with a mark, as 966 does 1.057."""
    sizes = np.array([abs(numbers.parse(text, mark) or 0) for text in texts])
    marked = np.array(["." in text or "," in text for text in texts])
    return bool(sizes[~marked].max(initial=0) >= 20 * np.median(sizes[marked]))


def _refuse_lost_zeros(texts: dict[int, str], rows: list[Row], mark: str) -> None:
    """Stop if only such numbers as 1.12 prove the mark, and they may be 1.120 as a spreadsheet saves it."""
    cells = list(texts.values())
    if not all(map(_IN_THOUSANDS.fullmatch, cells)):
        return
    digits = {state: len(text.partition(mark)[2]) for state, text in texts.items()}
    if 3 not in digits.values() or not _looks_grouped(cells, mark):
        return
    state = next(state for state, count in digits.items() if count in (1, 2))
    thousands = 1000 * (numbers.parse(texts[state], mark) or 0)
    raise InputError(
        f"line {rows[state].line}: beside far larger whole numbers, {texts[state]} could be {thousands:g} without its "
        f"last zeros. If so, save the column with no mark between thousands; if not, give --decimal {mark}"
    )
