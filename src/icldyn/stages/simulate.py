"""A system, its parameters and a seed → a series."""

from pathlib import Path

from icldyn.dynamics.series import serialise
from icldyn.dynamics.systems import SYSTEMS
from icldyn.store.formats.series import write_series
from icldyn.store.task import Facts, Task


def run(task: Task, outdir: Path) -> Facts:
    params = task.params
    trajectory = SYSTEMS[params["system"]](**params["parameters"]).simulate(params["seed"])
    write_series(outdir / task.path, serialise(trajectory, params["digits"], params["states"]))
    return {"attempts": trajectory.attempts}
