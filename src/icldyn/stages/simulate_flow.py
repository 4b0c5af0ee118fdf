"""A flow of dysts and a seed → a series of its first variable."""

from importlib.metadata import version
from pathlib import Path

from icldyn.dynamics.flows import flow_trajectory
from icldyn.dynamics.laws import point
from icldyn.dynamics.series import serialise
from icldyn.dynamics.systems import Trajectory
from icldyn.store.formats.series import write_series
from icldyn.store.task import Facts, Task


def run(task: Task, outdir: Path) -> Facts:
    params = task.params
    values = flow_trajectory(params["system"], params["seed"], params["horizon"], params["points_per_period"])[:, 0]
    write_series(outdir / task.path, serialise(Trajectory(values, point(values)), params["digits"], params["states"]))
    return {"dysts": version("dysts")}
