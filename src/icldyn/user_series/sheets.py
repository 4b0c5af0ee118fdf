"""Convert a workbook or a Parquet file to the lines that it would have as CSV."""

import io
import re
import warnings

import pandas as pd

from icldyn.errors import InputError

# A file's kind is told by its first bytes and not by its name, because many an .xls file is really text.
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # of .xlsx and .xls
PARQUET_START = b"PAR1"

FEWEST_NUMBERS = 4  # in some column of a sheet that holds a table, and not only notes


def csv_lines(content: bytes, sheet: str | None) -> list[str]:
    """Return the table's lines, separated by commas. Row n of a sheet is line n."""
    text = _read_table(content, sheet).to_csv(index=False, header=False, lineterminator="\n")
    has_times_of_day = re.search(r" (?!00:00:00[,\n])\d\d:\d\d", text)
    if not has_times_of_day:  # pandas writes a plain date as 2021-03-01 00:00:00
        text = text.replace(" 00:00:00", "")
    return text.split("\n")


def _read_table(content: bytes, sheet: str | None) -> pd.DataFrame:
    """Read the cells as text. A header is a row like any other."""
    try:
        with warnings.catch_warnings(action="ignore"):  # they are about cells' styles, which are not read
            if content.startswith(PARQUET_START):
                return _read_parquet(content)
            sheets = pd.read_excel(io.BytesIO(content), sheet_name=None, header=None, dtype=str, na_filter=False)
    except Exception as error:  # each library raises its own kinds
        raise InputError(
            f"it starts as a workbook or a Parquet file does, but cannot be read as one: {error}"
        ) from error
    return sheets[_choose_sheet(sheets, sheet)].map(lambda text: " ".join(str(text).split()))


def _read_parquet(content: bytes) -> pd.DataFrame:
    """Read a Parquet file. Its index becomes a column, because that is often where the dates are."""
    frame = pd.read_parquet(io.BytesIO(content))
    index_is_a_column = frame.index.name in frame.columns
    index_counts_rows = frame.index.name is None and frame.index.equals(pd.RangeIndex(len(frame)))
    frame = frame.reset_index(drop=index_is_a_column or index_counts_rows, allow_duplicates=True)
    return pd.DataFrame([frame.columns, *frame.astype("string").fillna("").to_numpy()])


def _choose_sheet(sheets: dict[str, pd.DataFrame], asked: str | None) -> str:
    """Choose the sheet that was asked for, or else the only one with a table, or else the only one with cells."""
    filled = [name for name, frame in sheets.items() if not frame.empty]
    if asked in filled:
        return asked
    if asked is None:
        tables = [name for name in filled if _holds_a_table(sheets[name])]
        if len(tables) == 1:
            return tables[0]
        if len(filled) == 1:
            return filled[0]
    listed = ", ".join(filled) if filled else "none"
    raise InputError(f"name one of its sheets with --sheet. The sheets that are not empty are: {listed}")


def _holds_a_table(frame: pd.DataFrame) -> bool:
    return any(frame[column].str.match(r"\W*\d").sum() >= FEWEST_NUMBERS for column in frame)
