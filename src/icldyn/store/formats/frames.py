"""Reading and writing CSV tables as pandas frames.

This is apart from ``tables.py`` so that ``icldyn why`` can start without importing pandas.
"""

from pathlib import Path

import pandas as pd

from icldyn.store.formats.tables import cell

# The columns that hold names. They are read as text, even if a checkpoint is called 1000 or NA. The columns "a"
# and "b" name the two setups that a row of the table of comparisons compares.
NAMES = (
    *("model", "system", "forecaster", "predictor", "against", "family", "swept", "label", "origin", "method"),
    *("a", "b"),
)
TEXT_COLUMNS = (*NAMES, "panel", "text", "note", "reduction", "sources", "parts")


def cells(frame: pd.DataFrame) -> pd.DataFrame:
    """Convert each value to the text that a CSV file holds for it."""
    return frame.astype(object).map(cell)


def frame_csv(text: pd.DataFrame) -> str:
    """Give the CSV text of a frame that ``cells`` has converted."""
    return str(text.to_csv(index=False, lineterminator="\n"))


def read_frame(path: Path, as_text: bool = False) -> pd.DataFrame:
    """Read a table, in which only a blank cell is a missing value. With ``as_text``, every cell stays a string."""
    if as_text:
        return pd.read_csv(path, dtype=object, na_filter=False)
    options = {"keep_default_na": False, "na_values": [""], "low_memory": False}
    return pd.read_csv(path, dtype=dict.fromkeys(TEXT_COLUMNS, str), **options)
