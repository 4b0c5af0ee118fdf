"""Score an added forecaster on a user's series. The forecaster is given the same digits that one model read."""

from functools import partial
from pathlib import Path
from typing import Any

from icldyn.store.forecasters import ForecasterFiles, open_forecaster
from icldyn.store.formats.scores import start_scores, write_scores
from icldyn.store.job import job_of
from icldyn.store.records import Facts


def forecast_user_series(
    files: ForecasterFiles,
    observations_file: Path,
    stretches_file: Path,
    paths_files: list[Path],  # the model's sampled paths, or no file if no forecast past the end is asked for
    scores_file: Path,
    *,
    digits: int,
    forecaster: dict[str, Any],
    name: str,
) -> Facts:
    scores = start_scores(observations_file, stretches_file, paths_files, digits)
    with open_forecaster(forecaster, files) as (predictor, facts):
        scores.add_forecaster(name, predictor)
    write_scores(scores_file, scores)
    return facts


if __name__ == "__main__":
    with job_of(snakemake) as job:
        files = snakemake.params.forecaster
        job.make(
            partial(forecast_user_series, files),
            reads=[snakemake.input.observations, snakemake.input.stretches, snakemake.input.paths],
            writes=[snakemake.output.scores],
            settings=snakemake.params.settings,
            users_code=files.users_code,
        )
