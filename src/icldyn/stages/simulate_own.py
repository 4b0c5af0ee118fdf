"""A user's file, its parameters and a seed → a series."""

import re
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from icldyn.dynamics.own_laws import simulate_own
from icldyn.dynamics.own_systems import Definition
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
    definition: str
    parameters: dict[str, Any]
    horizon: int


def plan(study: "Study") -> None:
    from icldyn.planning.own_systems import inspect_system

    for name, entry in study.config.dynamics.own_systems.items():
        try:
            inspected, system = inspect_system(name, entry), name + "-own" * bool(re.fullmatch(r"markov\d+", name))
        except InputError as error:
            raise InputError(f"dynamics.own_systems.{name}: {error}") from error
        study.notices += inspected.notices
        for planned in chain.from_iterable(study.readings([name])):
            run, planned.system, read = planned.run, system, inspected.dependencies
            settings = Settings(
                system=name,
                seed=run.seed,
                states=run.states,
                digits=run.digits,
                definition=read.version,
                parameters=entry.parameters,
                horizon=entry.horizon,
            )
            series = study.plan.add(
                __name__, planned.file("series"), settings, rule="simulate", options=read.options, system=system
            )
            planned.update(series=series, title=inspected.title, deterministic=inspected.deterministic)
            study.planned.append(planned)


def run(task: Task[Settings], outdir: Path) -> Facts:
    params = task.params
    definition = Definition(Path(task.options["file"]), params["parameters"])
    series, p_value = simulate_own(definition, params["seed"], params["states"], params["digits"], params["horizon"])
    write_series(outdir / task.path, series)
    return {"law_p_value": p_value}


STAGE = Stage(plan, run, local=True, deep=SERIES)
