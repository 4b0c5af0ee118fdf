"""Store one forecaster's predictions several states ahead, from each of a few points in a series."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from icldyn.forecasters.forecast import ObservedCodes
from icldyn.forecasters.views import blaming, look_ahead
from icldyn.store.forecasters import ForecasterFiles, open_forecaster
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
    """Predict ``steps`` states from each origin, given the states before it. A sampler draws ``paths`` paths."""
    series = read_series(series_file)
    rng = np.random.default_rng(seed)
    pasts = [ObservedCodes.of(series).before(origin * series.variables) for origin in origins]
    with open_forecaster(forecaster, files, series) as (predictor, facts), blaming(files.name, series_file):
        predictions = [look_ahead(predictor, past, steps, paths, rng) for past in pasts]
    write_ahead(ahead_file, origins, predictions)
    return facts


if __name__ == "__main__":
    with job_of(snakemake) as job:
        files = snakemake.params.forecaster
        work = partial(forecast_ahead, files)
        per_seed = zip(snakemake.input.series, snakemake.output.ahead, snakemake.params.settings, strict=True)
        for series, ahead, settings in per_seed:
            job.make(work, reads=[series], writes=[ahead], settings=settings, users_code=files.users_code)
