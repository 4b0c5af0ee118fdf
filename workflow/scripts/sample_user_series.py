"""Sample paths from a language model, several states past the end of a user's series."""

from functools import partial
from pathlib import Path
from typing import Any

from icldyn.dynamics.ahead import Ahead
from icldyn.errors import InputError
from icldyn.store.formats import hdf5
from icldyn.store.formats.ahead import write_ahead
from icldyn.store.job import job_of
from icldyn.store.models import language_model, values_hash
from icldyn.store.records import Facts
from icldyn.store.weights import Weights
from icldyn.user_series.gaps import history
from icldyn.user_series.paths import draw_paths


def sample_user_series(
    weights: Weights,
    observations_file: Path,
    paths_file: Path,
    *,
    checkpoint: dict[str, Any],
    reading: dict[str, Any],
    context: int,
    steps: int,
    paths: int,
    temperature: float,
    bounds_version: int,  # of the limits on a sampled value; it is a setting only so that the cache key covers it
) -> Facts:
    """Sample ``paths`` paths of ``steps`` states. The prompt has at most the last ``context`` states of the series."""
    from icldyn.llm.limits import most_states  # torch is imported only on a cache miss
    from icldyn.llm.sampling import sample_paths

    arrays, _ = hdf5.read(observations_file, "observations")
    values = arrays["values"]
    digits = reading["digits"]
    with language_model(weights, checkpoint) as (model, facts):
        layout = model.tokens.layout(digits, reading["prompt_format"], variables=values[0].size)
        capacity = most_states(model.network.config, layout)
        if capacity is not None:
            context = min(context, capacity - steps)  # the sampled states must fit in the model's context too
        if context < 2:
            raise InputError(f"the context of {weights.id} holds {capacity} states, too few to look {steps} ahead")
        sampling: dict[str, Any] = reading | {"steps": steps, "paths": paths, "temperature": temperature}
        stretch, codes = draw_paths(
            history(values),
            context,
            steps,
            digits,
            lambda past, bounds: sample_paths(model, past, **sampling, bounds=bounds),
        )
    metadata = {"start": stretch.start, "scale": stretch.scale.ends()}
    write_ahead(paths_file, [len(values)], [Ahead.of_paths(codes, 10**digits)], codes[None], metadata)
    return facts


if __name__ == "__main__":
    with job_of(snakemake) as job:
        job.make(
            partial(sample_user_series, snakemake.params.weights),
            reads=[snakemake.input.observations],
            writes=[snakemake.output.paths],
            settings=snakemake.params.settings,
            input_hash=values_hash,
        )
