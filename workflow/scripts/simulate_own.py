"""Simulate the system in a user's file from one seed, and store the series with the true law of each state."""

from functools import partial
from pathlib import Path
from typing import Any

from icldyn.dynamics import own_laws
from icldyn.dynamics.own_systems import UserSystem
from icldyn.store.formats.series import write_series
from icldyn.store.job import job_of
from icldyn.store.records import Facts


def simulate_own(
    file: Path,
    series_file: Path,
    *,
    parameters: dict[str, Any],
    seed: int,
    states: int,
    digits: int,
    horizon: int,
    **identity: str,  # the system's name and hashes; they are settings only so that the cache key covers them
) -> Facts:
    """Simulate ``horizon`` states, which set the scale, and store the first ``states`` of them.

    The record gets the p-value of a test that the trajectory follows the law that the user's file states.
    """
    series, p_value = own_laws.simulate_own(UserSystem(file, parameters), seed, states, digits, horizon)
    write_series(series_file, series)
    return {"law_p_value": p_value}


if __name__ == "__main__":
    with job_of(snakemake) as job:
        users_code = snakemake.params.users_code
        work = partial(simulate_own, users_code.file)
        for series, settings in zip(snakemake.output.series, snakemake.params.settings, strict=True):
            job.make(work, reads=[], writes=[series], settings=settings, users_code=users_code)
