"""A flow of dysts and a seed → a series of its first variable."""

from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from icldyn.dynamics.flows import HORIZON, describe_flow, simulate_flow
from icldyn.dynamics.systems import SYSTEMS
from icldyn.errors import InputError
from icldyn.stages.shared.replay import SERIES
from icldyn.stages.shared.stage import Stage
from icldyn.store.formats.series import write_series
from icldyn.store.task import Facts, Task

if TYPE_CHECKING:
    from icldyn.planning.study import Study


class Settings(TypedDict):
    system: str
    seed: int
    states: int
    digits: int
    flow: Any
    points_per_period: float
    horizon: int


def plan(study: "Study") -> None:
    dynamics = study.config.dynamics
    for name in dynamics.dysts:
        try:
            flow = describe_flow(name)
        except InputError as error:
            raise InputError(f"dynamics.dysts: {error}") from error
        alike = name.lower() in (*SYSTEMS, *dynamics.own_systems)  # some disks cannot tell its Lorenz from our lorenz
        for planned in chain.from_iterable(study.readings([name])):
            run, planned.system = planned.run, name + "-dysts" * alike
            settings = Settings(
                system=name,
                seed=run.seed,
                states=run.states,
                digits=run.digits,
                flow=flow,
                points_per_period=dynamics.points_per_period,
                horizon=max(HORIZON, dynamics.states_of(name)),
            )
            series = study.plan.add(__name__, planned.file("series"), settings, rule="simulate", system=planned.system)
            planned.update(series=series, title=name, deterministic=True)
            study.planned.append(planned)


def run(task: Task[Settings], outdir: Path) -> Facts:
    params = task.params
    shape = params["seed"], params["states"], params["digits"], params["horizon"], params["points_per_period"]
    write_series(outdir / task.path, simulate_flow(params["system"], *shape))
    return {"dysts": version("dysts")}


STAGE = Stage(plan, run, local=True, deep=SERIES)
