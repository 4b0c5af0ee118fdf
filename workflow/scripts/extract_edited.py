"""Edit one transition of a Markov chain, and store a language model's distribution of each state."""

from functools import partial
from pathlib import Path
from typing import Any

from icldyn.dynamics.edits import edit_transition
from icldyn.store.formats import hdf5
from icldyn.store.job import job_of
from icldyn.store.models import codes_hash, language_model
from icldyn.store.records import Facts
from icldyn.store.weights import Weights


def extract_edited(
    weights: Weights,
    series_file: Path,
    edited_file: Path,
    *,
    checkpoint: dict[str, Any],
    reading: dict[str, Any],
    earliest: int,
    seed: int,
) -> Facts:
    """Replace one symbol, at state ``earliest`` or soon after it, by one that ``seed`` draws. Then run the model."""
    from icldyn.llm.extract import extract_chain_pdfs  # torch is imported only on a cache miss

    arrays, _ = hdf5.read(series_file, "series")
    symbols = reading["n_states"]
    codes = edit_transition(arrays["codes"], symbols, earliest, seed)
    with language_model(weights, checkpoint) as (model, facts):
        pdfs = extract_chain_pdfs(model, codes, chunk_size=weights.chunk_size, **reading)
    hdf5.write(edited_file, "edited", {"codes": codes, "probabilities": pdfs.probabilities()[:, :symbols]})
    return facts


if __name__ == "__main__":
    with job_of(snakemake) as job:
        work = partial(extract_edited, snakemake.params.weights)
        per_seed = zip(snakemake.input.series, snakemake.output.edited, snakemake.params.settings, strict=True)
        for series, edited, settings in per_seed:
            job.make(work, reads=[series], writes=[edited], settings=settings, input_hash=codes_hash)
