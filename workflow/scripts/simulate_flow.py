"""A flow of dysts and a seed → a series of its first variable."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from icldyn.dynamics import flows
from icldyn.store.formats.series import write_series
from icldyn.store.job import job_of
from icldyn.store.records import Facts


def simulate_flow(
    series_file: Path,
    *,
    system: str,
    seed: int,
    states: int,
    digits: int,
    horizon: int,
    points_per_period: float,
    flow: Any,  # what dysts stores of it, which is only for the key
) -> Facts:
    write_series(series_file, flows.simulate_flow(system, seed, states, digits, horizon, points_per_period))
    return {"dysts": version("dysts")}


if __name__ == "__main__":
    with job_of(snakemake) as job:
        for series, settings in zip(snakemake.output.series, snakemake.params.settings, strict=True):
            job.make(simulate_flow, reads=[], writes=[series], settings=settings)
