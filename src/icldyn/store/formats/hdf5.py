"""Versioned, byte-reproducible HDF5 files of named arrays and JSON metadata."""

import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from icldyn.errors import InputError
from icldyn.store.atomic import write_bytes

VERSION = 3
# Only a file with ``variables`` in its metadata is written as version 3. Any other file is still written as version
# 2, so that its bytes stay the same: the records of stored model work hold the hashes of those bytes.
VERSION_WITHOUT_VARIABLES = 2
SMALLEST_COMPRESSED = 4096  # an array with fewer elements is stored uncompressed
_COMPRESSION = {"compression": "gzip", "compression_opts": 1, "shuffle": True}


def write(path: Path, kind: str, arrays: Mapping[str, np.ndarray], metadata: Mapping[str, Any] | None = None) -> None:
    """Write arrays by name, in a file whose format is ``icldyn.<kind>``. A slash in a name makes a group."""
    if metadata is None:
        metadata = {}
    # The file is built in memory. HDF5 then needs no file lock, and a full disk gives an error, not a damaged file.
    image = io.BytesIO()
    with h5py.File(image, "w") as file:
        file.attrs["format"] = f"icldyn.{kind}"
        file.attrs["version"] = VERSION if "variables" in metadata else VERSION_WITHOUT_VARIABLES
        file.attrs["metadata"] = json.dumps(metadata, sort_keys=True)
        for name, array in sorted(arrays.items()):
            compression = _COMPRESSION if array.size >= SMALLEST_COMPRESSED else {}
            file.create_dataset(name, data=array, track_times=False, **compression)
    write_bytes(path, image.getbuffer())


def variables_in(state_shape: tuple[int, ...]) -> dict[str, int]:
    """Give the metadata for states of this shape: the number of variables, or nothing if a state is a scalar."""
    return {"variables": state_shape[0]} if state_shape else {}


def read(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """Read all the arrays by their names, and the metadata. The file must have the format ``icldyn.<kind>``."""
    arrays: dict[str, Any] = {}

    def collect(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset):
            arrays[name] = item[()]

    try:
        with h5py.File(path, "r", locking=False) as file:
            file_format = file.attrs.get("format")
            version = file.attrs.get("version", 0)
            if file_format != f"icldyn.{kind}":
                raise InputError(f"{path} is not an icldyn.{kind} file: its format is {file_format}")
            if version > VERSION:
                raise InputError(
                    f"{path} has format version {version}, and this icldyn reads up to {VERSION}; upgrade icldyn"
                )
            file.visititems(collect)
            return arrays, json.loads(file.attrs["metadata"])
    except (OSError, KeyError, RuntimeError) as error:
        raise InputError(f"cannot read {path} ({error}). Move it away, and run the workflow again.") from error
