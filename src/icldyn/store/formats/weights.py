"""The header of the safetensors files that hold solvers and training checkpoints. Reading it needs no torch."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from icldyn.errors import InputError

VERSION = 1
_ENTRY = "icldyn"


def header(kind: str, **description: Any) -> dict[str, str]:
    """Make the metadata of a safetensors file whose format is ``icldyn.<kind>``."""
    # All of it goes in one entry. Safetensors writes several entries in no fixed order, which would change the bytes.
    return {_ENTRY: json.dumps({"format": f"icldyn.{kind}", "version": VERSION, **description}, sort_keys=True)}


def read_header(path: Path, kind: str) -> dict[str, Any]:
    """Read what ``header`` wrote, and check the format and its version."""
    try:
        with safe_open(path, "np") as file:
            description: dict[str, Any] = json.loads((file.metadata() or {}).get(_ENTRY, "{}"))
    except (OSError, SafetensorError, ValueError) as error:
        raise InputError(f"cannot read {path}: {error}") from error
    if description.get("format") != f"icldyn.{kind}":
        raise InputError(f"{path} is not an icldyn.{kind} file")
    if description["version"] > VERSION:
        raise InputError(
            f"{path} has format version {description['version']}, and this icldyn reads up to {VERSION}; upgrade icldyn"
        )
    return description
