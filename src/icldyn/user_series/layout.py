"""Read a file as a grid, by telling its titles, headers, data and footnotes apart.

Between the first and the last row of data, only comments are skipped. Any other row that does not fit is refused.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from icldyn.errors import InputError
from icldyn.user_series import array_files
from icldyn.user_series.cells import Row, split_rows
from icldyn.user_series.files import ReadOptions, read_lines
from icldyn.user_series.grid import Grid
from icldyn.user_series.headers import find_headers
from icldyn.user_series.logs import refuse_new_names, table_span, with_declared_header, with_warnings_as_comments
from icldyn.user_series.numbers import has_number, is_missing
from icldyn.user_series.row_pattern import RowPattern
from icldyn.user_series.separators import SEPARATORS, find_separator


def read_grid(path: Path, options: ReadOptions, wanted: Sequence[str] = ()) -> Grid:
    """Read a file's table. In a file of arrays of different lengths, the ``wanted`` columns say which arrays."""
    if path.is_file() and path.suffix.lower() in array_files.READERS and options.sheet is None:
        return array_files.read_arrays(path, wanted)

    lines, settled_separator = read_lines(path, options.sheet)
    lines = with_warnings_as_comments(lines)
    if not options.header_line:
        lines = with_declared_header(lines)
    start, stop = table_span(lines, options.header_line)
    if options.header_line and not "".join(lines[start : start + 1]).strip():
        raise InputError(f"line {start + 1} is empty or past the end, so it cannot be the header")

    given_separator = options.separator if settled_separator is None else settled_separator
    separator = _choose_separator(lines[start:stop], given_separator, options.decimal)
    padded = [""] * start + lines[start:stop]  # so that each row has its line's number in the file
    rows = list(split_rows(padded, separator))[start:]
    grid = _grid_below_first_row(rows, separator) if options.header_line else _find_grid(rows, separator)
    if grid.headers:
        refuse_new_names(lines, grid.headers[-1].cells, grid.data[0].line, grid.data[-1].line)
    after_the_table = [index + 1 for index in range(stop, len(lines)) if lines[index].strip()]
    return replace(grid, skipped=grid.skipped + after_the_table)


def _choose_separator(lines: list[str], given: str | None, decimal: str | None) -> str | None:
    if given is None:
        return find_separator(lines, decimal)
    if given not in SEPARATORS and len(given) != 1:
        raise InputError(f"the separator must be one character, tab, space or none, not {given!r}")
    return SEPARATORS.get(given, given)


def _find_grid(rows: list[Row], separator: str | None, header: Row | None = None) -> Grid:
    """Find the data among the rows, and the headers above the data unless a ``header`` is given."""
    space_separated = separator == " "
    filled = [row for row in rows if row.cells and not row.is_comment]
    pattern = RowPattern(filled, space_separated)
    first = pattern.first_data_row(filled).line
    last = pattern.last_data_row(filled).line
    if header is None:
        above = [row for row in rows if row.line < first and row.cells]
        headers = find_headers(above, pattern.width, space_separated)
    else:
        headers = [header]

    data_lines = set(range(first, last + 1))
    if pattern.width == 1:
        # Here "" is a missing value wherever it stands below the header, even before the first number.
        header_line = headers[-1].line if headers else 0
        data_lines |= {row.line for row in rows if row.line > header_line and row.width > 0 and not row.cells}
    data = [row for row in rows if row.line in data_lines and not row.is_comment]

    named_columns = min(len(headers[-1].cells), pattern.width) if headers else pattern.width
    for row in data:
        if row.cells:
            _check_width(row, pattern, named_columns)
            _check_first_cell(row, pattern)
    skipped = [row.line for row in rows if row.cells and row.line > first and (row.is_comment or row.line > last)]
    return Grid(headers, data, pattern.numeric, pattern.width, skipped, separator)


def _grid_below_first_row(rows: list[Row], separator: str | None) -> Grid:
    """Make a grid whose header is the first row, because ``--header-line`` says so.

    The header may then have more names than the rows have cells. And words past its last name are dropped as remarks::

        yyyy  mm  x
        2021   6  8.1
        2021   7  8.5  Provisional
    """
    header, *below = rows
    names = len(header.cells)
    with_remarks = [row for row in below if len(row.cells) > names and not has_number(row.cells[names:])]
    trimmed = {row.line: row._replace(cells=row.cells[:names], width=names) for row in with_remarks}
    grid = _find_grid([trimmed.get(row.line, row) for row in below], separator, header)

    cells = max(len(row.cells) for row in grid.data)
    # Where spaces separate the cells, nothing shows which of the names is the one with no cells.
    if cells > names or (separator == " " and cells < names):
        raise InputError(f"line {header.line} names {names} columns, but the rows below it have {cells}")
    return replace(grid, skipped=sorted([*grid.skipped, *trimmed]))


def _check_width(row: Row, pattern: RowPattern, named_columns: int) -> None:
    """Stop at a row with too many cells or too few, since its values may stand in the wrong columns."""
    too_long = len(row.cells) > pattern.width
    too_short = row.width < named_columns
    # Under date,x the line 2021-03-02 can only lack its x. With more columns, it could lack any of them.
    lacks_its_one_value = too_short and named_columns == 2 and pattern.matches(row)
    if not too_long and (not too_short or lacks_its_one_value):
        return
    if not pattern.matches(row):
        advice = ". If it is a note, begin it with #"
    elif too_long and not has_number(row.cells[pattern.width :]):
        advice = f". To pass over {row.cells[-1][:40]!r}, give the header's line with --header-line"
    else:
        advice = ""
    cells = "1 cell" if row.width == 1 else f"{row.width} cells"
    raise InputError(f"line {row.line} has {cells}, where the others have {pattern.width}{advice}")


def _check_first_cell(row: Row, pattern: RowPattern) -> None:
    """Stop at a row such as ``Total,1259.75``, where the other rows start with a date or a number."""
    first = row.cells[0]
    if pattern.starts_with_digits and pattern.width > 1 and not re.search(r"\d", first) and not is_missing(first):
        raise InputError(f"line {row.line} starts with {first[:40]!r}, unlike the other rows; remove it")
