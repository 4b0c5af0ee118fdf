"""Compute the losses of forecasters' predictions, by the same code and on the same bins as one model's losses."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.laws import Gaussian
from icldyn.dynamics.losses import LOSSES, closed_form
from icldyn.dynamics.scoring import target_of
from icldyn.store.formats import hdf5
from icldyn.store.formats.forecasts import read_forecast
from icldyn.store.formats.pdfs import read_pdfs
from icldyn.store.formats.series import read_series
from icldyn.store.job import job_of


def score_baselines(
    series_file: Path, pdfs_file: Path, forecast_files: list[Path], losses_file: Path, *, methods: list[str]
) -> None:
    """Store each loss of each method as ``<method>/<loss>``. Of the model's ``pdfs_file``, only the bins are used."""
    series = read_series(series_file)
    bins = read_pdfs(pdfs_file).bins
    truth = series.law
    target = target_of(series, bins)
    arrays: dict[str, Floats] = {}
    for method, file in zip(methods, forecast_files, strict=True):
        # A neural network may have been trained from several random starts. Their losses are averaged.
        by_start = defaultdict(list)
        for forecast in read_forecast(file).each_start():
            mass = bins.gather(forecast.on_codes(series.digits))
            for name, loss in LOSSES.items():
                by_start[name].append(loss(mass, target))
            if isinstance(forecast.distribution, Gaussian) and isinstance(truth, Gaussian) and truth.sigma.any():
                by_start["closed_form"].append(closed_form(forecast.distribution, truth))
        for name, losses in by_start.items():
            arrays[f"{method}/{name}"] = np.mean(losses, axis=0).reshape(series.codes.shape)
    hdf5.write(losses_file, "losses", arrays, hdf5.variables_in(series.codes.shape[1:]))


if __name__ == "__main__":
    with job_of(snakemake) as job:
        inputs = snakemake.input
        per_seed = zip(inputs.series, inputs.pdfs, snakemake.output.losses, snakemake.params.settings, strict=True)
        for series, pdfs, losses, settings in per_seed:
            # The input has every method's file for every seed. A seed's files have the same name as its series.
            forecasts = [file for file in inputs.forecasts if Path(file).name == Path(series).name]
            job.make(score_baselines, reads=[series, pdfs, forecasts], writes=[losses], settings=settings)
