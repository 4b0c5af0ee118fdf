"""A system, its parameters and a seed → a series."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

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
from icldyn.user_series.past_scaling import scaled_by_the_past

if TYPE_CHECKING:
    from icldyn.planning.runs import PlannedRun
    from icldyn.planning.study import Study


class Settings(TypedDict):
    system: str
    seed: int
    states: int
    digits: int
    parameters: dict[str, Any]
    scaling: NotRequired[str]


def plan(study: "Study") -> None:
    dynamics = study.config.dynamics
    for seeds in study.readings(SYSTEMS):
        definition = f"{code.SYSTEMS}:{SYSTEMS[seeds[0].run.system].__name__}"
        for (parameters, other_size), seed in product(_variants(study, seeds[0].run), seeds):
            run, n_states = replace(seed.run, other_size=other_size), parameters.get("n_states")
            run = replace(run, digits=chain_digits(n_states)) if n_states else run
            planned = replace(seed, run=run, system=f"{run.system}{n_states or ''}", parameters=parameters)
            if swept := dynamics.swept.get(run.system):
                several = len(dynamics.all_digits_of(run.system)) > 1
                planned = planned.at_value(swept.parameter, parameters[swept.parameter], several)
            _add(study, planned, definition)
            if run.system in dynamics.past_scaling and not run.variant:
                past = replace(planned.run, scaling="past", variant=True)
                _add(study, replace(planned, run=past, draw=planned.draw + "-past"), definition)


def _add(study: "Study", planned: "PlannedRun", definition: str) -> None:
    run, parameters = planned.run, planned.parameters or {}
    settings = Settings(system=run.system, seed=run.seed, states=run.states, digits=run.digits, parameters=parameters)
    if run.scaling == "past":
        settings["scaling"] = run.scaling
    series = study.plan.add(__name__, planned.file("series"), settings, modules=[definition], system=planned.system)
    fixed = {name: value for name, value in parameters.items() if name != run.swept}
    planned.update(series=series, n_states=parameters.get("n_states"), departs=departure(run.system, fixed))
    study.planned.append(planned)


def _variants(study: "Study", run: Run) -> Iterator[tuple[dict[str, Any], bool]]:
    """Each one's parameters, and whether it is a chain of another size."""
    settings, system = study.config.dynamics, run.system
    yield from ((asdict(variant), False) for variant in settings.variants(system))
    if system == "markov" and not (run.sweep or run.variant or system in settings.swept):
        main = asdict(settings.system(system))
        for size in sorted(set(settings.markov_sizes) - {main["n_states"]}):
            yield main | {"n_states": size}, True


def run(task: Task[Settings], outdir: Path) -> Facts:
    params = task.params
    trajectory = SYSTEMS[params["system"]](**params["parameters"]).simulate(params["seed"])
    write = scaled_by_the_past if "scaling" in params else serialise
    write_series(outdir / task.path, write(trajectory, params["digits"], params["states"]))
    return {"attempts": trajectory.attempts}


STAGE = Stage(plan, run, local=True, deep=SERIES)
