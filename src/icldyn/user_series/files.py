"""From a file to lines of text. A workbook or a Parquet file gives the lines of its CSV."""

import io
import json
import re
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from bs4 import UnicodeDammit

from icldyn.errors import InputError

MOST_BYTES = 50_000_000
WORKBOOK, PARQUET = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), b"PAR1"  # by content: many an .xls is text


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
        text = _table(content, sheet).to_csv(index=False, header=False, lineterminator="\n")
        timed = re.search(r" (?!00:00:00[,\n])\d\d:\d\d", text)  # or else dates need no midnight after them
        return (text if timed else text.replace(" 00:00:00", "")).split("\n"), ","
    # The encodings are named, since a guess that is made for prose misreads tables.
    text = (
        UnicodeDammit(content, user_encodings=[json.detect_encoding(content), "cp1252", "latin-1"]).unicode_markup or ""
    )
    if re.search("[\x00-\x08]", text):
        raise InputError("it is not text, a workbook or a Parquet file; unpack it, or save it as CSV")
    if re.match(r'\ufeff?[\s\[]*\{\s*"', text):
        raise InputError("it is JSON, and not a table; save it as CSV")
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n").split("\n"), None


def _table(content: bytes, sheet: str | None) -> pd.DataFrame:
    """With any header as a row, and a sheet's rows in their places."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles, which are not read
            if content.startswith(PARQUET):
                frame = pd.read_parquet(io.BytesIO(content))
                kept = frame.index.name in frame.columns or (
                    frame.index.name is None and frame.index.equals(pd.RangeIndex(len(frame)))
                )
                frame = frame.reset_index(drop=kept, allow_duplicates=True)
                return pd.DataFrame([frame.columns, *frame.astype("string").fillna("").to_numpy()])
            sheets = pd.read_excel(io.BytesIO(content), None, header=None, dtype=str, na_filter=False)
    except Exception as error:  # each library has its own
        raise InputError(
            f"it starts as a workbook or a Parquet file does, but cannot be read as one: {error}"
        ) from error
    filled = [name for name, frame in sheets.items() if not frame.empty]
    if sheet not in filled and (sheet is not None or len(filled) != 1):
        raise InputError(f"name one of its sheets with --sheet. Those with cells are: {', '.join(filled) or 'none'}")
    return sheets[sheet or filled[0]].map(lambda text: " ".join(str(text).split()))
