"""Forecasters' predictions → their losses, by the same code and on the same bins as a model's."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.laws import Gaussian
from icldyn.dynamics.losses import LOSSES, closed_form
from icldyn.dynamics.scoring import target_of
from icldyn.stages.shared.stage import Stage
from icldyn.store.formats import hdf5
from icldyn.store.formats.forecasts import read_forecast
from icldyn.store.formats.pdfs import read_pdfs
from icldyn.store.formats.series import read_series
from icldyn.store.task import Facts, Task

if TYPE_CHECKING:
    from icldyn.planning.runs import PlannedRun
    from icldyn.planning.study import Study


class Settings(TypedDict):
    series: str
    pdfs: str
    baselines: dict[str, str]


def plan(study: "Study") -> None:
    """An added forecaster has a file of its own, so that an edit to one leaves the paper's figures alone."""
    for planned in (each for each in study.planned if each.has_baselines):
        added = {
            name: _add(
                study, planned, {name: path}, "forecast_losses/{model}/{method}", rule="score_forecasts", method=name
            )
            for name, path in planned.forecasts.items()
        }
        usual = _add(study, planned, planned.run.baselines, "baseline_losses/{model}")
        planned.update(baseline_losses=usual, forecaster_losses=added)


def _add(study: "Study", planned: "PlannedRun", forecasts: dict[str, str], folder: str, **job: Any) -> str:
    run = planned.run
    settings, inputs = (
        Settings(series=run.series, pdfs=run.pdfs, baselines=forecasts),
        [run.series, run.pdfs, *forecasts.values()],
    )
    return study.plan.add(
        __name__, planned.file(folder), settings, inputs, model=run.model, system=planned.system, **job
    )


def run(task: Task[Settings], outdir: Path) -> Facts:
    series, bins = read_series(outdir / task.params["series"]), read_pdfs(outdir / task.params["pdfs"]).bins
    truth, target = series.law, target_of(series, bins)
    arrays: dict[str, Floats] = {}
    for method, path in task.params["baselines"].items():
        found = defaultdict(list)
        for forecast in read_forecast(outdir / path).each_start():
            mass = bins.gather(forecast.on_codes(series.digits))
            for name, loss in LOSSES.items():
                found[name].append(loss(mass, target))
            if isinstance(forecast.distribution, Gaussian) and isinstance(truth, Gaussian) and truth.sigma.any():
                found["closed_form"].append(closed_form(forecast.distribution, truth))
        arrays |= {f"{method}/{name}": np.mean(starts, axis=0) for name, starts in found.items()}
    shaped = {name: array.reshape(series.codes.shape) for name, array in arrays.items()}
    hdf5.write(outdir / task.path, "losses", shaped, hdf5.variables_in(series.codes.shape[1:]))
    return {}


STAGE = Stage(plan, run, after=("forecast",), local=True)
