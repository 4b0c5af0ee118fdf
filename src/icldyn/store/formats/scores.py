"""The scores of a user's series on disk."""

from pathlib import Path
from typing import Any

from icldyn.store.formats import hdf5
from icldyn.store.formats.ahead import read_ahead
from icldyn.store.formats.stretches import read_stretches
from icldyn.user_series.scoring import Scores


def start_scores(observations: Path, stretches: Path, paths: list[Path], digits: int) -> Scores:
    """Read a series as one model read it, with no scores yet. ``paths`` has that model's, if it drew any."""
    arrays, _ = hdf5.read(observations, "observations")
    sampled = read_ahead(paths[0]) if paths else None
    return Scores(str(observations), arrays["values"], read_stretches(stretches), digits, sampled)


def write_scores(path: Path, scores: Scores, metadata: dict[str, Any] | None = None) -> None:
    about = {"window": scores.window} | hdf5.variables_in(scores.state_shape)
    hdf5.write(path, "scores", scores.arrays(), about | (metadata or {}))
