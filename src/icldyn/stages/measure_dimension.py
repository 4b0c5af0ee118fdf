"""A flow of dysts → estimates of its attractor's dimension, from each part of one long trajectory."""

from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from icldyn.dynamics.dimension import correlation_dimension
from icldyn.dynamics.flows import flow_trajectory
from icldyn.stages.shared.stage import Cost, Stage
from icldyn.store.formats import hdf5
from icldyn.store.task import Facts, Task

if TYPE_CHECKING:
    from icldyn.planning.study import Study

PARTS, POINTS = 4, 2000
POINTS_PER_PERIOD = 8 + 2**0.5  # a whole number would see a driven flow at only so many phases


class Settings(TypedDict):
    system: str
    flow: Any


def plan(study: "Study") -> None:
    for planned in (each for each in study.planned if each.run.system in study.config.dynamics.dysts):
        settings = Settings(system=planned.run.system, flow=study.plan.tasks[planned.run.series].params["flow"])
        planned.update(dimension=study.plan.add(__name__, ["dimensions/{system}.h5"], settings, system=planned.system))


def run(task: Task[Settings], outdir: Path) -> Facts:
    points = flow_trajectory(task.params["system"], 0, PARTS * POINTS, POINTS_PER_PERIOD)
    estimates = [correlation_dimension(part, round(2 * POINTS_PER_PERIOD)) for part in np.split(points, PARTS)]
    hdf5.write(outdir / task.path, "dimension", {"estimates": np.array(estimates)})
    return {"dysts": version("dysts")}


STAGE = Stage(plan, run, after=("simulate_flow",), cost=lambda task, machine: Cost(120))
