"""Store one forecaster's prediction of each state of a series."""

from functools import partial
from pathlib import Path
from typing import Any

from icldyn.forecasters.forecast import ObservedCodes
from icldyn.forecasters.views import blaming, predict_each
from icldyn.store.forecasters import ForecasterFiles, open_forecaster
from icldyn.store.formats.forecasts import write_forecast
from icldyn.store.formats.series import read_series
from icldyn.store.job import job_of
from icldyn.store.records import Facts


def forecast(files: ForecasterFiles, series_file: Path, forecast_file: Path, *, forecaster: dict[str, Any]) -> Facts:
    series = read_series(series_file)
    with open_forecaster(forecaster, files, series) as (predictor, facts), blaming(files.name, series_file):
        write_forecast(forecast_file, predict_each(predictor, ObservedCodes.of(series)))
    return facts


if __name__ == "__main__":
    with job_of(snakemake) as job:
        files = snakemake.params.forecaster
        work = partial(forecast, files)
        per_seed = zip(snakemake.input.series, snakemake.output.forecasts, snakemake.params.settings, strict=True)
        for series, output, settings in per_seed:
            job.make(work, reads=[series], writes=[output], settings=settings, users_code=files.users_code)
