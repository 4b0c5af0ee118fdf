"""Simulate a flow of the package dysts from one seed, and store its first variable as a series."""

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
    flow: Any,  # dysts' data on the flow; it is a setting only so that the cache key covers it
) -> Facts:
    """Simulate ``horizon`` states, which set the scale, and store the first ``states`` of them."""
    write_series(series_file, flows.simulate_flow(system, seed, states, digits, horizon, points_per_period))
    return {"dysts": version("dysts")}


if __name__ == "__main__":
    with job_of(snakemake) as job:
        for series, settings in zip(snakemake.output.series, snakemake.params.settings, strict=True):
            job.make(simulate_flow, reads=[], writes=[series], settings=settings)
