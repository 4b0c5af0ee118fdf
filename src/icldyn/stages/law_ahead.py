"""A series and its system → the true law of the states after each of some origins."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from icldyn.dynamics.ahead import law_ahead
from icldyn.dynamics.systems import SYSTEMS
from icldyn.stages.shared.stage import Stage
from icldyn.store.formats.ahead import write_ahead
from icldyn.store.formats.series import read_series
from icldyn.store.task import Facts, Task

if TYPE_CHECKING:
    from icldyn.planning.study import Study


class Settings(TypedDict):
    series: str
    origins: list[int]
    steps: int
    seed: int
    system: str
    parameters: dict[str, Any]


def plan(study: "Study") -> None:
    for planned in (each for each in study.planned if each.run.paths and each.has_law_ahead):
        run, drawn = planned.run, study.plan.tasks[planned.run.paths].params
        settings = Settings(
            series=run.series,
            origins=drawn["origins"],
            steps=drawn["steps"],
            seed=run.seed,
            system=run.system,
            parameters=planned.parameters or {},
        )
        job: dict[str, Any] = {
            "rule": "look_ahead",
            "group": f"baseline_{planned.system}",
            "method": "truth",
            "system": planned.system,
        }
        path = study.plan.add(__name__, planned.file("ahead/{method}"), settings, [run.series], **job)
        planned.update(ahead=run.ahead | {"truth": path})


def run(task: Task[Settings], outdir: Path) -> Facts:
    params, series = task.params, read_series(outdir / task.params["series"])
    system, rng = SYSTEMS[params["system"]](**params["parameters"]), np.random.default_rng([1, params["seed"]])
    found = [law_ahead(system, series, origin, params["steps"], rng) for origin in params["origins"]]
    write_ahead(outdir / task.path, params["origins"], found)
    return {}


STAGE = Stage(plan, run, after=("forecast_ahead",))
