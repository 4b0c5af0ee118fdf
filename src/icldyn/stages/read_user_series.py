"""A column of a user's file → its values."""

from pathlib import Path

import numpy as np

from icldyn.errors import InputError
from icldyn.store.formats import hdf5
from icldyn.store.hashes import hash_file
from icldyn.store.task import Facts, Task
from icldyn.user_series.column import read_column


def run(task: Task, outdir: Path) -> Facts:
    path = Path(task.options["file"])
    column = read_column(path, **task.params["reading"])
    if hash_file(path) != task.params["sha256"]:
        raise InputError(f"{path} changed after the run began; run it again")
    labels = np.array([label[:100].encode() for label in column.labels], dtype="S")
    arrays = {"values": column.values, "lines": np.array(column.lines), "labels": labels}
    hdf5.write(outdir / task.path, "observations", arrays, {"file": task.params["file"], "column": column.name})
    missing = int(np.isnan(column.values).sum())
    return {"column": column.name, "states": len(column.values), "missing": missing, "notices": column.notices}
