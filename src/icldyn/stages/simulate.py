"""A system, its parameters and a seed → a series."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from icldyn.dynamics.serialisation import chain_digits
from icldyn.dynamics.series import serialise
from icldyn.dynamics.systems import SYSTEMS
from icldyn.planning.departures import departure
from icldyn.stages.shared.replay import SERIES
from icldyn.stages.shared.stage import Stage
from icldyn.store import code
from icldyn.store.formats.series import write_series
from icldyn.store.runs import Run
from icldyn.store.task import Facts, Task

if TYPE_CHECKING:
    from icldyn.planning.study import Study


class Settings(TypedDict):
    system: str
    seed: int
    states: int
    digits: int
    parameters: dict[str, Any]


def plan(study: "Study") -> None:
    for seeds in study.readings(SYSTEMS):
        definition = f"{code.SYSTEMS}:{SYSTEMS[seeds[0].run.system].__name__}"
        for (parameters, mark, fields), seed in product(_variants(study, seeds[0].run), seeds):
            run, n_states = replace(seed.run, **fields), parameters.get("n_states")
            run = replace(run, digits=chain_digits(n_states)) if n_states else run
            planned = replace(seed, run=run, system=f"{run.system}{n_states or ''}{mark}", parameters=parameters)
            settings = Settings(
                system=run.system, seed=run.seed, states=run.states, digits=run.digits, parameters=parameters
            )
            series = study.plan.add(
                __name__, planned.file("series"), settings, modules=[definition], system=planned.system
            )
            fixed = {name: value for name, value in parameters.items() if name != run.swept}
            planned.update(series=series, n_states=n_states, departs=departure(run.system, fixed))
            study.planned.append(planned)


def _variants(study: "Study", run: Run) -> Iterator[tuple[dict[str, Any], str, dict[str, Any]]]:
    """Each one's parameters, the mark in its label, and the fields of its runs."""
    settings, system = study.config.dynamics, run.system
    if swept := settings.swept.get(system):
        for variant in settings.variants(system):
            value = getattr(variant, swept.parameter)
            mark = f"-{swept.parameter}{value}" + f"-{run.digits}digits" * (len(settings.all_digits_of(system)) > 1)
            yield asdict(variant), mark, {"swept": swept.parameter, "swept_value": value}
        return
    yield (main := asdict(settings.system(system))), "", {}
    if system == "markov" and not (run.sweep or run.variant):
        for size in sorted(set(settings.markov_sizes) - {main["n_states"]}):
            yield main | {"n_states": size}, "", {"other_size": True}


def run(task: Task[Settings], outdir: Path) -> Facts:
    params = task.params
    trajectory = SYSTEMS[params["system"]](**params["parameters"]).simulate(params["seed"])
    write_series(outdir / task.path, serialise(trajectory, params["digits"], params["states"]))
    return {"attempts": trajectory.attempts}


STAGE = Stage(plan, run, local=True, deep=SERIES)
