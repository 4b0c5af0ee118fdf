"""Run a language model on a user's series, and store its distribution of each state that it predicts."""

from functools import partial
from pathlib import Path
from typing import Any

from icldyn.dynamics.prompts import prompt_text, stored
from icldyn.errors import InputError
from icldyn.progress import Progress
from icldyn.store.formats import hdf5
from icldyn.store.formats.pdfs import write_pdfs
from icldyn.store.formats.stretches import write_stretches
from icldyn.store.job import job_of
from icldyn.store.models import language_model, values_hash
from icldyn.store.records import Facts
from icldyn.store.weights import Weights
from icldyn.user_series.stretches import cut


def extract_user_series(
    weights: Weights,
    observations_file: Path,
    pdfs_file: Path,
    stretches_file: Path,
    *,
    checkpoint: dict[str, Any],
    reading: dict[str, Any],
    window: int,
    context: int,
) -> Facts:
    """Cut the series into stretches, each of which is one prompt, and store the stretches and the distributions.

    The first ``window`` states only set the first scale, and are not predicted. A prompt has at most ``context``
    states, or as many as the model can hold.
    """
    from icldyn.llm.extract import extract_series  # torch is imported only on a cache miss
    from icldyn.llm.limits import most_states

    arrays, _ = hdf5.read(observations_file, "observations")
    values = arrays["values"]
    digits = reading["digits"]
    with language_model(weights, checkpoint) as (model, facts):
        layout = model.tokens.layout(digits, reading["prompt_format"], variables=values[0].size)
        capacity = most_states(model.network.config, layout)
        if capacity is not None:
            context = min(context, capacity)
        if context < 2:
            raise InputError(f"the context of {weights.id} holds {context} states, and predicting needs at least 2")
        stretches = cut(values, window, context)
        prompts = [(stretch.codes(values, digits), stretch.first - stretch.start) for stretch in stretches]
        predicted_states = sum(len(codes) - first for codes, first in prompts)
        progress = Progress("  state", predicted_states, "done")
        pdfs = extract_series(model, prompts, progress, chunk_size=weights.chunk_size, **reading)
    write_pdfs(pdfs_file, pdfs)
    write_stretches(stretches_file, stretches)
    assert pdfs.outside is not None
    return facts | {
        "prompt_format": stored(layout.format),
        "prompt": prompt_text(prompts[0][0], digits, layout.format),
        "outside_digits": float(pdfs.outside.mean()),
        "longest_context": context,
        "stretches": len(stretches),
    }


if __name__ == "__main__":
    with job_of(snakemake) as job:
        job.make(
            partial(extract_user_series, snakemake.params.weights),
            reads=[snakemake.input.observations],
            writes=[snakemake.output.pdfs, snakemake.output.stretches],
            settings=snakemake.params.settings,
            input_hash=values_hash,
        )
