"""A series and a checkpoint → the model's prediction after each later state, given the first half and that state."""

from functools import partial
from pathlib import Path
from typing import Any

from icldyn.store.formats import hdf5
from icldyn.store.job import job_of
from icldyn.store.models import codes_hash, language_model
from icldyn.store.records import Facts
from icldyn.store.weights import Weights


def ask(
    weights: Weights,
    series_file: Path,
    answers_file: Path,
    *,
    checkpoint: dict[str, Any],
    reading: dict[str, Any],
    context: int,
) -> Facts:
    """The questions are the states after the context, but for the last, whose true answer the series does not hold."""
    from icldyn.llm.answers import answers  # torch is imported only if the cache lacks something

    codes = hdf5.read(series_file, "series")[0]["codes"]
    with language_model(weights, checkpoint) as (model, facts):
        probabilities = answers(model, codes[:context], codes[context:-1], **reading)
    hdf5.write(answers_file, "answers", {"probabilities": probabilities})
    return facts


if __name__ == "__main__":
    with job_of(snakemake) as job:
        work = partial(ask, snakemake.params.weights)
        units = zip(snakemake.input.series, snakemake.output.answers, snakemake.params.settings, strict=True)
        for series, output, settings in units:
            job.make(work, reads=[series], writes=[output], settings=settings, input_hash=codes_hash)
