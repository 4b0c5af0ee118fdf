"""A series → one forecaster's prediction of each state."""

from pathlib import Path

from icldyn.stages.forecasters import build, named, observed_in
from icldyn.store.formats.forecasts import write_forecast
from icldyn.store.formats.series import read_series
from icldyn.store.task import Facts, Task


def run(task: Task, outdir: Path) -> Facts:
    series = read_series(outdir / task.params["series"])
    forecaster, facts = build(task.params["forecaster"], task, outdir, series)
    with named(task.options["name"], task.params["series"]):
        write_forecast(outdir / task.path, forecaster.each_state(observed_in(series)))
    return facts
