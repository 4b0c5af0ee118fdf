"""Which rows are titles, header, data and footnotes. No row between the first and last data row is passed over."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product, takewhile
from pathlib import Path
from statistics import mode

from icldyn.errors import InputError
from icldyn.user_series import array_files
from icldyn.user_series.cells import SAMPLE, SEPARATORS, Row, find_separator, split
from icldyn.user_series.files import Options, read_lines
from icldyn.user_series.logs import refuse_new_names, table_span, with_declared_header, with_warnings_as_comments
from icldyn.user_series.numbers import is_missing, is_number

# Such as 12.5*, inf or #DIV/0!: to be refused, and not to be taken for a header.
_BAD_VALUE = re.compile(r"\W?[\d.,]+\S{0,3}|\W?inf(inity)?|#\S+[!?]", re.IGNORECASE)
_PROSE = {"vs", "vs.", "versus", "against", "of", "and", "the", "for", "from", "with", "=", "@"}


@dataclass(frozen=True)
class Grid:
    headers: list[Row]  # the lines that could name the columns; the best one last
    data: list[Row]  # blank ones too
    numeric: list[int]  # the columns that mostly hold numbers
    width: int
    skipped: list[int]  # lines of text among or below the data
    separator: str | None

    def name(self, column: int) -> str:
        return (cell(self.headers[-1], column) if self.headers else "") or f"column {column + 1}"

    def find(self, wanted: str) -> int:
        """Find a column by its name, with or without its unit, or else by its position from 1.

        Case and spaces are disregarded only if no name matches with them.
        """
        position = wanted.isdecimal() and 1 <= int(wanted) <= self.width
        # A number is a name only among others, unlike in the title Probe 1.
        headers = [row for row in self.headers[-1:] if sum(map(is_number, row.cells)) > 1] if position else self.headers
        forms: list[Callable[[str], str]] = [str, _folded]
        units: list[Callable[[str], str]] = [str, bare]
        for row, form, unit in product(headers[::-1], forms, units):
            found = {c for c, name in enumerate(row.cells[: self.width]) if form(unit(name)) == form(wanted)}
            if len(found) > 1:
                raise InputError(f"columns {min(found) + 1} and {max(found) + 1} are named {wanted}; give a number")
            if found:
                return found.pop()
        if position:
            return int(wanted) - 1
        advice = self.listed() if self.headers else f"It has no header: give a number up to {self.width}"
        raise InputError(f"it has no column {wanted}. {advice}")

    def listed(self) -> str:
        return f"It has: {', '.join(map(self.name, range(self.width)))}"

    def notices(self) -> list[str]:
        lines = ", ".join(map(str, self.skipped[:10]))
        return [f"comments or notes were skipped at line {lines}"] if lines else []


def cell(row: Row, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""


def bare(name: str) -> str:
    """Without its unit."""
    return re.sub(r"\s*[(\[].*", "", name)


def _folded(name: str) -> str:
    return re.sub(r"[\s_,]+", "", name).casefold()


def _shape(text: str) -> str:
    """The same for all dates of one spelling, and for all numbers."""
    return "9" if is_number(text) else re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", text))


class _Body:
    """What most rows look like. If ``spaced``, spaces separate the cells, and an empty one leaves no trace."""

    def __init__(self, filled: list[Row], spaced: bool) -> None:
        sample = [row for row in filled[:: max(len(filled) // SAMPLE, 1)] if any(map(is_number, row.cells))]
        if not sample:
            where = f"; line {filled[-1].line} reads {' '.join(filled[-1].cells)[:60]!r}" if filled else ""
            sign = re.search(r"[$€£¥%]", where)
            advice = f". Take the {sign[0]} off them" if sign else ""
            raise InputError(f"it holds no column of numbers{where}{advice}")
        rows = sample[len(sample) // 4 :]  # clear of any preamble
        self.width, self._spaced = mode(row.width for row in rows), spaced
        self.numeric = [column for column in range(self.width) if _mostly_numbers([cell(row, column) for row in rows])]
        starts = [_shape(row.cells[0]) for row in rows if row.width == self.width]
        self._shapes = {shape for shape in starts if "9" in shape}
        # Whether rows start with a date or a number. One odd row, such as a total, does not change that.
        self.dated = sum(shape not in self._shapes for shape in starts) <= max(len(starts) // 20, len(starts) > 2)

    def has_values(self, row: Row) -> bool:
        return row.width == self.width and any(is_number(cell(row, column)) for column in self.numeric)

    def resembles(self, row: Row) -> bool:
        first, full = row.cells[0], row.width == self.width
        if self.width == 1:
            return is_number(first) or is_missing(first) or bool(_BAD_VALUE.fullmatch(first))
        if full and first and all(is_missing(text) or is_number(text) for text in row.cells):
            return True
        if self.dated:
            return _shape(first) in self._shapes and (row.width > 1 or not is_number(first) or self._spaced)
        values = [cell(row, column) for column in self.numeric]
        return any(map(is_number, values)) or (full and all(map(is_missing, values)))

    def first(self, filled: list[Row]) -> Row:
        """A first row with an odd date or a bad value is data all the same, and not a second header."""
        # Where rows start with a name, a spreadsheet's title looks like one whose values are missing.
        titles = len(list(takewhile(lambda row: len(row.cells) == 1 < self.width, filled)))
        start = titles if not self.dated and titles < len(filled) and not self.resembles(filled[titles]) else 0
        top = next((index for index, row in enumerate(filled) if index >= start and self.resembles(row)), 0)
        while top and self._is_odd_data(filled[top - 1], filled[top - 2] if top > 1 else None):
            top -= 1
        return filled[top + (top + 1 < len(filled) and self._is_heading(filled[top], top and filled[top - 1].width))]

    def _is_heading(self, row: Row, width_above: int) -> bool:
        """Such as V1,V2,V3; or a name and then years, or 1, 2, 3; or dashes for units."""
        cells = [cell(row, column) for column in self.numeric]
        if width_above == self.width > 1:
            return all(re.fullmatch("[-–—]*", text) for text in row.cells)
        counts = [text for text in row.cells if is_number(text)]
        years = all(re.fullmatch(r"(1[89]|20)\d\d([.\d]\d\d?)?", text) for text in counts)
        rising = counts in (sorted(set(counts)), sorted(set(counts))[::-1])
        if len(counts) > 5 and not re.search(r"\d", row.cells[0]):
            return (years and rising) or counts == [str(count + 1) for count in range(len(counts))]
        return len(cells) > 1 and all(re.fullmatch(r"[^\W\d]+[ _]?\d+", text) for text in cells)

    def _is_odd_data(self, row: Row, above: Row | None) -> bool:
        names = above.cells if above and above.line == row.line - 1 else []
        headed = len(names) == self.width and not any(map(is_number, " ".join(names).split()))
        if self.width == 1:  # such as "about 5"
            return headed and any(map(is_number, row.cells[0].split()))
        return self.has_values(row) and (headed or bool(re.search(r"\d", row.cells[0])))

    def last(self, filled: list[Row]) -> Row:
        return next(row for row in reversed(filled) if self.width == 1 or self.resembles(row) or self.has_values(row))


def read_grid(path: Path, options: Options, wanted: Sequence[str] = ()) -> Grid:
    """The ``wanted`` columns choose among arrays of different lengths."""
    if path.is_file() and path.suffix.lower() in array_files.READERS and options.sheet is None:
        headers, rows, numeric = array_files.read_arrays(path, wanted)
        return Grid(headers, rows, numeric, rows[0].width, [], ",")
    lines, settled = read_lines(path, options.sheet)
    lines = with_warnings_as_comments(lines)
    lines = lines if options.header_line else with_declared_header(lines)
    top, end = table_span(lines, options.header_line)
    if options.header_line and not "".join(lines[top : top + 1]).strip():
        raise InputError(f"line {top + 1} is empty or past the end, so it cannot be the header")
    if (named := settled or options.separator) is not None and named not in SEPARATORS and len(named) != 1:
        raise InputError(f"the separator must be one character, tab, space or none, not {named!r}")
    separator = find_separator(lines[top:end], options.decimal) if named is None else SEPARATORS.get(named, named)
    rows = list(split([""] * top + lines[top:end], separator))[top:]
    grid = (_grid_below if options.header_line else _find_grid)(rows, separator)
    if grid.headers:
        refuse_new_names(lines, grid.headers[-1].cells, grid.data[0].line, grid.data[-1].line)
    return replace(grid, skipped=grid.skipped + [at + 1 for at in range(end, len(lines)) if lines[at].strip()])


def _find_grid(rows: list[Row], separator: str | None, header: Row | None = None) -> Grid:
    filled, spaced = [row for row in rows if row.cells and not row.comment], separator == " "
    body = _Body(filled, spaced)
    width, first, last = body.width, body.first(filled).line, body.last(filled).line
    headers = [header] if header else _headers([row for row in rows if row.line < first and row.cells], width, spaced)
    # In a single column, an empty cell in quotes is a missing value wherever it stands below the header.
    top = headers[-1].line if headers else 0
    quoted = {row.line for row in rows if width == 1 and row.line > top and row.width and not row.cells}
    data = [row for row in rows if (first <= row.line <= last or row.line in quoted) and not row.comment]
    for row in (row for row in data if row.cells):
        _check_row(row, body, min(len(headers[-1].cells), width) if headers else width)
    skipped = [row.line for row in rows if row.cells and row.line > first and (row.comment or row.line > last)]
    return Grid(headers, data, body.numeric, width, skipped, separator)


def _grid_below(rows: list[Row], separator: str | None) -> Grid:
    """The first row is the header. Words past its last name are remarks, and names past the last cell are unused."""
    header, *below = rows
    named = len(header.cells)
    remarked = [row for row in below if len(row.cells) > named and not any(map(is_number, row.cells[named:]))]
    trimmed = {row.line: row._replace(cells=row.cells[:named], width=named) for row in remarked}
    grid = _find_grid([trimmed.get(row.line, row) for row in below], separator, header)
    used = max(len(row.cells) for row in grid.data)
    if used > named or (separator == " " and used < named):  # between spaces, any of the names could be the unused one
        raise InputError(f"line {header.line} names {named} columns, but the rows below it have {used}")
    return replace(grid, skipped=sorted([*grid.skipped, *trimmed]))


def _mostly_numbers(cells: list[str]) -> bool:
    present = [text for text in cells if not is_missing(text)]
    return 2 * sum(map(is_number, present)) > len(present)


def _headers(above: list[Row], width: int, spaced: bool) -> list[Row]:
    """The lines that could name the columns, with the best one last."""
    plain = [row for row in above if not row.comment]
    wide = [row for row in above if len(row.cells) == width or (row.width == width and len(row.cells) > 1)]
    if not wide and len(plain) > 1 and not spaced and any(map(is_number, plain[-1].cells[width:])):
        return [plain[-2]]  # its last names are those of an instrument's settings, which stand below them
    if plain and not spaced and len(plain[-1].cells) > 1 and not wide:
        line, names = plain[-1].line, len(plain[-1].cells)
        unused = f"If its last names have no cells, give --header-line {line}"
        advice = unused if names > width else "If commas also stand inside numbers, save it with another separator"
        raise InputError(f"line {line} names {names} columns, but the rows below it have {width}. {advice}")
    # Cut at spaces, any sentence may have the right width. So prose names nothing, and of comments only the last can.
    wide = [row for row in wide if not (spaced and _PROSE.intersection(row.cells))]
    last = [row for row in above if re.search(r"\w", "".join(row.cells))][-1:] if spaced else wide[-1:]
    commented = [row for row in last if row in wide and not any(map(is_number, row.cells))]
    wide = [row for row in wide if not row.comment] or commented
    units = [row for row in wide[1:] if all(re.fullmatch(r"[(\[].*[)\]]|\W*", text) for text in row.cells)]
    units += [row for row in wide[1:] if len(set(row.cells)) < len(row.cells) and row not in units]  # or a ticker's
    return units + [row for row in wide if row not in units]


def _check_row(row: Row, body: _Body, named: int) -> None:
    width, first = body.width, row.cells[0]
    # A row that ends early has lost its last value only if it has no other to lose.
    if len(row.cells) > width or (row.width < named and not (named == 2 and body.resembles(row))):
        remark = len(row.cells) > width and not any(map(is_number, row.cells[width:]))
        advice = ""
        if not body.resembles(row):
            advice = ". If it is a note, begin it with #"
        elif remark:
            advice = f". To pass over {row.cells[-1][:40]!r}, give the header's line with --header-line"
        cells = "1 cell" if row.width == 1 else f"{row.width} cells"
        raise InputError(f"line {row.line} has {cells}, where the others have {width}{advice}")
    if body.dated and width > 1 and not re.search(r"\d", first) and not is_missing(first):
        raise InputError(f"line {row.line} starts with {first[:40]!r}, unlike the other rows; remove it")
