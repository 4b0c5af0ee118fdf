"""Work out which character separates a file's cells.

Tabs, semicolons and bars are easy. Commas and spaces are not, because they also occur inside numbers and dates.
"""

import re
from itertools import pairwise, takewhile
from statistics import mode

from icldyn.errors import InputError
from icldyn.user_series.cells import SAMPLE_SIZE, Row, split_rows
from icldyn.user_series.numbers import has_number, is_missing, is_number

# By the names that --separator takes, in order of preference. None stands for a single column.
SEPARATORS = {"tab": "\t", ";": ";", "|": "|", ",": ",", "space": " ", "none": None}
FEWEST_SPARSE_ROWS = 6  # with a number, in a table whose values are mostly missing

_NEVER_IN_A_NUMBER = "\t;|"
_DECLARATION = re.compile(r'"?sep=(.)"?', re.IGNORECASE)  # a first line sep=; as spreadsheets write it
_DATA_LINE = re.compile(r"\W?\d.*\d\W?|\d")  # it starts and ends with a digit, but for a sign or a bracket


def find_separator(lines: list[str], decimal: str | None) -> str | None:
    """Find the separator that cuts the lines into a table with numbers. Return None for a single column."""
    if declaration := _DECLARATION.fullmatch(lines[0]):
        return declaration[1]
    sample = lines[:SAMPLE_SIZE]
    rows_by_separator = {separator: _filled_rows(sample, separator) for separator in SEPARATORS.values()}
    fitting = [separator for separator in "\t;|, " if _is_table_with_numbers(rows_by_separator[separator])]
    if not fitting:
        return None
    preferred = fitting[0]
    if preferred in _NEVER_IN_A_NUMBER:
        return preferred

    uncut = rows_by_separator[None]
    late_lines = [row.cells[0] for row in _later_half([row for row in uncut if not row.is_comment])]
    if all(is_number(line) or is_missing(line) for line in late_lines):
        return _one_column_or_several(rows_by_separator[preferred], preferred, decimal)
    may_have_decimal_commas = any(re.search(r"\d,\d", line) for line in late_lines)
    if len(fitting) == 1 or _is_tidy(rows_by_separator[","]) or not may_have_decimal_commas:
        return preferred
    return _commas_or_spaces({separator: rows_by_separator[separator] for separator in fitting}, uncut[-1].line)


def _filled_rows(lines: list[str], separator: str | None) -> list[Row]:
    return [row for row in split_rows(lines, separator) if row.cells]


def _later_half(rows: list[Row]) -> list[Row]:
    """Take the rows that are clear of any titles and headers."""
    return rows[len(rows) // 2 :]


def _is_table_with_numbers(rows: list[Row]) -> bool:
    """Tell whether enough of the rows have several cells, with a number among them.

    It is enough if over a quarter of the later rows do, because a series may be missing most of its values. Fewer still
    will do if the separator is on every later line, as in ``2021-03-01,``.
    """
    uncommented = [row for row in rows if not row.is_comment]
    late = _later_half(uncommented)
    if 4 * _count_rows_with_numbers(late) > len(late):
        return True
    return all(row.width > 1 for row in late) and _count_rows_with_numbers(uncommented) >= FEWEST_SPARSE_ROWS


def _count_rows_with_numbers(rows: list[Row]) -> int:
    return sum(row.width > 1 and has_number(row.cells) for row in rows)


def _one_column_or_several(rows: list[Row], separator: str, decimal: str | None) -> str | None:
    """Decide whether a line such as ``316,1`` is one number or two cells. The ``rows`` are cut at the separator.

    Under the header ``t,x`` it is two cells. Under the header ``Wert``, or with ``--decimal ,``, it is one number. With
    no header, it could be either.
    """
    header_width = _header_width(rows)
    data = [row for row in rows if not row.is_comment and is_number(row.cells[0])]
    example = next((row for row in data if row.width > 1), None)
    if header_width == _usual_width(rows) or example is None:
        return separator
    has_header_of_one_column = header_width > 0 and not _first_cells_count(data)
    if decimal == "," or has_header_of_one_column:
        return None
    option = "space" if separator == " " else repr(separator)
    raise InputError(
        f"line {example.line} could be the number {separator.join(example.cells)} or {example.width} cells; "
        f"add a header, or give --separator none or --separator {option}"
    )


def _first_cells_count(rows: list[Row]) -> bool:
    """Tell whether the rows' first cells count in equal steps, as years do.

    If they do, a single word above them may be a title, and not the name of a single column::

        Spots
        1701,11
        1702,16
    """
    firsts = [float(row.cells[0]) for row in rows if row.cells[0].isdecimal()]
    steps = {after - before for before, after in pairwise(firsts)} - {0}
    return len(steps) == 1 and len(set(firsts)) == len(rows)


def _commas_or_spaces(rows_by_separator: dict[str, list[Row]], last_line: int) -> str:
    """Decide where to cut a line such as ``2020-01-01 1,5``.

    The comma wins if the header fits it alone. Otherwise a separator is favoured if the header fits it, or if it gives
    tidy cells, and only one may be favoured.
    """
    fit_header = {
        separator for separator, rows in rows_by_separator.items() if _header_width(rows) == _usual_width(rows)
    }
    if fit_header == {","}:
        return ","
    tidy = {separator for separator, rows in rows_by_separator.items() if _is_tidy(rows)}
    favoured = fit_header | tidy
    if len(favoured) == 1:
        return favoured.pop()
    raise InputError(f"line {last_line} could be cut at its commas or at its spaces; give --separator")


def _is_tidy(rows: list[Row]) -> bool:
    """Tell whether each cell is a number, or else has no space or comma in it, as a date or a single word has none."""
    late = [row for row in _later_half(rows) if row.width > 1 and not row.is_comment]
    return all(is_number(cell) or not re.search(r"[\s,]", cell) for row in late for cell in row.cells)


def _usual_width(rows: list[Row]) -> int:
    """Return the commonest width of the later rows. It is at least 2, since the separator is taken to cut them."""
    return max(mode(row.width for row in _later_half(rows)), 2)


def _header_width(rows: list[Row]) -> int:
    """Return the width of the last row of words above the data, or 0 if there is no such row."""
    above = takewhile(lambda row: row.is_comment or not _DATA_LINE.fullmatch(" ".join(row.cells)), rows)
    rows_of_words = [row for row in above if not has_number(row.cells) and not is_missing(row.cells[0])]
    return rows_of_words[-1].width if rows_of_words else 0
