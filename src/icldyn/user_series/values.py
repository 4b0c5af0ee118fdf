"""The numbers in one column, whatever its decimal mark. A value that cannot be data is refused."""

import re
from itertools import product
from shlex import quote

import numpy as np

from icldyn.arrays import Floats
from icldyn.errors import InputError
from icldyn.user_series import numbers
from icldyn.user_series.cells import SAMPLE, Row
from icldyn.user_series.files import Options
from icldyn.user_series.grid import Grid, cell

LARGEST = 1e300  # so that the range of a series is a finite number
MOST_CODES = 4  # different ones at each end of the range; more are a second regime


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
    last = values[max(texts, key=lambda state: rows[state].line)]
    suspects = set() if "none" in options.missing else _suspects(values[list(texts)], last)
    if states := sorted(int(np.argmax(values == value)) for value in suspects):
        found = f"line {rows[states[0]].line}: {texts[states[0]]} in {grid.name(column)} lies far from the rest"
        advice = " ".join(f"--missing {quote(texts[state])}" for state in states)
        raise InputError(f"{found}, like a total or a code. Add {advice} to leave it out, or --missing none to keep it")
    return values


def _suspects(values: Floats, last: float) -> set[float]:
    """Find the values that lie far from all the others, and that repeat, are round, or end the file."""
    levels, counts = np.unique(values, return_counts=True)
    repeated, found = levels[counts > 1], set[float]()
    for low, high in product(range(min(MOST_CODES + 1, len(levels))), repeat=2):
        below, others, above = np.split(levels, [low, len(levels) - high])
        if len(others) >= low + high and all(_is_far(value, others, values) for value in (*below, *above)):
            for value in (*below, *above):
                is_round = re.fullmatch(r"(\d)\.\1*0*e.*", f"{abs(value):.9e}") and not 0 < value < 100
                beyond_any_tail = abs(value) > 1e4 * np.abs(others).max() > 0
                if value in repeated or value == last or is_round or _fills_a_field(value) or beyond_any_tail:
                    found.add(value)
    return found


def _is_far(value: float, others: Floats, values: Floats) -> bool:
    """Compare its gap with the range of the others, which are sorted and distinct."""
    gap, spread = np.abs(others - value).min(), np.ptp(others) or abs(others[0])
    only_negative = value < 0 <= others[0]
    sizes = np.log(np.unique(np.abs(others[others != 0]))[len(others) // 2 - 1 :])  # of the larger half
    growth = np.diff(sizes).min() if len(sizes) > 2 else 0
    if value and not only_negative and growth > 0.5 and np.log(abs(value)) - sizes[-1] < 2 * growth:
        return False  # the next term of an exponential growth or decay
    is_total = np.count_nonzero(values) > 5 and np.isclose(2 * value, values.sum(), rtol=1e-3, atol=0)
    if is_total or _fills_a_field(value):
        return bool(only_negative or gap > spread)
    if only_negative:  # a long upper tail says nothing of the lower end
        spread = np.ptp(others[: max(len(others) // 10, 5)]) or spread
    elif np.mean(values == 0) > 0.25:  # as with rain, a few wet days say little of the next
        return bool(value and gap > 100 * max(spread, 1))
    return bool(gap > (4 + 30 / len(others)) * spread > 0)  # the range of a few values is too short


def _fills_a_field(value: float) -> bool:
    """Tell whether it is like 99, −999.9 and 8888 in decimal, or like 255 and −32768 in binary."""
    binary = abs(value) >= 127 and any(np.log2(abs(value) + step).is_integer() for step in (0, 1))
    return binary or bool(re.fullmatch(r"99|9\.?9\.?9.*|(\d)\1\1+", f"{abs(value):.15g}"))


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
