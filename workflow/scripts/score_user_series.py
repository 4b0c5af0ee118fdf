"""Score a model and the baselines on a user's series, in the user's units."""

from pathlib import Path
from typing import Any

import numpy as np

from icldyn.dynamics.pdfs import TemperatureForm
from icldyn.dynamics.prompts import stored
from icldyn.store.forecasters import build_baseline
from icldyn.store.formats.pdfs import read_pdfs
from icldyn.store.formats.scores import start_scores, write_scores
from icldyn.store.job import job_of
from icldyn.store.records import Facts


def score_user_series(
    observations_file: Path,
    stretches_file: Path,
    paths_files: list[Path],  # the model's sampled paths, or no file if no forecast past the end is asked for
    pdfs_file: Path,
    scores_file: Path,
    *,
    digits: int,
    forecasters: dict[str, dict[str, Any]],
    temperature: float,
    temperature_form: TemperatureForm,
) -> Facts:
    scores = start_scores(observations_file, stretches_file, paths_files, digits)
    pdfs = read_pdfs(pdfs_file)
    for name, description in forecasters.items():
        scores.add_forecaster(name, build_baseline(description))
    scores.add_model(pdfs, temperature, temperature_form)
    write_scores(scores_file, scores, {"prompt_format": stored(pdfs.prompt_format)})
    return {name: int(np.nansum(scores.arrays()[name])) for name in ("out_of_range", "off_scale")}


if __name__ == "__main__":
    with job_of(snakemake) as job:
        inputs = snakemake.input
        reads = [inputs.observations, inputs.stretches, inputs.paths, inputs.pdfs]
        job.make(score_user_series, reads, writes=[snakemake.output.scores], settings=snakemake.params.settings)
