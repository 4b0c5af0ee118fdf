"""A series and a model's distributions → losses per state."""

from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

import numpy as np

from icldyn.dynamics.losses import Target, score, unresolved
from icldyn.dynamics.pdfs import TemperatureForm
from icldyn.stages.shared.stage import Stage
from icldyn.store.formats import hdf5
from icldyn.store.formats.pdfs import read_pdfs
from icldyn.store.formats.series import read_series
from icldyn.store.task import Facts, Task

if TYPE_CHECKING:
    from icldyn.planning.study import Study


class Settings(TypedDict):
    series: str
    pdfs: str
    temperature: float
    temperature_form: TemperatureForm


def plan(study: "Study") -> None:
    temperature, form = study.config.dynamics.temperature, study.config.dynamics.temperature_form
    for planned in study.planned:
        run, outputs = planned.run, planned.file("losses/{model}")
        settings = Settings(series=run.series, pdfs=run.pdfs, temperature=temperature, temperature_form=form)
        losses = study.plan.add(
            __name__, outputs, settings, [run.series, run.pdfs], model=run.model, system=planned.system
        )
        planned.update(losses=losses, temperature=temperature)


def run(task: Task[Settings], outdir: Path) -> Facts:
    params = task.params
    series, pdfs = read_series(outdir / params["series"]), read_pdfs(outdir / params["pdfs"])
    mass = pdfs.mass(params["temperature"], params["temperature_form"])
    arrays: dict[str, np.ndarray] = score(mass, Target(pdfs.bins, series.truth, series.codes, series.scaled))
    narrow = unresolved(series.truth, series.digits) & (series.transition_matrix is None)
    coarse = pdfs.bins.total(mass * (pdfs.bins.size > 1))
    outside = np.full(len(series), np.nan) if pdfs.outside is None else pdfs.outside
    arrays |= {"unresolved": narrow, "coarse_mass": coarse, "outside_digits": outside}
    hdf5.write(outdir / task.path, "losses", arrays, {"prompt_format": pdfs.prompt_format})
    return {"states": len(series), "unresolved": int(narrow.sum()), "largest_coarse_mass": float(coarse.max())}


STAGE = Stage(plan, run, after=("extract",), local=True)
