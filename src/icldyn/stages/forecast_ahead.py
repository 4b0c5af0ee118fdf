"""A series → one forecaster's prediction of the states after each of some origins."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from icldyn.forecasters.forecast import Observed
from icldyn.forecasters.views import look_ahead
from icldyn.stages.shared.forecaster_cost import forecaster_cost
from icldyn.stages.shared.forecasters import build, named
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
    paths: int
    forecaster: dict[str, Any]


def plan(study: "Study") -> None:
    """From where a model drew its paths."""
    from icldyn.forecasters.registry import baselines

    for planned in (each for each in study.planned if each.run.paths):
        run, drawn = planned.run, study.plan.tasks[planned.run.paths].params
        usual = [each for each in study.forecasters.baselines(planned) if baselines()[each.name].looks_ahead]
        for each in usual + study.forecasters.added(run.system, run):
            settings = Settings(
                series=run.series,
                origins=drawn["origins"],
                steps=drawn["steps"],
                seed=run.seed,
                paths=drawn["paths"],
                forecaster=each.described,
            )
            how: dict[str, Any] = each.task(run.numbers, planned.system) | {
                "rule": "look_ahead",
                "system": planned.system,
            }
            path = study.plan.add(__name__, planned.file("ahead/{method}"), settings, [run.series], **how)
            planned.update(ahead=planned.run.ahead | {each.name: path})


def run(task: Task[Settings], outdir: Path) -> Facts:
    params, series = task.params, read_series(outdir / task.params["series"])
    (forecaster, facts), rng = build(params["forecaster"], task, outdir, series), np.random.default_rng(params["seed"])
    with named(task.options["name"], params["series"]):
        pasts = (Observed.of(series).before(origin * series.variables) for origin in params["origins"])
        found = [look_ahead(forecaster, past, params["steps"], params["paths"], rng) for past in pasts]
    write_ahead(outdir / task.path, params["origins"], found)
    return facts


STAGE = Stage(plan, run, after=("sample",), cost=forecaster_cost)
