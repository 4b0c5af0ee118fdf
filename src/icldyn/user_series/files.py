"""Read a file as lines of text. A workbook or a Parquet file gives the lines that it would have as CSV."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from bs4 import UnicodeDammit

from icldyn.errors import InputError
from icldyn.user_series.sheets import PARQUET_START, WORKBOOK_STARTS, csv_lines

MOST_BYTES = 50_000_000

_BYTE_ORDER_MARK = "\ufeff"
_DOS_END_OF_FILE = "\x1a"
_CONTROL_CHARACTER = re.compile("[\x00-\x08]")
_JSON_START = re.compile(r'\ufeff?[\s\[]*\{\s*"')


class ReadOptions(NamedTuple):
    """The options of ``icldyn pdf`` that say how to read a file. Its help describes each one."""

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
    """Return a file's lines, and their separator if the kind of file settles it."""
    if not path.is_file():
        raise InputError("there is no such file")
    size = path.stat().st_size
    if size > MOST_BYTES:
        raise InputError(f"it has {size / 1e6:.0f} MB, and the limit is {MOST_BYTES / 1e6:.0f} MB; cut it down")
    content = path.read_bytes()
    if sheet is not None and not content.startswith(WORKBOOK_STARTS):
        raise InputError("it is not a workbook, and so has no sheets; leave out --sheet")
    if content.startswith((*WORKBOOK_STARTS, PARQUET_START)):
        return csv_lines(content, sheet), ","

    text = _decode(content)
    if _CONTROL_CHARACTER.search(text):
        raise InputError(
            "it is not text, a workbook or a Parquet file, and its name does not end in .npy, .npz, .h5 or .mat. "
            "If it is compressed, unpack it"
        )
    if _JSON_START.match(text):
        raise InputError("it is JSON, and not a table; save it as CSV")
    text = text.lstrip(_BYTE_ORDER_MARK).rstrip(_DOS_END_OF_FILE)
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), None


def _decode(content: bytes) -> str:
    """Decode UTF-8, UTF-16 or UTF-32, or else Windows-1252.

    The encodings are tried in a fixed order. A statistical guess is made for prose, and misreads tables of numbers.
    """
    unicode_encoding = json.detect_encoding(content)
    text = UnicodeDammit(content, user_encodings=[unicode_encoding, "cp1252", "latin-1"]).unicode_markup
    return "" if text is None else text
