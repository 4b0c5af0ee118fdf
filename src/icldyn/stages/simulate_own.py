"""A user's file, its parameters and a seed → a series."""

import re
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from icldyn.dynamics.own_laws import simulate_own
from icldyn.dynamics.own_systems import Definition
from icldyn.dynamics.serialisation import chain_digits
from icldyn.errors import InputError
from icldyn.stages.shared.replay import SERIES
from icldyn.stages.shared.stage import Stage
from icldyn.store.formats.series import write_series
from icldyn.store.task import Facts, Task

if TYPE_CHECKING:
    from icldyn.planning.own_systems import Inspected
    from icldyn.planning.runs import PlannedRun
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
    """Several variables are also read alone, as the control, unless a sweep is the comparison."""
    dynamics = study.config.dynamics
    for name, entry in dynamics.own_systems.items():
        variants, system = study.own_systems[name], name + "-own" * bool(re.fullmatch(r"markov\d+", name))
        study.notices += dict.fromkeys(notice for inspected in variants for notice in inspected.notices)
        for each in (name, entry.control) if entry.control else ():
            if study.has_symbols(each) or any(found.variables > 1 for found in study.own_systems.get(each, ())):
                raise InputError(f"dynamics.own_systems.{name}: it and its control must be of one variable on a scale")
        for seeds, inspected in product(study.readings([name]), variants):
            joint = [_add(study, replace(seed, system=system), inspected) for seed in seeds]
            study.planned += joint
            for planned in joint if inspected.variables > 1 and not entry.sweep else ():
                alone = replace(planned.run, view="alone")
                study.planned.append(replace(planned, run=alone, mark=planned.mark + "-alone"))


def _add(study: "Study", planned: "PlannedRun", inspected: "Inspected") -> "PlannedRun":
    dynamics, symbols, read = study.config.dynamics, inspected.symbols, inspected.dependencies
    entry = dynamics.own_systems[name := planned.run.system]
    planned.update(
        n_states=symbols, variables=inspected.variables, **{"digits": chain_digits(symbols)} if symbols else {}
    )
    for parameter in entry.sweep:
        several = len(dynamics.all_digits_of(name)) > 1 and not symbols
        planned = planned.at_value(parameter, inspected.parameters[parameter], several)
    settings = Settings(
        system=name,
        seed=planned.run.seed,
        states=planned.run.states,
        digits=planned.run.digits,
        definition=read.version,
        parameters=inspected.parameters,
        horizon=entry.horizon,
    )
    series = study.plan.add(
        __name__, planned.file("series"), settings, rule="simulate", options=read.options, system=planned.system
    )
    planned.update(series=series, title=inspected.title, deterministic=inspected.deterministic)
    return planned


def run(task: Task[Settings], outdir: Path) -> Facts:
    params = task.params
    definition = Definition(Path(task.options["file"]), params["parameters"])
    series, p_value = simulate_own(definition, params["seed"], params["states"], params["digits"], params["horizon"])
    write_series(outdir / task.path, series)
    return {"law_p_value": p_value}


STAGE = Stage(plan, run, local=True, deep=SERIES)
