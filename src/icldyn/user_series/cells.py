"""Split lines of text into rows of cells."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

from icldyn.user_series.numbers import has_number

SAMPLE_SIZE = 400  # about so many lines or cells are looked at to work out a file's layout
MOST_LINES_IN_A_ROW = 20  # where a quoted cell has line breaks in it

# A comment starts with #, // or %. A spreadsheet's #N/A or #DIV/0! is a cell, and starts none.
_COMMENT_START = re.compile(r'\s*"?(?:#(?!N/A|[A-Z/0]+[!?])|//|%)\s*')
_WORD_OR_QUOTATION = re.compile(r'"[^"]*"|[^ \t]+')


class Row(NamedTuple):
    """A line of a file, split into cells. The line ``1, 2.5,,`` has the cells 1 and 2.5, and a width of 4."""

    line: int  # its number in the file, from 1
    cells: list[str]  # stripped of spaces, and without the empty cells at the end
    width: int  # the number of cells, counting the empty ones at the end
    is_comment: bool = False  # if so, the cells are those after the comment's sign

    def cell(self, column: int) -> str:
        """Return a column's text, which is empty if the row ends before that column."""
        return self.cells[column] if column < len(self.cells) else ""


def split_rows(lines: list[str], separator: str | None) -> Iterator[Row]:
    """Split lines at a separator. With no separator, each line is one cell.

    A quoted cell may span lines, except in a comment. A quote that does not close, as in a title, spans nothing.
    """
    position = 0
    while position < len(lines):
        line = lines[position]
        comment = _COMMENT_START.match(line)
        available = [line[comment.end() :]] if comment else lines[position : position + MOST_LINES_IN_A_ROW]
        cells, lines_used = _split_first_row(available, separator)
        stripped = [cell.strip() for cell in cells]
        while stripped and not stripped[-1]:
            stripped.pop()
        yield Row(position + 1, stripped, len(cells), is_comment=bool(comment))
        position += lines_used


def _split_first_row(lines: list[str], separator: str | None) -> tuple[list[str], int]:
    """Return the cells of the row that starts on the first line, and the number of lines that the row takes."""
    line = lines[0]
    if separator is None:
        cells = [line.strip().strip('"')] if line.strip() else []
        return cells, 1
    if separator == " ":
        return [word.strip('"') for word in _WORD_OR_QUOTATION.findall(line)], 1
    if '"' not in line:
        cells = line.split(separator) if line.strip(" ") else []
        return cells, 1

    try:
        reader = csv.reader((text + "\n" for text in lines), delimiter=separator, skipinitialspace=True, strict=True)
        cells = next(reader)
        further_lines = lines[1 : reader.line_num]
        if not any(_is_swallowed_row(text, separator, len(cells)) for text in further_lines):
            return cells, reader.line_num
    except csv.Error:
        pass
    # The quotes do not pair up as CSV's do, so they protect no separator and no line break.
    return [cell.strip().strip('"') for cell in line.split(separator)], 1


def _is_swallowed_row(line: str, separator: str, width: int) -> bool:
    """Tell whether a line inside a quoted cell is really a row of data, which stray quotes would hide.

    As CSV, these two lines are one row, and the value 3.5 is lost::

        1,2.5,"a
        2,3.5,a"
    """
    cells = line.partition('"')[0].split(separator)
    return len(cells) >= width > 1 and has_number(cell.strip() for cell in cells)
