"""Parse numbers as people write them: 1234.5, 1,234.5, 1.234,5, 1 234,5 or 1'234.5."""

import re
from collections.abc import Iterable

_MISSING_WORDS = {"na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "missing"}
_MISSING_SIGNS = {"", "-", "–", "—", "--", ".", "..", "...", "?"}
_MISSING = frozenset(_MISSING_WORDS | _MISSING_SIGNS)

_SPACES_AND_APOSTROPHES = " \u00a0\u2009\u202f'’"  # these may group thousands, whatever the decimal mark


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    """Build the pattern of a number that has this decimal mark, and this mark between its thousands."""
    in_threes = rf"[1-9]\d{{0,2}}(?:[{thousands}{_SPACES_AND_APOSTROPHES}]\d{{3}})+"  # 1,234,567
    as_in_india = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"  # 12,34,567
    no_whole_part = rf"(?=[{decimal}]\d)"  # .5
    mantissa = rf"[-+−–]?(?:{in_threes}|{as_in_india}|\d+|{no_whole_part})(?P<fraction>[{decimal}]\d*)?"

    usual_exponent = r"[eE][-+−]?\d+"
    # Fortran writes 1.5D+00, and drops the letter before an exponent of three digits: 3.0-100.
    fortran_after_fraction = r"[dD][-+]?\d+|[-+][1-3]\d\d"
    fortran_after_integer = r"[dD][-+]\d+"  # stricter, so that 3D5 and 3-100 are not numbers
    exponent = rf"{usual_exponent}|(?(fraction)(?:{fortran_after_fraction})|{fortran_after_integer})"
    return re.compile(rf"(?P<mantissa>{mantissa})(?P<exponent>{exponent})?")


_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}  # by decimal mark


def parse_number(text: str, decimal: str) -> float | None:
    """Parse a number that has this decimal mark. Return None if the text is no such number."""
    match = _PATTERNS[decimal].fullmatch(text)
    if not match:
        return None
    mantissa = _as_python_writes(match["mantissa"], decimal)
    exponent = _as_python_writes(match["exponent"], decimal) if match["exponent"] else "0"
    return float(f"{mantissa}e{exponent}")


def _as_python_writes(part: str, decimal: str) -> str:
    """Keep only the minus sign, the digits and the decimal mark: −1.234,5 becomes -1234.5."""
    with_plain_minus = re.sub("[−–]", "-", part)
    return re.sub(rf"[^\d\-{decimal}]", "", with_plain_minus).replace(decimal, ".")


def possible_marks(text: str) -> set[str]:
    """List the decimal marks under which the text is a number."""
    return {mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(text)}


def proven_marks(texts: Iterable[str]) -> set[str]:
    """List the decimal marks that some number needs.

    0.5 and 1,234.5 need the point. 12 and 1.234 are numbers under either mark, so they prove nothing.
    """
    proven = set[str]()
    for text in set(texts):
        marks = possible_marks(text)
        if len(marks) == 1:
            proven |= marks
    return proven


def is_number(text: str) -> bool:
    """Tell whether the text is a number under either decimal mark."""
    return bool(possible_marks(text))


def has_number(texts: Iterable[str]) -> bool:
    """Tell whether any of the texts is a number."""
    return any(map(is_number, texts))


def is_missing(text: str) -> bool:
    """Tell whether the text is a usual way to write a missing value, such as an empty cell, a dash or NA."""
    return text.lower() in _MISSING
