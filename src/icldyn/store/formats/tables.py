"""The CSV format of figures' tables and plain tables: how a value is written in a cell, and how it is read back."""

import csv
import io
import math
import re
from pathlib import Path
from typing import Any

VERSION = 4
# Numbers keep this many significant digits, which bounds how closely the audit can compare them.
SIGNIFICANT = 9
# A signed quantity can cancel to zero, as a flat curve's exponent does. Anything smaller than this is taken to be the
# rounding error that is left, which differs between machines.
NEGLIGIBLE = 1e-12
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")  # a spreadsheet runs text that starts with one of these

Row = dict[str, str]


def cell(value: Any) -> str:
    """Write a value as a cell's text. None and NaN are blank. Text that looks like a formula gets a leading quote."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, str):
        looks_like_formula = value.startswith(_FORMULA_STARTS) and number(value) is None
        return f"'{value}" if looks_like_formula else value
    return f"{value:.{SIGNIFICANT}g}" if isinstance(value, float) else str(value)


def number(text: str) -> float | None:
    """Read a cell as a number. Returns None if it is blank or holds other text."""
    try:
        return float(text)
    except ValueError:
        return None


class DisplayedNumber(float):
    """A float that keeps two significant digits where a format string would round it to zero.

    >>> f"{DisplayedNumber(-0.4817):.2f} {DisplayedNumber(-0.0017):.2f} {DisplayedNumber(0.003):.0%}"
    '-0.48 -0.0017 0.3%'
    """

    def __format__(self, spec: str) -> str:
        value = float(self)
        text = format(value, spec)
        if not math.isfinite(value) or re.search("[1-9]", text):
            return text
        if abs(value) < NEGLIGIBLE:
            return format(0.0, spec)
        return f"{100 * value:.2g}%" if spec.endswith("%") else f"{value:.2g}"


def displayed_text(row: Row) -> str:
    """Give the text of a figure's row as the picture shows it: with the value filled in, and true minus signs."""
    if not row["value"]:
        return row["text"]
    text = row["text"].format(DisplayedNumber(row["value"]))
    return re.sub(r"(?<!\w)-(?=\d)", "−", text)  # a hyphen that starts a number, and not the one in GPT-2


def from_csv(text: str) -> list[Row]:
    return list(csv.DictReader(io.StringIO(text)))


def read_table(path: Path) -> list[Row]:
    return from_csv(path.read_text(encoding="utf-8"))
