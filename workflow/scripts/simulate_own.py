"""A user's file, its parameters and a seed → a series."""

from functools import partial
from pathlib import Path
from typing import Any

from icldyn.dynamics import own_laws
from icldyn.dynamics.own_systems import Definition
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
    **identity: str,  # the system's name and hashes, which are only for the key
) -> Facts:
    series, p_value = own_laws.simulate_own(Definition(file, parameters), seed, states, digits, horizon)
    write_series(series_file, series)
    return {"law_p_value": p_value}


if __name__ == "__main__":
    with job_of(snakemake) as job:
        code = snakemake.params.users_code
        for series, settings in zip(snakemake.output.series, snakemake.params.settings, strict=True):
            job.make(partial(simulate_own, code.file), reads=[], writes=[series], settings=settings, users_code=code)
