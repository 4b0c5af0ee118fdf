"""Rounding that never hides why a verdict fell as it did."""

import re

from icldyn.store.formats.tables import SIGNIFICANT, number

FEWEST = 3


def digits_beside(value: float, required: str) -> int:
    """The fewest significant digits that leave a value on its side of each bound in a text such as ``below 4``."""
    bounds = [float(bound) for bound in re.findall(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?", required)]

    def sides(shown: float) -> list[tuple[bool, bool]]:
        return [(shown < bound, shown > bound) for bound in bounds]

    enough = (digits for digits in range(FEWEST, SIGNIFICANT) if sides(float(f"{value:.{digits}g}")) == sides(value))
    return next(enough, SIGNIFICANT)


def rounded(text: str, required: str) -> str:
    """A cell of a row of verdicts, to be shown."""
    if (value := number(text)) is None:
        return text
    shown = f"{value:.{digits_beside(value, required)}g}"
    return f"{float(shown):.0f}" if "e+" in shown and abs(value) < 1e6 else shown  # 1020, and not 1.02e+03
