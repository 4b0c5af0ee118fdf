"""Find the table in a simulation's output, among its declarations, warnings and other messages.

A line may be rewritten but is never removed, so that a message can give a line's true number.
"""

import re
from typing import NamedTuple

from icldyn.errors import InputError
from icldyn.user_series.numbers import is_missing, parse_number

MOST_TABLES_LISTED = 10  # in a message

_WARNING = re.compile(r"\s*WARNING\b[^:]*:", re.IGNORECASE)

# The declarations of a Grace file, such as GROMACS's .xvg.
_GRACE_AXIS = re.compile(r'^@\s*([xy])axis\s+label\s+"(.*)"', re.MULTILINE)  # @ xaxis label "Time (ps)"
_GRACE_LEGEND = re.compile(r'^@\s*s(\d+)\s+legend\s+"(.*)"', re.MULTILINE)  # @ s0 legend "Pressure"
_GRACE_ERROR_BARS = re.compile(r"^@\s*type\s+xy((?:d[xy])+)", re.MULTILINE | re.IGNORECASE)  # @TYPE xydy

# A line that lists the columns' names after a keyword.
_PLUMED_KEYWORD = r"FIELDS\s"  # as in: #! FIELDS time phi
_OTHER_KEYWORD = r"(?i:fields|columns|variables)\s*[:=]"  # as in: # Columns: t x
_FIELD_LIST = re.compile(rf"^\W*(?:{_PLUMED_KEYWORD}|{_OTHER_KEYWORD})(.*)", re.MULTILINE)
_TECPLOT_ZONE = re.compile(r"zone\b", re.IGNORECASE)  # ZONE I=12, F=POINT stands between Tecplot's names and its rows


def with_warnings_as_comments(lines: list[str]) -> list[str]:
    """Turn the warnings that a program prints among its rows of numbers into comments."""
    if not any(map(_WARNING.match, lines)) or not any(map(_is_row_of_numbers, lines)):
        return lines
    return [f"# {line}" if _WARNING.match(line) else line for line in lines]


def with_declared_header(lines: list[str]) -> list[str]:
    """Replace a preamble that declares the columns' names, as Grace's and PLUMED's do, by a plain header.

    ::

        #! FIELDS time phi                  (an empty line)
        #! SET min_phi -pi      becomes     time phi
        0.0 1.5                             0.0 1.5
    """
    start = next((index for index, line in enumerate(lines) if _is_row_of_numbers(line)), 0)
    preamble = lines[:start]
    text = "\n".join(preamble)
    declarations = [*map(_split_names, _FIELD_LIST.findall(text)), _grace_names(text)]
    fitting = [names for names in declarations if names and len(names) == len(lines[start].split())]
    preamble_may_hold_data = any(re.match(r"\s*[-+]?\.?\d", line) for line in preamble)
    if not fitting or preamble_may_hold_data or _ends_in_a_header(preamble):
        return lines
    header = " ".join(fitting[-1])
    return [""] * (start - 1) + [header] + [line.expandtabs() for line in lines[start:]]


def _split_names(text: str) -> list[str]:
    """Split a list of names at spaces, commas and semicolons. A quoted name stays whole, with its quotes."""
    return re.findall(r'"[^"]*"|[^\s,;]+', text)


def _grace_names(preamble: str) -> list[str]:
    """List the quoted names of the x axis, and of each curve and its error bars."""
    axes = dict(_GRACE_AXIS.findall(preamble))
    legends = dict(_GRACE_LEGEND.findall(preamble))
    if legends:
        curves = [legends.get(str(number), "") for number in range(len(legends))]
    elif "y" in axes:
        curves = [axes["y"]]
    else:
        return []
    declared_bars = _GRACE_ERROR_BARS.search(preamble)
    error_bars = re.findall("..", declared_bars[1]) if declared_bars else []  # such as dx and dy
    names = [axes.get("x", "")]
    for curve in curves:
        names += [curve, *(f"{bar} of {curve}" for bar in error_bars)]
    return [f'"{name}"' for name in names]


def _ends_in_a_header(preamble: list[str]) -> bool:
    """Tell whether a line that may name the columns follows the declarations. Such a line overrules them.

    ::

        # Variables: x y t
        t x y
    """
    filled = [line.strip() for line in preamble if line.strip()]
    last = filled[-1]
    is_grace_or_plumed = any(line.startswith(("@", "#!")) for line in filled)
    if is_grace_or_plumed:  # these name nothing in a plain comment
        return not last.startswith(("@", "#"))
    return not (_FIELD_LIST.match(last) or _TECPLOT_ZONE.match(last))


def refuse_new_names(lines: list[str], names: list[str], first: int, last: int) -> None:
    """Stop if a comment between the lines ``first`` and ``last`` names the columns differently, as after a restart.

    ::

        #! FIELDS time phi psi
        0.0 1.5 2.5
        #! FIELDS time psi phi
        0.5 2.4 1.6

    A comment with no keyword counts as a header only if it has the same names in another order.
    """
    for number, line in enumerate(lines[first:last], first + 1):
        if not line.lstrip().startswith(("#", "%", "//")):
            continue
        declaration = _FIELD_LIST.match(line)
        words = _split_names(declaration[1] if declaration else line.lstrip("#%/ \t"))
        words = [word.strip('"') for word in words]
        is_header = len(words) == len(names) if declaration else sorted(words) == sorted(names)
        if is_header and words != names:
            raise InputError(
                f"line {number} names the columns {', '.join(words)}, but above it they are {', '.join(names)}; "
                "cut the file in two there, or give both parts the same columns"
            )


class _LogLine(NamedTuple):
    """What a line holds when it is split at spaces."""

    words: int  # including numbers. It is 0 for a line with a tab, which belongs to another kind of table
    numbers: int
    is_comment: bool

    @classmethod
    def of(cls, line: str) -> "_LogLine":
        words = 0 if "\t" in line else len(line.split())
        return cls(words, _count_numbers(line), line.startswith("#"))

    def has_only_names(self, width: int) -> bool:
        return self.words == width and self.numbers == 0 and not self.is_comment

    def has_only_numbers(self, width: int) -> bool:
        return self.words == self.numbers == width

    def is_prose(self) -> bool:
        """Tell whether it has too many other words to be a damaged row, as ``Loop time of 0.5 on 1 procs`` has."""
        return self.words - self.numbers > max(self.numbers, 1)


def table_span(lines: list[str], header_line: int | None) -> tuple[int, int]:
    """Find the table in a log. Return the start and the stop of its slice of the lines.

    A log's table is a line of names, with rows of as many numbers below it, all separated by spaces::

        Engine (2 Aug)
        Step Temp Press                 <- start
        0 1.5 20.1
        10 1.6 20.4
        Loop time of 0.5 on 1 procs     <- stop

    Any other file is kept whole, from ``header_line`` on if that is given. ``header_line`` counts from 1.
    """
    log = [_LogLine.of(line) for line in lines]
    headers = _table_headers(log)
    if header_line:
        start = header_line - 1
        return start, _table_stop(log, start, headers) if start in headers else len(lines)

    if not headers or _interrupts_a_table(log, headers[0]):
        return 0, len(lines)
    if len(headers) > 1:
        choices = " or ".join(str(header + 1) for header in headers[:MOST_TABLES_LISTED])
        raise InputError(f"it has several tables; give --header-line {choices}")
    start = header = headers[0]
    # The line above the numbers may hold units, with the names above it.
    while start > 0 and log[start - 1].has_only_names(log[header].words):
        start -= 1
    return start, _table_stop(log, header, headers)


def _table_headers(log: list[_LogLine]) -> list[int]:
    """Find each line of several names whose next two lines, apart from comments, have as many numbers."""
    uncommented = [index for index, line in enumerate(log) if not line.is_comment]
    headers = []
    for index, first, second in zip(uncommented, uncommented[1:], uncommented[2:], strict=False):
        width = log[index].words
        has_names = width > 1 and log[index].has_only_names(width)
        if has_names and log[first].has_only_numbers(width) and log[second].has_only_numbers(width):
            headers.append(index)
    return headers


def _interrupts_a_table(log: list[_LogLine], header: int) -> bool:
    """Tell whether several rows of numbers as wide as this header stand above it.

    If so, it is a remark among the data. Taking it for the header would lose the rows above it.
    """
    width = log[header].words
    return sum(line.has_only_numbers(width) for line in log[:header]) > 1


def _table_stop(log: list[_LogLine], header: int, headers: list[int]) -> int:
    """Find the first line of prose after a table's last complete row, or else the next table or the end of the log.

    A row that was cut short stays in the table, where it is checked like any other row.
    """
    width = log[header].words
    next_table = next((index for index in headers if index > header), len(log))
    last_row = max(index for index in range(header, next_table) if log[index].has_only_numbers(width))
    return next((index for index in range(last_row + 1, next_table) if log[index].is_prose()), next_table)


def _is_row_of_numbers(line: str) -> bool:
    """Tell whether a line is several numbers between spaces, and nothing else."""
    return _count_numbers(line) == len(line.split()) > 1


def _count_numbers(line: str) -> int:
    """Count a line's numbers as programs write them, with a decimal point. A missing value such as nan counts too."""
    return sum(is_missing(word) or parse_number(word, ".") is not None for word in line.split())
