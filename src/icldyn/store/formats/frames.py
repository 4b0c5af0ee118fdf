"""The tables of ``tables`` as pandas frames. That module does without pandas, so that ``icldyn why`` starts at once."""

from pathlib import Path

import pandas as pd

from icldyn.store.formats.tables import cell

# Columns where a checkpoint called 1000 or NA is still text.
NAMES = (
    *("model", "system", "forecaster", "predictor", "against", "family", "swept", "label", "origin", "method"),
    *("a", "b"),
)
TEXT = (*NAMES, "panel", "text", "note", "reduction", "sources", "parts")


def cells(frame: pd.DataFrame) -> pd.DataFrame:
    """Each cell as a file holds it."""
    return frame.astype(object).map(cell)


def frame_csv(text: pd.DataFrame) -> str:
    return str(text.to_csv(index=False, lineterminator="\n"))


def read_frame(path: Path, as_text: bool = False) -> pd.DataFrame:
    """Only a blank is a missing value."""
    if as_text:
        return pd.read_csv(path, dtype=object, na_filter=False)
    options = {"keep_default_na": False, "na_values": [""], "low_memory": False}
    return pd.read_csv(path, dtype=dict.fromkeys(TEXT, str), **options)
