"""CSV tables whose rows say where their numbers came from."""

import csv
import io
import math
import re
from pathlib import Path
from typing import Any

VERSION = 4
# Numbers keep this many significant digits, which bounds how closely the audit can compare them.
SIGNIFICANT = 9
# A quantity with a sign can cancel to zero, as a flat curve's exponent does. What is left differs between machines.
CANCELLED = 1e-12

Row = dict[str, str]


def cell(value: Any) -> str:
    """A value as text. What is missing is blank, and text that a spreadsheet would run as a formula is quoted."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, str):
        return f"'{value}" if value.startswith(("=", "+", "-", "@", "\t", "\r")) and number(value) is None else value
    return f"{value:.{SIGNIFICANT}g}" if isinstance(value, float) else str(value)


def number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


class Shown(float):
    """A number for a format string. Where the format would round it to zero, it keeps two significant digits.

    >>> f"{Shown(-0.4817):.2f} {Shown(-0.0017):.2f} {Shown(0.003):.0%}"
    '-0.48 -0.0017 0.3%'
    """

    def __format__(self, spec: str) -> str:
        value = float(self)
        text = format(value, spec)
        if not math.isfinite(value) or re.search("[1-9]", text):
            return text
        if abs(value) < CANCELLED:
            return format(0.0, spec)
        return f"{100 * value:.2g}%" if spec.endswith("%") else f"{value:.2g}"


def words_of(row: Row) -> str:
    """Give a figure's row of text as the picture has it: with its value, and a true minus sign."""
    if not row["value"]:
        return row["text"]
    return re.sub(r"(?<!\w)-(?=\d)", "−", row["text"].format(Shown(row["value"])))


def from_csv(text: str) -> list[Row]:
    return list(csv.DictReader(io.StringIO(text)))


def read_table(path: Path) -> list[Row]:
    return from_csv(path.read_text(encoding="utf-8"))
