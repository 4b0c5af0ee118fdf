"""Store a language model's joint distribution of the last state of a series of two variables, for several contexts."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from icldyn.store.formats import hdf5
from icldyn.store.job import job_of
from icldyn.store.models import codes_hash, language_model
from icldyn.store.records import Facts
from icldyn.store.weights import Weights


def extract_joint(
    weights: Weights,
    series_file: Path,
    joint_file: Path,
    *,
    checkpoint: dict[str, Any],
    reading: dict[str, Any],
    contexts: list[int],
) -> Facts:
    """Predict the last state once for each of ``contexts``: the number of states before it that the model is given."""
    from icldyn.llm.joint import joint_law  # torch is imported only on a cache miss

    arrays, _ = hdf5.read(series_file, "series")
    past = arrays["codes"][:-1]
    with language_model(weights, checkpoint) as (model, facts):
        laws = [joint_law(model, past[-context:], **reading) for context in contexts]
    hdf5.write(joint_file, "joint", {"contexts": np.array(contexts), "mass": np.array(laws, np.float32)})
    return facts


if __name__ == "__main__":
    with job_of(snakemake) as job:
        job.make(
            partial(extract_joint, snakemake.params.weights),
            reads=[snakemake.input.series],
            writes=[snakemake.output.joint],
            settings=snakemake.params.settings,
            input_hash=codes_hash,
        )
