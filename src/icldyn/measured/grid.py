"""Which rows are titles, header, data and footnotes. No row between the first and last data row is passed over."""

import re
from dataclasses import dataclass
from statistics import mode

from icldyn.errors import InputError
from icldyn.measured.cells import SAMPLE, Row
from icldyn.measured.numbers import is_missing, is_number

# Such as 12.5*, inf or #DIV/0!: to be refused, and not to be taken for a header.
_BAD_VALUE = re.compile(r"\W?[\d.,]+\S{0,3}|\W?inf(inity)?|#\S+[!?]", re.IGNORECASE)


@dataclass(frozen=True)
class Grid:
    headers: list[Row]  # the lines that could name the columns; the best one last
    data: list[Row]  # blank ones too
    numeric: list[int]  # the columns that mostly hold numbers
    width: int
    skipped: list[int]  # lines of text among or below the data

    def name(self, column: int) -> str:
        return (cell(self.headers[-1], column) if self.headers else "") or f"column {column + 1}"


def cell(row: Row, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""


def _shape(text: str) -> str:
    """The same for all dates of one spelling, and for all numbers."""
    return "9" if is_number(text) else re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", text))


def find_grid(rows: list[Row], spaced: bool) -> Grid:
    """``spaced`` says that spaces separate the cells, so that an empty cell leaves no trace."""
    filled = [row for row in rows if row.cells and not row.comment]
    sample = filled[:: max(len(filled) // SAMPLE, 1)]
    sample = [row for row in sample if any(map(is_number, row.cells))]
    if not sample:
        where = f"; line {filled[-1].line} reads {' '.join(filled[-1].cells)[:60]!r}" if filled else ""
        raise InputError(f"it holds no column of numbers{where}")
    body = sample[len(sample) // 4 :]  # clear of any preamble
    width = max(mode(row.width for row in body), 1)
    numeric = [column for column in range(width) if _mostly_numbers([cell(row, column) for row in body])]
    starts = [_shape(row.cells[0]) for row in body if row.width == width]
    shapes = {shape for shape in starts if "9" in shape}
    dated = sum(shape not in shapes for shape in starts) <= max(len(starts) // 20, len(starts) > 2)

    def is_data(row: Row) -> bool:
        first = row.cells[0]
        if width == 1:
            return is_number(first) or is_missing(first) or bool(_BAD_VALUE.fullmatch(first))
        if dated:
            return _shape(first) in shapes and (row.width > 1 or not is_number(first) or spaced)
        return any(is_number(cell(row, own)) for own in numeric) or (
            row.width == width and all(is_missing(cell(row, own)) for own in numeric)
        )

    def has_values(row: Row) -> bool:
        return row.width == width and any(is_number(cell(row, own)) for own in numeric)

    top = next(index for index, row in enumerate(filled) if is_data(row))
    # A first row with an odd date is data all the same.
    while top and width > 1 and has_values(filled[top - 1]) and re.search(r"\d", filled[top - 1].cells[0]):
        top -= 1
    if width == 1 and top > 1 and filled[top - 2].line == filled[top].line - 2:  # so is "about 5", under a header
        named, doubtful = (any(map(is_number, row.cells[0].split())) for row in filled[top - 2 : top])
        top -= doubtful and not named
    bottom = next(row for row in reversed(filled) if is_data(row) or has_values(row) or width == 1)
    first, last = filled[top].line, bottom.line
    headers = _headers([row for row in rows if row.line < first and row.cells], width, spaced)
    # In a single column, an empty cell in quotes is a missing value wherever it stands below the header.
    inside = (
        [row for row in rows if first <= row.line <= last] if width > 1 else _with_empty(rows, headers, first, last)
    )
    data = [row for row in inside if not row.comment]
    for row in data:
        if row.cells:
            _check_row(row, width, dated, headers, is_data(row))
    skipped = [row.line for row in rows if row.cells and row.line > first and (row.comment or row.line > last)]
    return Grid(headers, data, numeric, width, skipped)


def _mostly_numbers(cells: list[str]) -> bool:
    present = [own for own in cells if not is_missing(own)]
    return 2 * sum(map(is_number, present)) > len(present)


def _with_empty(rows: list[Row], headers: list[Row], first: int, last: int) -> list[Row]:
    top = headers[-1].line if headers else 0
    return [row for row in rows if first <= row.line <= last or (row.line > top and row.width and not row.cells)]


def _headers(above: list[Row], width: int, spaced: bool) -> list[Row]:
    plain = [row for row in above if not row.comment]
    wide = [row for row in above if len(row.cells) == width or (row.width == width and len(row.cells) > 1)]
    if plain and not spaced and plain[-1] not in wide and len(plain[-1].cells) > 1 and not wide:
        raise InputError(
            f"line {plain[-1].line} names {len(plain[-1].cells)} columns, but the rows below it have {width}. If "
            "commas both separate cells and stand inside numbers, save the file with another separator"
        )
    wide = [row for row in wide if not row.comment] or [row for row in wide[-1:] if not any(map(is_number, row.cells))]
    units = [row for row in wide[1:] if all(re.fullmatch(r"[(\[].*[)\]]|\W*", own) for own in row.cells)]
    return units + [row for row in wide if row not in units]


def _check_row(row: Row, width: int, dated: bool, headers: list[Row], looks_like_data: bool) -> None:
    named = len(headers[-1].cells) if headers else width
    # A row that ends early has lost its last value only if it has no other to lose.
    if len(row.cells) > width or (row.width < named and not (named == 2 and looks_like_data)):
        raise InputError(f"line {row.line} has {row.width} cell{'s' * (row.width > 1)}, where the others have {width}")
    if dated and width > 1 and row.cells[0] and not re.search(r"\d", row.cells[0]) and not is_missing(row.cells[0]):
        raise InputError(f"line {row.line} starts with {row.cells[0][:40]!r}, unlike the other rows; remove it")
