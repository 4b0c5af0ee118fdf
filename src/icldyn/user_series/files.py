"""From a file to lines of text. A workbook or a Parquet file gives the lines of its CSV."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from bs4 import UnicodeDammit

from icldyn.errors import InputError
from icldyn.user_series.sheets import PARQUET, WORKBOOK, csv_lines

MOST_BYTES = 50_000_000


class Options(NamedTuple):
    """Those of ``icldyn pdf`` that say how to read a file."""

    last: int | None = None
    separator: str | None = None
    decimal: str | None = None
    missing: Sequence[str] = ()
    blank_lines: str | None = None
    time: str | None = None
    time_format: str | None = None
    period: str | None = None
    where: Mapping[str, str] = {}
    header_line: int | None = None
    sheet: str | None = None


def read_lines(path: Path, sheet: str | None = None) -> tuple[list[str], str | None]:
    """The lines, and their separator if the kind of file settles it."""
    if not path.is_file():
        raise InputError("there is no such file")
    if (size := path.stat().st_size) > MOST_BYTES:
        raise InputError(f"it has {size / 1e6:.0f} MB, and the limit is {MOST_BYTES / 1e6:.0f} MB; cut it down")
    content = path.read_bytes()
    if sheet is not None and not content.startswith(WORKBOOK):
        raise InputError("it is not a workbook, and so has no sheets")
    if content.startswith((*WORKBOOK, PARQUET)):
        return csv_lines(content, sheet), ","
    encodings = [json.detect_encoding(content), "cp1252", "latin-1"]  # a guess that is made for prose misreads tables
    text = UnicodeDammit(content, user_encodings=encodings).unicode_markup or ""
    if re.search("[\x00-\x08]", text):
        raise InputError("it is not text, a workbook or a Parquet file, nor named .npy, .npz, .h5 or .mat; unpack it")
    if re.match(r'\ufeff?[\s\[]*\{\s*"', text):
        raise InputError("it is JSON, and not a table; save it as CSV")
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n").split("\n"), None
