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
# Only a file whose metadata names its ``variables`` needs the last. Others keep their bytes, which model work rests on.
PLAIN_VERSION = 2
COMPRESS_FROM = 4096  # entries


def write(path: Path, kind: str, arrays: Mapping[str, np.ndarray], metadata: Mapping[str, Any] | None = None) -> None:
    # Built in memory: HDF5 then needs no file lock, and a full disk is a plain error instead of a damaged file.
    image = io.BytesIO()
    with h5py.File(image, "w") as file:
        file.attrs["format"] = f"icldyn.{kind}"
        file.attrs["version"] = VERSION if "variables" in (metadata or {}) else PLAIN_VERSION
        file.attrs["metadata"] = json.dumps(metadata or {}, sort_keys=True)
        for name, array in sorted(arrays.items()):
            packing = {"compression": "gzip", "compression_opts": 1, "shuffle": True}
            file.create_dataset(name, data=array, track_times=False, **(packing if array.size >= COMPRESS_FROM else {}))
    write_bytes(path, image.getbuffer())


def variables_in(state_shape: tuple[int, ...]) -> dict[str, int]:
    """For the metadata of a file about such states."""
    return {"variables": state_shape[0]} if state_shape else {}


def read(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """All arrays by their path in the file, and the metadata."""
    arrays: dict[str, Any] = {}

    def collect(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset):
            arrays[name] = item[()]

    try:
        with h5py.File(path, "r", locking=False) as file:
            found, version = file.attrs.get("format"), file.attrs.get("version", 0)
            if found != f"icldyn.{kind}":
                raise InputError(f"{path} is not an icldyn.{kind} file: its format is {found}")
            if version > VERSION:
                raise InputError(f"{path} has format version {version}, and this icldyn reads up to {VERSION}; upgrade")
            file.visititems(collect)
            return arrays, json.loads(file.attrs["metadata"])
    except (OSError, KeyError, RuntimeError) as error:
        raise InputError(f"cannot read {path} ({error}). Move it away, and run the workflow again.") from error
