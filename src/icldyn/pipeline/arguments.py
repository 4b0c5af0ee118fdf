"""Checking the arguments of the public functions, with the same types and limits as the configuration has."""

import os
import reprlib
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from icldyn.config.fields import FilePath
from icldyn.dynamics.series import Series
from icldyn.errors import InputError


def validate(name: str, expected_type: Any, value: Any) -> Any:
    """Return the argument ``name`` converted to a pydantic type. If it does not fit, raise ``InputError``."""
    if isinstance(value, np.generic):
        value = value.item()
    try:
        return TypeAdapter(expected_type).validate_python(value)
    except ValidationError as error:
        problem = error.errors()[0]
        message = problem["msg"].removeprefix("Value error, ")
        if not isinstance(problem["input"], dict):
            message += f" (it is {reprlib.repr(problem['input'])})"
        place = ".".join(str(part) for part in (name, *problem["loc"]) if part)
        raise InputError(f"{place}: {message}" if place else message) from None


def is_python_file(argument: Any) -> bool:
    """Say whether an argument that may be a name or a user's file is a file."""
    return isinstance(argument, os.PathLike) or (isinstance(argument, str) and argument.endswith(".py"))


def as_path(name: str, argument: Any) -> Path:
    return Path(validate(name, FilePath, os.fspath(argument))).expanduser()


def as_series(argument: Any) -> Series:
    """Take the series from an argument, which is either a series or a run of ``open_results``."""
    series = getattr(argument, "series", argument)
    if not isinstance(series, Series):
        raise InputError(
            f"series must come from icldyn.simulate or a results folder, not be a {type(argument).__name__}. For codes "
            "with no known law, use icldyn.extract_pdfs; for a file of data, the command icldyn pdf"
        )
    return series
