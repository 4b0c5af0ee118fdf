"""Sample paths from a language model, several states ahead, from each of a few points in a series."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from icldyn.dynamics.ahead import Ahead
from icldyn.store.formats import hdf5
from icldyn.store.formats.ahead import write_ahead
from icldyn.store.job import job_of
from icldyn.store.models import codes_hash, language_model
from icldyn.store.records import Facts
from icldyn.store.weights import Weights


def sample(
    weights: Weights,
    series_file: Path,
    paths_file: Path,
    *,
    checkpoint: dict[str, Any],
    reading: dict[str, Any],
    origins: list[int],
    steps: int,
    paths: int,
    seed: int,
) -> Facts:
    """Sample ``paths`` paths of ``steps`` states from each origin, given the states before it."""
    from icldyn.llm.sampling import sample_paths  # torch is imported only on a cache miss

    arrays, _ = hdf5.read(series_file, "series")
    seeds = np.random.SeedSequence(seed).generate_state(len(origins)).tolist()
    with language_model(weights, checkpoint) as (model, facts):
        drawn = [
            sample_paths(model, arrays["codes"][:origin], steps=steps, paths=paths, seed=origin_seed, **reading)
            for origin, origin_seed in zip(origins, seeds, strict=True)
        ]
    symbols = reading["n_states"] if reading.get("n_states") else 10 ** reading["digits"]
    write_ahead(paths_file, origins, [Ahead.of_paths(codes, symbols) for codes in drawn], np.array(drawn))
    return facts


if __name__ == "__main__":
    with job_of(snakemake) as job:
        work = partial(sample, snakemake.params.weights)
        per_seed = zip(snakemake.input.series, snakemake.output.paths, snakemake.params.settings, strict=True)
        for series, paths, settings in per_seed:
            job.make(work, reads=[series], writes=[paths], settings=settings, input_hash=codes_hash)
