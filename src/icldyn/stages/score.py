"""A series and a model's distributions → losses per state."""

from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from icldyn.dynamics.pdfs import TemperatureForm
from icldyn.dynamics.prompts import stored
from icldyn.dynamics.scoring import score_pdfs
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
    arrays = score_pdfs(pdfs, series, params["temperature"], params["temperature_form"])
    metadata = {"prompt_format": stored(pdfs.prompt_format)} | hdf5.variables_in(pdfs.state_shape)
    hdf5.write(outdir / task.path, "losses", arrays, metadata)
    narrow, coarse = int(arrays["unresolved"].sum()), float(arrays["coarse_mass"].max())
    return {"states": series.codes.size, "unresolved": narrow, "largest_coarse_mass": coarse}


STAGE = Stage(plan, run, after=("extract",), local=True)
