"""Simulate a built-in system from one seed, and store the series with the true law of each state."""

from pathlib import Path
from typing import Any

from icldyn.dynamics.series import serialise
from icldyn.dynamics.systems import SYSTEMS
from icldyn.store.formats.series import write_series
from icldyn.store.job import job_of
from icldyn.store.records import Facts
from icldyn.user_series.past_scaling import scaled_by_the_past


def simulate(
    series_file: Path,
    *,
    system: str,
    parameters: dict[str, Any],
    seed: int,
    states: int,
    digits: int,
    scaling: str = "",
) -> Facts:
    """Simulate a trajectory, and write its first ``states`` states as digits.

    The whole trajectory sets the scale of the digits. With ``scaling="past"``, only the states so far set it.
    """
    trajectory = SYSTEMS[system](**parameters).simulate(seed)
    as_digits = scaled_by_the_past if scaling == "past" else serialise
    write_series(series_file, as_digits(trajectory, digits, states))
    return {"attempts": trajectory.attempts}  # the trajectories drawn until one stayed in the system's domain


if __name__ == "__main__":
    with job_of(snakemake) as job:
        for series, settings in zip(snakemake.output.series, snakemake.params.settings, strict=True):
            job.make(simulate, reads=[], writes=[series], settings=settings)
