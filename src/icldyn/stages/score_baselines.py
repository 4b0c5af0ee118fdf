"""Forecasters' predictions → their losses, by the same code and on the same bins as a model's."""

from pathlib import Path

from icldyn.arrays import Floats
from icldyn.dynamics.laws import Gaussian
from icldyn.dynamics.losses import LOSSES, Target, closed_form
from icldyn.store.formats import hdf5
from icldyn.store.formats.forecasts import read_forecast
from icldyn.store.formats.pdfs import read_pdfs
from icldyn.store.formats.series import read_series
from icldyn.store.task import Facts, Task


def run(task: Task, outdir: Path) -> Facts:
    series, bins = read_series(outdir / task.params["series"]), read_pdfs(outdir / task.params["pdfs"]).bins
    truth, target = series.truth, Target(bins, series.truth, series.codes, series.scaled)
    arrays: dict[str, Floats] = {}
    for method, path in task.params["baselines"].items():
        forecast = read_forecast(outdir / path)
        mass = bins.gather(forecast.probabilities(series.digits))
        arrays |= {f"{method}/{name}": loss(mass, target) for name, loss in LOSSES.items()}
        if isinstance(forecast.distribution, Gaussian) and isinstance(truth, Gaussian) and truth.sigma.any():
            arrays[f"{method}/closed_form"] = closed_form(forecast.distribution, truth)
    hdf5.write(outdir / task.path, "losses", arrays)
    return {}
