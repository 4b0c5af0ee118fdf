"""Jobs that a stopped or killed run left in SLURM's queue. All the jobs of a run have names that begin alike."""

import secrets
import shutil
import subprocess
import time
from pathlib import Path

from icldyn.cluster.slurm import queued
from icldyn.errors import InputError
from icldyn.store.atomic import write_text
from icldyn.store.records import JOBS

PATIENCE_SECONDS = 300


def _note(outdir: Path) -> Path:
    return outdir / JOBS / "slurm_job_name"


def remember_run(name: str, outdir: Path) -> None:
    """Note how the names of this run's jobs begin, before the first is submitted."""
    write_text(_note(outdir), f"{name}\n{outdir.resolve()}")


def name_run(outdir: Path, users_prefix: str | None) -> str:
    """A beginning that no other run has, of at most the 50 characters that the plugin allows."""
    remember_run(name := f"{(users_prefix or 'icldyn')[:40]}-{secrets.token_hex(4)}", outdir)
    return name


def cancel_leftovers(outdir: Path, wait: bool) -> list[str]:
    """Cancel the jobs of the latest run in this folder and, if asked, wait while they save and end."""
    name, _, folder = _note(outdir).read_text().partition("\n") if _note(outdir).exists() else ("", "", "")
    if folder != str(outdir.resolve()) or not shutil.which("squeue"):  # a copy must not cancel its original's jobs
        return []
    try:
        if left := queued(name):
            subprocess.run(["scancel", *left], check=False)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while wait and queued(name):
            if time.monotonic() > deadline:
                raise InputError(f"the jobs {', '.join(left)} of a killed run have not ended")
            time.sleep(1)
    except InputError as error:
        raise InputError(
            f"{error}. Run again later or, if you know that none is left, delete {_note(outdir)}"
        ) from None
    if wait or not left:
        _note(outdir).unlink()
    return left
