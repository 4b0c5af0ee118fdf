"""A file's table as cells of text, and the names of its columns."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

from icldyn.errors import InputError
from icldyn.user_series.cells import Row
from icldyn.user_series.numbers import is_number

MOST_LINES_LISTED = 10  # in a notice


@dataclass(frozen=True)
class Grid:
    """A table without its titles, comments and footnotes. Columns count from 0."""

    headers: list[Row]  # the lines that could name the columns, with the best one last
    data: list[Row]  # including the empty rows
    numeric: list[int]  # the columns that mostly hold numbers
    width: int
    skipped: list[int]  # the numbers of the lines of text among or below the data
    separator: str | None

    def filled_rows(self) -> list[Row]:
        """List the rows of data that are not empty."""
        return [row for row in self.data if row.cells]

    def header_cell(self, column: int) -> str:
        """Return a column's cell in the best header. It is empty if there is no header."""
        return self.headers[-1].cell(column) if self.headers else ""

    def name(self, column: int) -> str:
        """Return a column's name, or one such as "column 2" if the file gives it none."""
        name = self.header_cell(column)
        return name if name else f"column {column + 1}"

    def find(self, wanted: str) -> int:
        """Find a column by its name, with or without its unit, or else by its position from 1.

        Case and spaces are disregarded only if no name matches with them.
        """
        is_position = wanted.isdecimal() and 1 <= int(wanted) <= self.width
        headers = self.headers
        if is_position:
            # A number is a name in the header "x 1 2", which has several. It is not one in the title "Probe 1".
            headers = [header for header in headers[-1:] if sum(map(is_number, header.cells)) > 1]
        for header in reversed(headers):
            column = _find_name(header.cells[: self.width], wanted)
            if column is not None:
                return column
        if is_position:
            return int(wanted) - 1
        advice = self.describe_columns() if self.headers else f"It has no header: give a number up to {self.width}"
        raise InputError(f"it has no column {wanted}. {advice}")

    def describe_columns(self) -> str:
        """Write a sentence that lists the columns, for a message."""
        return f"It has: {', '.join(map(self.name, range(self.width)))}"

    def notices(self) -> list[str]:
        """Tell the user of any lines that were skipped among or below the data."""
        lines = ", ".join(map(str, self.skipped[:MOST_LINES_LISTED]))
        return [f"comments or notes were skipped at line {lines}"] if lines else []


def without_unit(name: str) -> str:
    """Drop everything from the first bracket on: "Time (s)" becomes "Time"."""
    return re.sub(r"\s*[(\[].*", "", name)


def _find_name(names: list[str], wanted: str) -> int | None:
    """Find the one name that matches, trying the strictest comparison first."""
    spellings: list[Callable[[str], str]] = [str, _without_case_or_spaces]
    trimmings: list[Callable[[str], str]] = [str, without_unit]
    for spell, trim in product(spellings, trimmings):
        matches = [column for column, name in enumerate(names) if spell(trim(name)) == spell(wanted)]
        if len(matches) > 1:
            raise InputError(
                f"columns {matches[0] + 1} and {matches[-1] + 1} are named {wanted}; give a number in place of the name"
            )
        if matches:
            return matches[0]
    return None


def _without_case_or_spaces(name: str) -> str:
    return re.sub(r"[\s_,]+", "", name).casefold()
