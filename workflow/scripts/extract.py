"""Run a language model on a series, and store its distribution of each state."""

from functools import partial
from pathlib import Path
from typing import Any

from icldyn.arrays import Ints
from icldyn.dynamics.prompts import Format, prompt_text, stored
from icldyn.dynamics.serialisation import stretches
from icldyn.progress import Progress
from icldyn.store.formats import hdf5
from icldyn.store.formats.pdfs import write_pdfs
from icldyn.store.job import job_of
from icldyn.store.models import codes_hash, language_model
from icldyn.store.records import Facts
from icldyn.store.weights import Weights


def extract(
    weights: Weights, series_file: Path, pdfs_file: Path, *, checkpoint: dict[str, Any], reading: dict[str, Any]
) -> Facts:
    """Store the model's distributions, and return the facts for the record.

    ``checkpoint`` identifies the model. ``reading`` has the rest of the setup: the prompt format, the digits, the view,
    and how far to refine each distribution. The other stages that run a language model take both in the same way.
    """
    from icldyn.llm.extract import extract_series  # torch is imported only on a cache miss

    arrays, _ = hdf5.read(series_file, "series")
    prompts = stretches(arrays["codes"], arrays.get("prompts"))  # one prompt, unless the series' scale changes
    progress = Progress("  state", len(arrays["codes"]), "done")
    with language_model(weights, checkpoint) as (model, facts):
        pdfs = extract_series(model, prompts, progress, chunk_size=weights.chunk_size, **reading)
    write_pdfs(pdfs_file, pdfs)
    assert pdfs.prompt_format and pdfs.outside is not None
    return facts | {
        "prompt_format": stored(pdfs.prompt_format),
        "prompt": prompts_as_text(prompts, reading, pdfs.prompt_format),
        "outside_digits": float(pdfs.outside.mean()),
    }


def prompts_as_text(prompts: list[tuple[Ints, int]], reading: dict[str, Any], prompt_format: Format) -> str:
    """Write out what the model read, with a line for each prompt."""
    is_chain = "n_states" in reading
    digits = reading.get("digits", 1)
    lines = []
    for codes, _ in prompts:
        # In the view "alone", each variable has a prompt of its own.
        sequences = list(codes.T) if reading.get("view") == "alone" else [codes]
        lines += [prompt_text(sequence, digits, prompt_format, is_chain) for sequence in sequences]
    return "\n".join(lines)


if __name__ == "__main__":
    with job_of(snakemake) as job:
        work = partial(extract, snakemake.params.weights)
        per_seed = zip(snakemake.input.series, snakemake.output.pdfs, snakemake.params.settings, strict=True)
        for series, pdfs, settings in per_seed:
            job.make(work, reads=[series], writes=[pdfs], settings=settings, input_hash=codes_hash)
