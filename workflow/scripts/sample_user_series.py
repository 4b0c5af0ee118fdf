"""A user's series and a checkpoint → paths that the model draws from the series' end."""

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
    bounds_version: int,  # only for the key
) -> Facts:
    from icldyn.llm.limits import most_states  # torch is imported only if the cache lacks something
    from icldyn.llm.sampling import sample_paths

    values, digits = hdf5.read(observations_file, "observations")[0]["values"], reading["digits"]
    with language_model(weights, checkpoint) as (model, facts):
        spelling = model.tokens.spelling(digits, reading["prompt_format"], variables=values[0].size)
        held = most_states(model.network.config, spelling)
        context = context if held is None else min(context, held - steps)
        if context < 2:
            raise InputError(f"the context of {weights.id} holds {held} states, too few to look {steps} ahead")
        drawing: dict[str, Any] = reading | {"steps": steps, "paths": paths, "temperature": temperature}
        stretch, codes = draw_paths(
            history(values),
            context,
            steps,
            digits,
            lambda past, bounds: sample_paths(model, past, **drawing, bounds=bounds),
        )
    about = {"start": stretch.start, "scale": stretch.scale.ends()}
    write_ahead(paths_file, [len(values)], [Ahead.of_paths(codes, 10**digits)], codes[None], about)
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
