"""A user's series and a model's predictions → the scores of the model and of the baselines, in the user's units."""

from pathlib import Path
from typing import Any

import numpy as np

from icldyn.dynamics.pdfs import TemperatureForm
from icldyn.dynamics.prompts import stored
from icldyn.store.forecasters import baseline
from icldyn.store.formats.pdfs import read_pdfs
from icldyn.store.formats.scores import start_scores, write_scores
from icldyn.store.job import job_of
from icldyn.store.records import Facts


def score_user_series(
    observations_file: Path,
    stretches_file: Path,
    paths_files: list[Path],  # one, if the series looks ahead
    pdfs_file: Path,
    scores_file: Path,
    *,
    digits: int,
    forecasters: dict[str, dict[str, Any]],
    temperature: float,
    temperature_form: TemperatureForm,
) -> Facts:
    scores, pdfs = start_scores(observations_file, stretches_file, paths_files, digits), read_pdfs(pdfs_file)
    for name, described in forecasters.items():
        scores.add_forecaster(name, baseline(described))
    scores.add_model(pdfs, temperature, temperature_form)
    write_scores(scores_file, scores, {"prompt_format": stored(pdfs.prompt_format)})
    return {name: int(np.nansum(scores.arrays()[name])) for name in ("out_of_range", "off_scale")}


if __name__ == "__main__":
    with job_of(snakemake) as job:
        given = snakemake.input
        reads = [given.observations, given.stretches, given.paths, given.pdfs]
        job.make(score_user_series, reads, writes=[snakemake.output.scores], settings=snakemake.params.settings)
