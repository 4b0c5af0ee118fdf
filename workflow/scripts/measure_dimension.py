"""Estimate the correlation dimension of the attractor of a flow of dysts, once from each part of a long trajectory."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from icldyn.dynamics.dimension import correlation_dimension
from icldyn.dynamics.flows import flow_trajectory
from icldyn.store.formats import hdf5
from icldyn.store.job import job_of
from icldyn.store.records import Facts

PARTS = 4
POINTS_PER_PART = 2000
# This is irrational on purpose. With 8 points a period, a periodically driven flow would be seen at only 8 phases.
POINTS_PER_PERIOD = 8 + 2**0.5
# Pairs of points within two periods of each other are left out, since they are close only by being close in time.
THEILER_WINDOW = round(2 * POINTS_PER_PERIOD)


def measure_dimension(
    dimension_file: Path,
    *,
    system: str,
    flow: Any,  # dysts' data on the flow; it is a setting only so that the cache key covers it
) -> Facts:
    points = flow_trajectory(system, 0, PARTS * POINTS_PER_PART, POINTS_PER_PERIOD)
    estimates = [correlation_dimension(part, THEILER_WINDOW) for part in np.split(points, PARTS)]
    hdf5.write(dimension_file, "dimension", {"estimates": np.array(estimates)})
    return {"dysts": version("dysts")}


if __name__ == "__main__":
    with job_of(snakemake) as job:
        job.make(measure_dimension, reads=[], writes=[snakemake.output.dimension], settings=snakemake.params.settings)
