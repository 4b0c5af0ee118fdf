"""Files of predictions several states ahead.

An *origin* is a point in the series from which a prediction starts: from origin t, states 0 to t - 1 are known.
A prediction's ``weights`` are the probabilities of the codes at each step. Its ``paths`` is the number of sampled paths
that the weights count, or 0 if the weights were not sampled.
"""

from pathlib import Path
from typing import Any

import numpy as np

from icldyn.arrays import Ints
from icldyn.dynamics.ahead import Ahead
from icldyn.store.formats import hdf5


def write_ahead(
    path: Path,
    origins: list[int],
    predictions: list[Ahead],
    codes: Ints | None = None,
    metadata: dict[str, Any] | None = None,
) -> None:
    """Write one prediction for each origin. ``codes`` are a model's sampled paths, (origins, paths, steps, ...)."""
    arrays = {
        "origins": np.array(origins),
        "weights": np.array([prediction.weights for prediction in predictions], np.float32),
        "paths": np.array([prediction.paths for prediction in predictions]),
    }
    if codes is not None:
        arrays["codes"] = codes
    hdf5.write(path, "ahead", arrays, metadata)


def read_ahead(path: Path) -> tuple[dict[int, Ahead], dict[str, Any]]:
    """Read the predictions by their origins, and the file's metadata."""
    arrays, metadata = hdf5.read(path, "ahead")
    predictions = map(Ahead, arrays["weights"].astype(float), arrays["paths"].tolist())
    return dict(zip(arrays["origins"].tolist(), predictions, strict=True)), metadata
