"""Choose, among the lines above a table's data, those that could name its columns."""

import re

from icldyn.errors import InputError
from icldyn.user_series.cells import Row
from icldyn.user_series.numbers import has_number

_WORDS_OF_PROSE = {"vs", "vs.", "versus", "against", "of", "and", "the", "for", "from", "with", "=", "@"}
_UNIT = re.compile(r"[(\[].*[)\]]|\W*")  # (s) or [m]; or no word at all, as in - and %


def find_headers(above: list[Row], width: int, space_separated: bool) -> list[Row]:
    """List the lines that could name the columns, with the best one last.

    ``above`` are the lines above the data that are not empty. ``width`` is that of the rows of data.
    """
    candidates = [row for row in above if _fits_width(row, width)]
    if space_separated:
        # Cut at its spaces, any sentence may have the right width: "pressure versus time" above three columns.
        candidates = [row for row in candidates if _WORDS_OF_PROSE.isdisjoint(row.cells)]
    elif not candidates:
        return _header_of_another_width(above, width)

    uncommented = [row for row in candidates if not row.is_comment]
    if uncommented:
        return _best_last(uncommented)
    return _commented_header(above, candidates, space_separated)


def _fits_width(row: Row, width: int) -> bool:
    """Tell whether a line has a cell for each column. ``t,x,`` fits three, and the title ``Decay,,`` does not."""
    return len(row.cells) == width or (row.width == width and len(row.cells) > 1)


def _header_of_another_width(above: list[Row], width: int) -> list[Row]:
    """Deal with a table above which no line fits. A title is harmless, but a header of the wrong width is refused.

    The exception is an instrument's header. Its last names are those of settings, whose values stand below them::

        X,CH1,Start,Increment,
        Sequence,Volt,-6e-3,1e-5
        0,15.0,
    """
    uncommented = [row for row in above if not row.is_comment]
    if not uncommented:
        return []
    last = uncommented[-1]
    holds_settings = has_number(last.cells[width:])
    if holds_settings and len(uncommented) > 1:
        return [uncommented[-2]]
    names = len(last.cells)
    if names == 1:
        return []
    if names > width:
        advice = f"If its last names have no cells, give --header-line {last.line}"
    else:
        advice = "If commas also stand inside numbers, save it with another separator"
    raise InputError(f"line {last.line} names {names} columns, but the rows below it have {width}. {advice}")


def _commented_header(above: list[Row], candidates: list[Row], space_separated: bool) -> list[Row]:
    """Take the last comment that fits, such as ``# t,x``, unless it has a number in it.

    Where spaces separate the cells, a comment often fits by chance. So it must also be the last line with any word.
    """
    if space_separated:
        with_words = [row for row in above if re.search(r"\w", "".join(row.cells))]
        last = [row for row in with_words[-1:] if row in candidates]
    else:
        last = candidates[-1:]
    return [row for row in last if not has_number(row.cells)]


def _best_last(headers: list[Row]) -> list[Row]:
    """Order the lines of a header so that the best is last.

    The best is the lowest line that neither holds units nor repeats a word. In both of these it is the first line::

        t,x             Price,Close,High
        (s),(m)         Ticker,XYZ,XYZ
    """
    units = [row for row in headers[1:] if all(map(_UNIT.fullmatch, row.cells))]
    repetitive = [row for row in headers[1:] if len(set(row.cells)) < len(row.cells) and row not in units]
    worse = units + repetitive
    return worse + [row for row in headers if row not in worse]
