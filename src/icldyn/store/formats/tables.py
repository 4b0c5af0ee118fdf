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


def words_of(row: Row) -> str:
    """A figure's row of text, as the picture has it: with its value, a true minus sign, and never −0.00."""
    if not row["value"]:
        return row["text"]
    return re.sub(r"(?<!\w)-(?=\d)", "−", row["text"].replace("{:.", "{:z.").format(float(row["value"])))


def from_csv(text: str) -> list[Row]:
    return list(csv.DictReader(io.StringIO(text)))


def read_table(path: Path) -> list[Row]:
    return from_csv(path.read_text(encoding="utf-8"))
