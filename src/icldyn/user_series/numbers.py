"""Numbers as people write them: 1234.5, 1,234.5, 1.234,5, 1 234,5 or 1'234.5."""

import re
from collections.abc import Iterable

MISSING = frozenset(
    {"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "missing", *"-–—.?", "--", "..", "..."}
)

_SPACES = " \u00a0\u2009\u202f'’"


def _pattern(decimal: str, group: str) -> re.Pattern[str]:
    # Groups of three, or as in India of two before the last three.
    grouped = rf"[1-9]\d{{0,2}}(?:[{group}{_SPACES}]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    mantissa = rf"[-+−–]?(?:{grouped}|\d+|(?=[{decimal}]\d))([{decimal}]\d*)?"
    # Fortran writes 1.5D+00, and drops the letter before an exponent of three digits: 3.0-100.
    return re.compile(rf"({mantissa})([eE][-+−]?\d+|(?(2)(?:[dD][-+]?\d+|[-+][1-3]\d\d)|[dD][-+]\d+))?")


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def parse(text: str, decimal: str) -> float | None:
    """The number, if the text is one with this decimal mark."""
    if not (found := _PATTERNS[decimal].fullmatch(text)):
        return None
    mantissa, exponent = (re.sub(rf"[^\d\-{decimal}]", "", re.sub("[−–]", "-", found[at] or "0")) for at in (1, 3))
    return float(f"{mantissa.replace(decimal, '.')}e{exponent}")


def marks(text: str) -> set[str]:
    """The decimal marks under which the text is a number."""
    return {mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(text)}


def is_number(text: str) -> bool:
    return bool(marks(text))


def is_missing(text: str) -> bool:
    return text.lower() in MISSING


def proven_marks(texts: Iterable[str]) -> set[str]:
    """The marks that some number needs: 0.5 and 1,234.5 need the point, while 12 and 1.234 could have either."""
    return {mark for text in set(texts) if len(possible := marks(text)) == 1 for mark in possible}
