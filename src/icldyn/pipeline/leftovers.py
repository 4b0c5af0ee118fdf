"""Jobs that a killed run left in SLURM's queue."""

import subprocess
import time
from pathlib import Path
from typing import Any

from icldyn.errors import InputError

PATIENCE_SECONDS = 300


def _queued() -> set[str]:
    """This user's jobs that were submitted from this folder."""
    listing = subprocess.run(
        ["squeue", "--me", "--noheader", "--format=%i %Z"], capture_output=True, text=True, check=False
    )
    jobs = (line.partition(" ") for line in listing.stdout.splitlines())
    return {job for job, _, folder in jobs if Path(folder).resolve() == Path.cwd()}


def cancel_leftovers(workflow: Any) -> list[str]:
    """Cancel those that would do the work of a job about to be submitted, and wait while they save and end."""
    submitted = {str(own) for job in workflow.dag.needrun_jobs() for own in workflow.persistence.external_jobids(job)}
    left = sorted(submitted & _queued())
    if left:
        subprocess.run(["scancel", *left], check=False)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while _queued().intersection(left):
            if time.monotonic() > deadline:
                raise InputError(f"the jobs {', '.join(left)} of a killed run have not ended; run again when they have")
            time.sleep(1)
    return left
