"""Parse a column's cells as numbers, whatever its decimal mark. A value that cannot be data is refused."""

import re
from shlex import quote

import numpy as np

from icldyn.arrays import Bools, Floats
from icldyn.errors import InputError
from icldyn.user_series.cells import SAMPLE_SIZE, Row
from icldyn.user_series.far_values import suspect_values
from icldyn.user_series.files import ReadOptions
from icldyn.user_series.grid import Grid
from icldyn.user_series.numbers import is_missing, is_number, parse_number, possible_marks, proven_marks

LARGEST = 1e300  # so that the range of a series is a finite number
DWARFING_FACTOR = 20  # a whole number this many times the numbers with a mark suggests that the mark groups thousands

_MAY_BE_IN_THOUSANDS = re.compile(r"[-+−]?(0|[1-9]\d{0,2}([.,]\d{1,3})?)")  # 966, 1.057, or 1.12 for 1.120

_Cells = dict[int, str]  # the cells of a column that are not missing, by their rows' indices


def is_absent(text: str, options: ReadOptions) -> bool:
    """Tell whether a cell is a missing value, in a usual spelling or by one of the codes of ``--missing``.

    The code -999 also matches -999.0 and -999,00.
    """
    if is_missing(text) or text in options.missing:
        return True
    codes = {_parse_code(code) for code in options.missing if is_number(code)}
    if options.decimal:
        marks = [options.decimal]
    elif "," in text:
        marks = [".", ","]
    else:
        marks = ["."]  # and not the comma, under which the value 9.999 would be the code 9999
    return any(parse_number(text, mark) in codes for mark in marks)


def _parse_code(code: str) -> float | None:
    return parse_number(code, "." if "." in possible_marks(code) else ",")


def column_values(grid: Grid, rows: list[Row], column: int, options: ReadOptions, notices: list[str]) -> Floats:
    """Parse a column's numbers, with NaN where one is missing. Stop at a cell that is neither."""
    cells = {index: row.cell(column) for index, row in enumerate(rows) if not is_absent(row.cell(column), options)}
    if not cells:
        raise InputError(f"{grid.name(column)} has no values")
    mark = options.decimal if options.decimal else _find_decimal_mark(cells, rows, grid, notices)
    values = np.full(len(rows), np.nan)
    for index, text in cells.items():
        value = parse_number(text, mark)
        if value is None or abs(value) > LARGEST:
            expected = f"a number with the decimal mark {mark!r}" if value is None else "a number within ±1e300"
            raise InputError(
                f"line {rows[index].line}: {text[:40]!r} in {grid.name(column)} is not {expected}. "
                "If it stands for a missing value, name it with --missing"
            )
        values[index] = value
    return values


def refuse_far_values(
    grid: Grid,
    rows: list[Row],
    column: int,
    values: Floats,
    options: ReadOptions,
    *,
    untimed: Bools | None = None,
    exempt: Bools | None = None,
) -> None:
    """Stop at a value that may be a total or a code for a missing value.

    ``untimed`` marks the rows that have no time, which are more suspect. A value passes if it stands only in rows that
    are ``exempt``. By default no row is either. ``--missing none`` turns the whole check off.
    """
    if "none" in options.missing:
        return
    untimed = np.zeros(len(rows), bool) if untimed is None else untimed
    exempt = np.zeros(len(rows), bool) if exempt is None else exempt
    known = np.flatnonzero(~np.isnan(values))
    last_in_file = values[max(known, key=lambda index: rows[index].line)]
    first_indices = []
    for value in suspect_values(values[known], last_in_file, untimed[known]):
        indices = np.flatnonzero((values == value) & ~exempt)
        if len(indices):
            first_indices.append(indices[0])
    if not first_indices:
        return

    far_rows = [rows[index] for index in sorted(first_indices)]
    texts = [row.cell(column) for row in far_rows]
    leave_out = " ".join(f"--missing {quote(text)}" for text in texts)
    raise InputError(
        f"line {far_rows[0].line}: {texts[0]} in {grid.name(column)} lies far from the rest, like a total or a code. "
        f"Add {leave_out} to leave it out, or --missing none to keep it. If it is a total, remove its row and any "
        "other summary, such as a mean"
    )


def _find_decimal_mark(cells: _Cells, rows: list[Row], grid: Grid, notices: list[str]) -> str:
    """Find a column's decimal mark from its own numbers, or else from the rest of the table.

    0.5 proves the point. 1.234 proves nothing, because it may be a thousand times as much.
    """
    texts = list(cells.values())
    if proven := proven_marks(texts):
        mark = max(sorted(proven), key=lambda mark: _count_numbers(texts, mark))
        _refuse_lost_zeros(cells, rows, mark)
        return mark
    ambiguous = {index: text for index, text in cells.items() if parse_number(text, ".") != parse_number(text, ",")}
    if not ambiguous:  # the numbers are whole
        return "."

    all_have_points = all("." in text for text in ambiguous.values())
    likely = _mark_of_table(grid, all_have_points)
    if likely is not None and not _seems_to_group_thousands(texts, likely):
        return likely
    index, example = next(iter(ambiguous.items()))
    # A program prints three decimals in every row. But a file with semicolons is likely to have decimal commas.
    always_three_decimals = all_have_points and len(ambiguous) == len(cells)
    if always_three_decimals and grid.separator != ";":
        notices.append(f"the point in {example} is read as a decimal point; if it groups thousands, give --decimal ,")
        return "."
    either = " or ".join(f"{parse_number(example, mark):g}" for mark in ".,")
    raise InputError(f"line {rows[index].line}: {example} could be {either}; give --decimal . or --decimal ,")


def _count_numbers(texts: list[str], mark: str) -> int:
    return sum(mark in possible_marks(text) for text in texts)


def _mark_of_table(grid: Grid, all_have_points: bool) -> str | None:
    """Return the one mark that the table's numbers prove. Failing that, points between commas are decimal points."""
    proven = proven_marks(row.cell(column) for row in grid.data[:SAMPLE_SIZE] for column in grid.numeric)
    if len(proven) == 1:
        return proven.pop()
    if all_have_points and grid.separator == ",":
        return "."
    return None


def _seems_to_group_thousands(texts: list[str], mark: str) -> bool:
    """Tell whether, with this decimal mark, a whole number would dwarf those with a mark, as 966 does 1.057."""
    numbers = [parse_number(text, mark) for text in texts]
    sizes = np.array([0 if number is None else abs(number) for number in numbers])
    has_mark = np.array(["." in text or "," in text for text in texts])
    return bool(sizes[~has_mark].max(initial=0) >= DWARFING_FACTOR * np.median(sizes[has_mark]))


def _refuse_lost_zeros(cells: _Cells, rows: list[Row], mark: str) -> None:
    """Stop if the numbers that prove the decimal mark may be thousands whose last zeros a spreadsheet dropped.

    Among 966, 1.057 and 1.12, only 1.12 proves the point, and it may stand for 1120.
    """
    texts = list(cells.values())
    if not all(map(_MAY_BE_IN_THOUSANDS.fullmatch, texts)):
        return
    decimals = {index: len(text.partition(mark)[2]) for index, text in cells.items()}
    if 3 not in decimals.values() or not _seems_to_group_thousands(texts, mark):
        return
    index = next(index for index, count in decimals.items() if count in (1, 2))
    thousands = 1000 * float(cells[index].replace(mark, ".").replace("−", "-"))
    raise InputError(
        f"line {rows[index].line}: beside far larger whole numbers, {cells[index]} could be {thousands:g} without its "
        f"last zeros. If so, save the column with no mark between thousands; if not, give --decimal {mark}"
    )
