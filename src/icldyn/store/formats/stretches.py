"""Files that say how a user's series was cut into stretches. Each stretch is one prompt, with its own scale.

A stretch's prompt holds the states ``start:stop``, of which ``first:stop`` are predicted.
"""

from pathlib import Path

import numpy as np

from icldyn.dynamics.serialisation import Scale
from icldyn.store.formats import hdf5
from icldyn.user_series.stretches import Stretch


def write_stretches(path: Path, stretches: list[Stretch]) -> None:
    states = [(stretch.start, stretch.first, stretch.stop) for stretch in stretches]
    ranges = np.array([(stretch.scale.smallest, stretch.scale.largest) for stretch in stretches])
    hdf5.write(path, "stretches", {"states": np.array(states), "ranges": ranges}, hdf5.variables_in(ranges.shape[2:]))


def read_stretches(path: Path) -> list[Stretch]:
    arrays, _ = hdf5.read(path, "stretches")
    pairs = zip(arrays["states"].tolist(), arrays["ranges"].tolist(), strict=True)
    return [Stretch(start, first, stop, Scale.between(*ends)) for (start, first, stop), ends in pairs]
