"""A series → one forecaster's prediction of each state."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from icldyn.forecasters.forecast import Observed
from icldyn.forecasters.views import predict_each
from icldyn.stages.shared.forecaster_cost import forecaster_cost
from icldyn.stages.shared.forecasters import build, named
from icldyn.stages.shared.stage import Stage
from icldyn.store.formats.forecasts import write_forecast
from icldyn.store.formats.series import read_series
from icldyn.store.task import Facts, Task

if TYPE_CHECKING:
    from icldyn.planning.forecasters import PlannedForecaster
    from icldyn.planning.runs import PlannedRun
    from icldyn.planning.study import Study


class Settings(TypedDict):
    series: str
    forecaster: dict[str, Any]


def plan(study: "Study") -> None:
    for planned in (each for each in study.planned if each.has_baselines):
        run = planned.run
        usual = study.forecasters.baselines(planned)
        if run.swept:  # at so many values, an oracle is yardstick enough
            usual = [each for each in usual if each.name == "oracle"] or usual
        planned.update(baselines={each.name: _add(study, planned, each, "baseline", "baselines") for each in usual})
        added = study.forecasters.added(run.system, run)
        planned.forecasts = {each.name: _add(study, planned, each, "added_forecaster", "forecasts") for each in added}


def _add(study: "Study", planned: "PlannedRun", forecaster: "PlannedForecaster", rule: str, folder: str) -> str:
    settings = Settings(series=planned.run.series, forecaster=forecaster.described)
    how: dict[str, Any] = forecaster.task(planned.run.numbers, planned.system) | {
        "rule": rule,
        "system": planned.system,
    }
    return study.plan.add(__name__, planned.file(folder + "/{method}"), settings, [planned.run.series], **how)


def run(task: Task[Settings], outdir: Path) -> Facts:
    series = read_series(outdir / task.params["series"])
    forecaster, facts = build(task.params["forecaster"], task, outdir, series)
    with named(task.options["name"], task.params["series"]):
        write_forecast(outdir / task.path, predict_each(forecaster, Observed.of(series)))
    return facts


STAGE = Stage(plan, run, after=("extract",), cost=forecaster_cost)
