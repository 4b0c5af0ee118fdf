"""From a workbook or a Parquet file to the lines of its CSV."""

import io
import re
import warnings

import pandas as pd

from icldyn.errors import InputError

WORKBOOK, PARQUET = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), b"PAR1"  # by content: many an .xls is text


def csv_lines(content: bytes, sheet: str | None) -> list[str]:
    text = _table(content, sheet).to_csv(index=False, header=False, lineterminator="\n")
    timed = re.search(r" (?!00:00:00[,\n])\d\d:\d\d", text)  # or else dates need no midnight after them
    return (text if timed else text.replace(" 00:00:00", "")).split("\n")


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
    tables = [name for name in filled if any(sheets[name][c].str.match(r"\W*\d").sum() > 3 for c in sheets[name])]
    if sheet is None and len(tables) == 1:  # the others hold only notes
        sheet = tables[0]
    if sheet not in filled and (sheet is not None or len(filled) != 1):
        raise InputError(f"name one of its sheets with --sheet. Those with cells are: {', '.join(filled) or 'none'}")
    return sheets[sheet or filled[0]].map(lambda text: " ".join(str(text).split()))
