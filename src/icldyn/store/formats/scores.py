"""Files of the scores of a model and of forecasters on a user's series."""

from pathlib import Path
from typing import Any

from icldyn.store.formats import hdf5
from icldyn.store.formats.ahead import read_ahead
from icldyn.store.formats.stretches import read_stretches
from icldyn.user_series.scoring import Scores


def start_scores(observations: Path, stretches: Path, paths: list[Path], digits: int) -> Scores:
    """Read a user's series, cut into the stretches that one model read, as ``Scores`` with no predictor yet.

    ``paths`` has the file of that model's sampled paths, or is empty if the model sampled none.
    """
    arrays, _ = hdf5.read(observations, "observations")
    sampled = read_ahead(paths[0]) if paths else None
    return Scores(str(observations), arrays["values"], read_stretches(stretches), digits, sampled)


def write_scores(path: Path, scores: Scores, metadata: dict[str, Any] | None = None) -> None:
    shared_metadata = {"window": scores.window} | hdf5.variables_in(scores.state_shape)
    hdf5.write(path, "scores", scores.arrays(), shared_metadata | (metadata or {}))
