"""A flow of dysts → estimates of its attractor's dimension, from each part of one long trajectory."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from icldyn.dynamics.dimension import correlation_dimension
from icldyn.dynamics.flows import flow_trajectory
from icldyn.store.formats import hdf5
from icldyn.store.job import job_of
from icldyn.store.records import Facts

PARTS, POINTS = 4, 2000
POINTS_PER_PERIOD = 8 + 2**0.5  # a whole number would see a driven flow at only so many phases


def measure_dimension(
    dimension_file: Path,
    *,
    system: str,
    flow: Any,  # what dysts stores of it, which is only for the key
) -> Facts:
    points = flow_trajectory(system, 0, PARTS * POINTS, POINTS_PER_PERIOD)
    estimates = [correlation_dimension(part, round(2 * POINTS_PER_PERIOD)) for part in np.split(points, PARTS)]
    hdf5.write(dimension_file, "dimension", {"estimates": np.array(estimates)})
    return {"dysts": version("dysts")}


if __name__ == "__main__":
    with job_of(snakemake) as job:
        job.make(measure_dimension, reads=[], writes=[snakemake.output.dimension], settings=snakemake.params.settings)
