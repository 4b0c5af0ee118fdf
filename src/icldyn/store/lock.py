"""One run at a time in a results folder, and no job left over from an earlier one.

filelock is not used: these must work with no file locks, name who holds them, and need nothing undone after a crash.
"""

import json
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from icldyn.errors import InputError
from icldyn.store.atomic import write_text
from icldyn.store.records import JOBS

PATIENCE_SECONDS = 60

Identity = dict[str, Any]  # of a process


def this_process() -> Identity:
    return {"host": platform.node(), "pid": os.getpid(), "started": psutil.Process().create_time()}


def is_alive(identity: Identity) -> bool:
    """One on another host is taken to be."""
    if identity["host"] != platform.node():
        return True
    try:
        process = psutil.Process(identity["pid"])
        return abs(process.create_time() - identity["started"]) <= 2 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _live_author(note: Path) -> Identity | None:
    with suppress(FileNotFoundError, ValueError):
        return identity if is_alive(identity := json.loads(note.read_bytes())) else None
    return None


@contextmanager
def locked(outdir: Path) -> Iterator[None]:
    """Takes the lock over from a run on this host that has ended."""
    path = outdir.resolve() / JOBS / "lock"
    path.parent.mkdir(parents=True, exist_ok=True)
    if holder := _live_author(path):
        raise InputError(
            f"another run is using this results folder: process {holder['pid']} on {holder['host']}. Wait for it, or "
            f"choose another outdir. If it is not running any more, delete {path}."
        )
    if path.exists() and not _live_author(path):
        path.unlink(missing_ok=True)
    try:
        with path.open("x") as stream:
            json.dump(this_process(), stream)
    except FileExistsError:
        raise InputError(f"another run has just taken {path}") from None
    try:
        yield
    finally:
        path.unlink(missing_ok=True)


@contextmanager
def registered_job(outdir: Path) -> Iterator[None]:
    note = outdir / JOBS / "running" / f"{platform.node()}.{os.getpid()}"
    write_text(note, json.dumps(this_process() | {"folder": str(outdir.resolve())}))
    try:
        yield
    finally:
        note.unlink(missing_ok=True)


def end_leftover_jobs(outdir: Path) -> list[int]:
    """Stop the jobs that a killed run left on this host, giving them time to save. Returns their process ids."""
    ended = []
    for note in (outdir / JOBS / "running").glob("[!.]*"):
        job = _live_author(note)
        if job and (job["host"], job["folder"]) == (platform.node(), str(outdir.resolve())):  # not a copy's original
            with suppress(psutil.NoSuchProcess):
                process = psutil.Process(job["pid"])
                process.terminate()
                process.resume()
                for _ in range(10 * PATIENCE_SECONDS):
                    if not is_alive(job):
                        break
                    psutil.wait_procs([process], 0.1)
                else:
                    process.kill()
            ended.append(job["pid"])
        note.unlink(missing_ok=True)
    return ended
