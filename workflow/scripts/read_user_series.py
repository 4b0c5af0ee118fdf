"""Read the chosen columns of a user's data file, and store their values."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from icldyn.errors import InputError
from icldyn.store.formats import hdf5
from icldyn.store.hashes import hash_file
from icldyn.store.job import job_of
from icldyn.store.records import Facts
from icldyn.user_series.column import read_column

LONGEST_LABEL = 100  # characters kept of a row's label, such as its date


def read_user_series(path: Path, observations_file: Path, *, file: str, sha256: str, reading: dict[str, Any]) -> Facts:
    """Store the values, with each one's line in the file and its label. ``reading`` has the options of the reader."""
    column = read_column(path, **reading)
    if hash_file(path) != sha256:
        raise InputError(f"{path} changed after the workflow started; run the workflow again")
    labels = np.array([label[:LONGEST_LABEL].encode() for label in column.labels], dtype="S")
    arrays = {"values": column.values, "lines": np.array(column.lines), "labels": labels}
    metadata = {"file": file, "column": column.names if len(column.names) > 1 else column.name}
    hdf5.write(observations_file, "observations", arrays, metadata | hdf5.variables_in(column.values.shape[1:]))
    missing = int(np.isnan(column.values).sum())
    return {"column": column.name, "states": len(column.values), "missing": missing, "notices": column.notices}


if __name__ == "__main__":
    with job_of(snakemake) as job:
        work = partial(read_user_series, snakemake.params.file)
        job.make(work, reads=[], writes=[snakemake.output.observations], settings=snakemake.params.settings)
