"""A flow of dysts → estimates of its attractor's dimension, from each part of one long trajectory."""

from importlib.metadata import version
from pathlib import Path

import numpy as np

from icldyn.dynamics.dimension import correlation_dimension
from icldyn.dynamics.flows import flow_trajectory
from icldyn.store.formats import hdf5
from icldyn.store.task import Facts, Task

PARTS, POINTS = 4, 2000
POINTS_PER_PERIOD = 8 + 2**0.5  # a whole number would see a driven flow at only so many phases


def run(task: Task, outdir: Path) -> Facts:
    points = flow_trajectory(task.params["system"], 0, PARTS * POINTS, POINTS_PER_PERIOD)
    estimates = [correlation_dimension(part, round(2 * POINTS_PER_PERIOD)) for part in np.split(points, PARTS)]
    hdf5.write(outdir / task.path, "dimension", {"estimates": np.array(estimates)})
    return {"dysts": version("dysts")}
