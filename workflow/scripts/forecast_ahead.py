"""A series → one forecaster's prediction of the states after each of some origins."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from icldyn.forecasters.forecast import Observed
from icldyn.forecasters.views import blaming, look_ahead
from icldyn.store.forecasters import ForecasterFiles, built
from icldyn.store.formats.ahead import write_ahead
from icldyn.store.formats.series import read_series
from icldyn.store.job import job_of
from icldyn.store.records import Facts


def forecast_ahead(
    files: ForecasterFiles,
    series_file: Path,
    ahead_file: Path,
    *,
    forecaster: dict[str, Any],
    origins: list[int],
    steps: int,
    paths: int,
    seed: int,
) -> Facts:
    series, rng = read_series(series_file), np.random.default_rng(seed)
    pasts = [Observed.of(series).before(origin * series.variables) for origin in origins]
    with built(forecaster, files, series) as (predictor, facts), blaming(files.name, series_file):
        found = [look_ahead(predictor, past, steps, paths, rng) for past in pasts]
    write_ahead(ahead_file, origins, found)
    return facts


if __name__ == "__main__":
    with job_of(snakemake) as job:
        files = snakemake.params.forecaster
        work = partial(forecast_ahead, files)
        units = zip(snakemake.input.series, snakemake.output.ahead, snakemake.params.settings, strict=True)
        for series, ahead, settings in units:
            job.make(work, reads=[series], writes=[ahead], settings=settings, users_code=files.users_code)
