"""From lines of text to rows of cells."""

import csv
import re
from collections.abc import Iterator
from itertools import pairwise, takewhile
from statistics import mode
from typing import NamedTuple

from icldyn.errors import InputError
from icldyn.user_series.numbers import is_missing, is_number

SAMPLE = 400  # lines from which the layout is worked out
# By the names that the option takes. None is a single column.
SEPARATORS = {"tab": "\t", ";": ";", "|": "|", ",": ",", "space": " ", "none": None}
_COMMENT = re.compile(r'\s*"?(?:#(?!N/A|[A-Z/0]+[!?])|//|%)\s*')  # not a spreadsheet's #N/A or #DIV/0!


class Row(NamedTuple):
    line: int
    cells: list[str]  # stripped, and without the empty ones at the end
    width: int  # with them
    comment: bool = False


def split(lines: list[str], separator: str | None) -> Iterator[Row]:
    """A quoted cell may span lines, except in a comment or in a title, where a quote need not close."""
    position = 0
    while position < len(lines):
        comment = _COMMENT.match(line := lines[position])
        cells, used = _cells([line[comment.end() :]] if comment else lines[position : position + 20], separator)
        stripped = [cell.strip() for cell in cells]
        while stripped and not stripped[-1]:
            stripped.pop()
        yield Row(position + 1, stripped, len(cells), bool(comment))
        position += used


def _cells(lines: list[str], separator: str | None) -> tuple[list[str], int]:
    """The cells of the row that starts the lines, and how many of them it takes."""
    line = lines[0]
    if separator is None:
        return [line.strip().strip('"')] if line.strip() else [], 1
    if separator == " ":
        return [word.strip('"') for word in re.findall(r'"[^"]*"|[^ \t]+', line)], 1
    if '"' not in line:
        return line.split(separator) if line.strip(" ") else [], 1
    try:
        reader = csv.reader((text + "\n" for text in lines), delimiter=separator, skipinitialspace=True, strict=True)
        cells = next(reader)
        # Lines that a stray quote swallowed would be rows lost.
        quoted = [text.partition('"')[0].split(separator) for text in lines[1 : reader.line_num]]
        if not any(len(parts) >= len(cells) > 1 and any(is_number(part.strip()) for part in parts) for parts in quoted):
            return cells, reader.line_num
    except csv.Error:
        pass
    return [cell.strip().strip('"') for cell in line.split(separator)], 1


def find_separator(lines: list[str], decimal: str | None) -> str | None:
    """The one that cuts most lines into cells with a number among them. Commas and spaces also occur inside numbers."""
    if hint := re.fullmatch(r'"?sep=(.)"?', lines[0], re.IGNORECASE):  # as spreadsheets write it
        return hint[1]
    sample = lines[:SAMPLE]
    rows = {separator: [row for row in split(sample, separator) if row.cells] for separator in SEPARATORS.values()}
    fitting = [separator for separator in "\t;|, " if _mostly_numbered(rows[separator])]
    if not fitting or fitting[0] in "\t;|":
        return fitting[0] if fitting else None
    texts = [row.cells[0] for row in rows[None] if not row.comment]
    late = texts[len(texts) // 2 :]
    if all(is_number(text) or is_missing(text) for text in late):
        return _one_column_or_two(rows[fitting[0]], fitting[0], decimal)
    if len(fitting) == 1 or _is_tidy(rows[","]) or not any(re.search(r"\d,\d", text) for text in late):
        return fitting[0]
    headed = {separator for separator in fitting if _header_width(rows[separator]) == _width(rows[separator])}
    tidy = {separator for separator in fitting if _is_tidy(rows[separator])}
    favoured = headed if headed == {","} else headed | tidy
    if len(favoured) == 1:
        return favoured.pop()
    raise InputError(f"line {rows[None][-1].line} could be cut at its commas or at its spaces; give --separator")


def _is_tidy(rows: list[Row]) -> bool:
    """Whether each cell is a number, a date or a single word."""
    cells = [cell for row in rows[len(rows) // 2 :] if row.width > 1 and not row.comment for cell in row.cells]
    return all(is_number(cell) or not re.search(r"[\s,]", cell) for cell in cells)


def _one_column_or_two(rows: list[Row], separator: str, decimal: str | None) -> str | None:
    """Each line is a number as it stands, such as 316,1, and is several if cut."""
    above, numbered = _header_width(rows), [row for row in rows if not row.comment and is_number(row.cells[0])]
    example = next((row for row in numbered if row.width > 1), None)
    if above == _width(rows) or example is None:
        return separator
    firsts = [float(row.cells[0]) for row in numbered if row.cells[0].isdecimal()]
    counting = len({after - before for before, after in pairwise(firsts)} - {0}) == 1
    counting &= len(set(firsts)) == len(numbered)  # like years, under a title
    if decimal == "," or (above and not counting):
        return None
    found = f"line {example.line} could be the number {separator.join(example.cells)} or {example.width} cells"
    option = "space" if separator == " " else repr(separator)
    raise InputError(f"{found}; add a header, or give --separator none or --separator {option}")


def _mostly_numbered(rows: list[Row]) -> bool:
    data = [row for row in rows if not row.comment]
    numbered, half = [row.width > 1 and any(map(is_number, row.cells)) for row in data], len(data) // 2
    # Half is not asked for: a series may be missing most of its values.
    sparse = sum(numbered) > 5 and all(row.width > 1 for row in data[half:])
    return sparse or 4 * sum(numbered[half:]) > len(data) - half


def _width(rows: list[Row]) -> int:
    return max(mode(row.width for row in rows[len(rows) // 2 :]), 2)


def _header_width(rows: list[Row]) -> int:
    """Of the last line of words above the first number; 0 if there is none."""
    above = takewhile(lambda row: row.comment or not re.fullmatch(r"\W?\d.*\d\W?|\d", " ".join(row.cells)), rows)
    words = [row for row in above if not any(map(is_number, row.cells)) and not is_missing(row.cells[0])]
    return words[-1].width if words else 0
