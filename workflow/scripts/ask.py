"""Ask a language model many questions about one context.

The context is the first half of a series. Each state of the second half is a *question*: it is appended to the context
by itself, and the model's *answer* is its distribution of the state that would follow.
"""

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
    """Store the answers to the states that follow the first ``context`` states.

    The last state is not asked about, because the series does not hold the true law of the state after it.
    """
    from icldyn.llm.answers import answers  # torch is imported only on a cache miss

    arrays, _ = hdf5.read(series_file, "series")
    codes = arrays["codes"]
    with language_model(weights, checkpoint) as (model, facts):
        probabilities = answers(model, codes[:context], codes[context:-1], **reading)
    hdf5.write(answers_file, "answers", {"probabilities": probabilities})
    return facts


if __name__ == "__main__":
    with job_of(snakemake) as job:
        work = partial(ask, snakemake.params.weights)
        per_seed = zip(snakemake.input.series, snakemake.output.answers, snakemake.params.settings, strict=True)
        for series, output, settings in per_seed:
            job.make(work, reads=[series], writes=[output], settings=settings, input_hash=codes_hash)
