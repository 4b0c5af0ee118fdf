"""Rounding a measured number without hiding why its verdict is what it is.

If a claim requires a number below 4, then 4.003 fails, and must not be shown as 4.00.
"""

import re

from icldyn.store.formats.tables import SIGNIFICANT, number

FEWEST_DIGITS = 3
LARGEST_IN_FULL = 1e6  # a smaller number is written as 1020, and not as 1.02e+03


def digits_beside(value: float, required: str) -> int:
    """Count the significant digits that keep a value on its own side of each bound in a text such as "below 4"."""
    bounds = [float(bound) for bound in re.findall(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?", required)]

    def sides(shown: float) -> list[tuple[bool, bool]]:
        return [(shown < bound, shown > bound) for bound in bounds]

    for digits in range(FEWEST_DIGITS, SIGNIFICANT):
        if sides(float(f"{value:.{digits}g}")) == sides(value):
            return digits
    return SIGNIFICANT


def rounded(text: str, required: str) -> str:
    """Round the number in a table's cell to ``digits_beside`` digits. Any other text is returned as it is."""
    value = number(text)
    if value is None:
        return text
    shown = f"{value:.{digits_beside(value, required)}g}"
    if "e+" in shown and abs(value) < LARGEST_IN_FULL:
        return f"{float(shown):.0f}"
    return shown
