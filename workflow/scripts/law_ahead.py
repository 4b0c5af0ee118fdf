"""A series and its system → the true law of the states after each of some origins."""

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
    series, rng = read_series(series_file), np.random.default_rng([1, seed])
    found = [laws_ahead.law_ahead(SYSTEMS[system](**parameters), series, origin, steps, rng) for origin in origins]
    write_ahead(ahead_file, origins, found)


if __name__ == "__main__":
    with job_of(snakemake) as job:
        units = zip(snakemake.input.series, snakemake.output.ahead, snakemake.params.settings, strict=True)
        for series, output, settings in units:
            job.make(law_ahead, reads=[series], writes=[output], settings=settings)
