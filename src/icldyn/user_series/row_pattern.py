"""Learn what a table's rows of data look like, and from that find the first and the last of them."""

import re
from itertools import takewhile
from statistics import mode

from icldyn.errors import InputError
from icldyn.user_series.cells import SAMPLE_SIZE, Row
from icldyn.user_series.numbers import has_number, is_missing, is_number

FEWEST_NUMBERED_COLUMNS = 6  # for a row of years, or of 1, 2, 3 and so on, to be taken for a header

# Such as 12.5*, inf or #DIV/0!. In a single column this is data, which is refused later, and not a header.
_BAD_VALUE = re.compile(r"\W?[\d.,]+\S{0,3}|\W?inf(inity)?|#\S+[!?]", re.IGNORECASE)
_YEAR_OR_MONTH = re.compile(r"(1[89]|20)\d\d([.\d]\d\d?)?")  # 2021, 202103 or 2021.03
_NUMBERED_NAME = re.compile(r"[^\W\d]+[ _]?\d+")  # V1 or sales_2021
_ONLY_DASHES = re.compile("[-–—]*")


class RowPattern:
    """What most rows of data look like.

    ``rows``, here and in the methods, are all the rows that are neither empty nor comments.
    """

    width: int
    numeric: list[int]  # the columns that mostly hold numbers
    starts_with_digits: bool  # whether rows start with a date or a number, and not with a name

    def __init__(self, rows: list[Row], space_separated: bool) -> None:
        sample = _sample_of_data(rows)
        self.width = mode(row.width for row in sample)
        self.numeric = [column for column in range(self.width) if _mostly_numbers([row.cell(column) for row in sample])]
        self._space_separated = space_separated

        first_shapes = [_shape(row.cells[0]) for row in sample if row.width == self.width]
        self._first_shapes = {shape for shape in first_shapes if "9" in shape}
        without_digits = sum("9" not in shape for shape in first_shapes)
        # One odd row in twenty is allowed for, such as a total.
        allowed = max(len(first_shapes) // 20, 1) if len(first_shapes) > 2 else 0
        self.starts_with_digits = without_digits <= allowed

    def matches(self, row: Row) -> bool:
        """Tell whether a row looks like the rows of data."""
        first = row.cells[0]
        if self.width == 1:
            return is_number(first) or is_missing(first) or bool(_BAD_VALUE.fullmatch(first))
        has_full_width = row.width == self.width
        if has_full_width and first and all(is_missing(text) or is_number(text) for text in row.cells):
            return True
        if self.starts_with_digits:
            # A number alone on its line is no row, except between spaces, where an empty cell leaves no trace.
            is_stray_number = row.width == 1 and is_number(first) and not self._space_separated
            return _shape(first) in self._first_shapes and not is_stray_number
        values = [row.cell(column) for column in self.numeric]
        return has_number(values) or (has_full_width and all(map(is_missing, values)))

    def first_data_row(self, rows: list[Row]) -> Row:
        """Find the first row of data, below any titles, headers and units."""
        below_titles = range(self._count_titles(rows), len(rows))
        first = next((index for index in below_titles if self.matches(rows[index])), 0)
        while first > 0 and self._is_odd_data(rows, first - 1):
            first -= 1
        is_last = first == len(rows) - 1
        if not is_last and self._is_header_that_looks_like_data(rows, first):
            first += 1
        return rows[first]

    def last_data_row(self, rows: list[Row]) -> Row:
        """Find the last row of data, above any footnotes. In a single column, a footnote could be a bad value."""
        if self.width == 1:
            return rows[-1]
        return next(row for row in reversed(rows) if self.matches(row) or self._has_values(row))

    def _has_values(self, row: Row) -> bool:
        """Tell whether a row has the full width and a number where one belongs, whatever it starts with."""
        return row.width == self.width and has_number(row.cell(column) for column in self.numeric)

    def _count_titles(self, rows: list[Row]) -> int:
        """Count the titles that could pass for data.

        A spreadsheet pads a title to the table's width. Where rows start with a name, the title then looks like a row
        whose values are missing. It is taken for a title only if a header follows::

            Decay,,
            example,t,y
            a,0,1.5
        """
        if self.starts_with_digits or self.width == 1:
            return 0
        titles = len(list(takewhile(lambda row: len(row.cells) == 1, rows)))
        header_follows = titles < len(rows) and not self.matches(rows[titles])
        return titles if header_follows else 0

    def _is_odd_data(self, rows: list[Row], index: int) -> bool:
        """Tell whether a row that does not match is data all the same, and not a second header.

        As a header, the second line of either file would be lost in silence. As data, it is read or refused::

            date,y              x
            Today,99            about 5
            2021-03-01,98       6.5
        """
        row = rows[index]
        follows_directly = index > 0 and rows[index - 1].line == row.line - 1
        names = rows[index - 1].cells if follows_directly else []
        is_below_header = len(names) == self.width and not has_number(" ".join(names).split())
        if self.width == 1:
            return is_below_header and has_number(row.cells[0].split())
        return self._has_values(row) and (is_below_header or _has_digit(row.cells[0]))

    def _is_header_that_looks_like_data(self, rows: list[Row], index: int) -> bool:
        """Tell whether the row that would be the first of the data belongs to the header.

        ========================  ===============================================
        ``-,-,-``                 below a header, dashes that stand for no units
        ``Country,2010,2011,…``   a name, and then years or 1, 2, 3 and so on
        ``V1,V2,V3``              numbered names, above rows such as ``S1,20,21``
        ========================  ===============================================
        """
        row = rows[index]
        is_below_header = index > 0 and self.width > 1 and rows[index - 1].width == self.width
        if is_below_header:
            return all(map(_ONLY_DASHES.fullmatch, row.cells))
        numbers = [text for text in row.cells if is_number(text)]
        if len(numbers) >= FEWEST_NUMBERED_COLUMNS and not _has_digit(row.cells[0]):
            return _are_years_in_order(numbers) or _count_from_one(numbers)
        return len(self.numeric) > 1 and all(_NUMBERED_NAME.fullmatch(row.cell(column)) for column in self.numeric)


def _sample_of_data(rows: list[Row]) -> list[Row]:
    """Take rows with a number from all over the file. Leave out the first quarter, which may be a preamble."""
    stride = max(len(rows) // SAMPLE_SIZE, 1)
    sample = [row for row in rows[::stride] if has_number(row.cells)]
    if sample:
        return sample[len(sample) // 4 :]
    example = f"; line {rows[-1].line} reads {' '.join(rows[-1].cells)[:60]!r}" if rows else ""
    symbol = re.search(r"[$€£¥%]", example)
    advice = f". Take the {symbol[0]} off the numbers" if symbol else ""
    raise InputError(f"it holds no column of numbers{example}{advice}")


def _mostly_numbers(texts: list[str]) -> bool:
    present = [text for text in texts if not is_missing(text)]
    return 2 * sum(map(is_number, present)) > len(present)


def _shape(text: str) -> str:
    """Reduce a cell to a form that is the same for all numbers, and for all dates of one format.

    Each run of digits becomes 9, and each run of letters becomes a: "3 Jan 2020" is "9 a 9". Any number is "9".
    """
    if is_number(text):
        return "9"
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", text))


def _has_digit(text: str) -> bool:
    return bool(re.search(r"\d", text))


def _are_years_in_order(numbers: list[str]) -> bool:
    rising = sorted(set(numbers))
    return all(map(_YEAR_OR_MONTH.fullmatch, numbers)) and numbers in (rising, rising[::-1])


def _count_from_one(numbers: list[str]) -> bool:
    return numbers == [str(count) for count in range(1, len(numbers) + 1)]
