"""Checking an argument by the rule that the configuration has for the same setting."""

import os
import reprlib
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from icldyn.config.fields import PathText
from icldyn.dynamics.series import Series
from icldyn.errors import InputError


def checked(name: str, kind: Any, value: Any) -> Any:
    try:
        return TypeAdapter(kind).validate_python(value.item() if isinstance(value, np.generic) else value)
    except ValidationError as error:
        problem = error.errors()[0]
        place, given = ".".join(map(str, filter(None, (name, *problem["loc"])))), problem["input"]
        shown = "" if isinstance(given, dict) else f" (it is {reprlib.repr(given)})"
        raise InputError(f"{place}: " * bool(place) + problem["msg"].removeprefix("Value error, ") + shown) from None


def path_in(name: str, given: str | os.PathLike[str]) -> Path:
    return Path(checked(name, PathText, os.fspath(given))).expanduser()


def series_in(given: Any) -> Series:
    """Take the series from an argument, which is a series or a results folder's run."""
    series = getattr(given, "series", given)
    if not isinstance(series, Series):
        raise InputError(
            f"series must come from icldyn.simulate or a results folder, not be a {type(given).__name__}. For codes "
            "with no known law, use icldyn.extract_pdfs; for a file of data, the command icldyn pdf"
        )
    return series
