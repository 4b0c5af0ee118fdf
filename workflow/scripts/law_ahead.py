"""Store the true distribution of the states several steps ahead, from each of a few points in a series."""

from pathlib import Path
from typing import Any

import numpy as np

from icldyn.dynamics import laws_ahead
from icldyn.dynamics.systems import SYSTEMS
from icldyn.store.formats.ahead import write_ahead
from icldyn.store.formats.series import read_series
from icldyn.store.job import job_of


def law_ahead(
    series_file: Path,
    ahead_file: Path,
    *,
    system: str,
    parameters: dict[str, Any],
    origins: list[int],
    steps: int,
    seed: int,
) -> None:
    """Give the true law of ``steps`` states from each origin, given the states before it."""
    series = read_series(series_file)
    rng = np.random.default_rng([1, seed])  # the 1 keeps this stream apart from the forecasters', which use the seed
    laws = [laws_ahead.law_ahead(SYSTEMS[system](**parameters), series, origin, steps, rng) for origin in origins]
    write_ahead(ahead_file, origins, laws)


if __name__ == "__main__":
    with job_of(snakemake) as job:
        per_seed = zip(snakemake.input.series, snakemake.output.ahead, snakemake.params.settings, strict=True)
        for series, output, settings in per_seed:
            job.make(law_ahead, reads=[series], writes=[output], settings=settings)
