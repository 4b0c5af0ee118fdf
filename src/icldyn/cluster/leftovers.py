"""Jobs that a stopped or killed run left in SLURM's queue. The plugin gives all jobs of a run one name."""

import subprocess
import time
from functools import cache
from pathlib import Path

from icldyn.errors import InputError
from icldyn.store.atomic import write_text
from icldyn.store.records import JOBS

PATIENCE_SECONDS = 300


def _note(outdir: Path) -> Path:
    return outdir / JOBS / "slurm_job_name"


@cache
def remember_run(name: str, outdir: Path) -> None:
    """Note the name of this run's jobs, before the first is submitted."""
    write_text(_note(outdir), f"{name}\n{outdir.resolve()}")


def _queued(name: str) -> list[str]:
    command = ["squeue", "--me", "--noheader", f"--name={name}", "--format=%i"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.split()


def cancel_leftovers(outdir: Path, wait: bool) -> list[str]:
    """Cancel the jobs of the latest run in this folder and, if asked, wait while they save and end."""
    name, _, folder = _note(outdir).read_text().partition("\n") if _note(outdir).exists() else ("", "", "")
    if folder != str(outdir.resolve()) or not (left := _queued(name)):  # a copy must not cancel its original's jobs
        return []
    subprocess.run(["scancel", *left], check=False)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while wait and _queued(name):
        if time.monotonic() > deadline:
            raise InputError(f"the jobs {', '.join(left)} of a killed run have not ended; run again when they have")
        time.sleep(1)
    return left
