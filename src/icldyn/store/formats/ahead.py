"""Predictions of several states ahead on disk, from each of some origins."""

from pathlib import Path
from typing import Any

import numpy as np

from icldyn.arrays import Ints
from icldyn.dynamics.ahead import Ahead
from icldyn.store.formats import hdf5


def write_ahead(
    path: Path,
    origins: list[int],
    found: list[Ahead],
    codes: Ints | None = None,
    metadata: dict[str, Any] | None = None,
) -> None:
    arrays = {"origins": np.array(origins), "weights": np.array([each.weights for each in found], np.float32)}
    arrays["paths"] = np.array([each.paths for each in found])
    hdf5.write(path, "ahead", arrays | ({} if codes is None else {"codes": codes}), metadata)


def read_ahead(path: Path) -> tuple[dict[int, Ahead], dict[str, Any]]:
    """By origin; and the metadata."""
    arrays, metadata = hdf5.read(path, "ahead")
    found = map(Ahead, arrays["weights"].astype(float), arrays["paths"].tolist())
    return dict(zip(arrays["origins"].tolist(), found, strict=True)), metadata
