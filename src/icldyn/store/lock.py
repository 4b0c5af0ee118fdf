"""One run at a time in a results folder."""

from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from icldyn.errors import InputError
from icldyn.store.records import JOBS


def lock(outdir: Path) -> BaseFileLock:
    """Lock the folder for as long as the answer is kept. The system releases a killed process's lock."""
    (outdir / JOBS).mkdir(parents=True, exist_ok=True)
    held = FileLock(outdir / JOBS / "lock")
    with suppress(OSError):  # on a file system without locks, the later of two runs still stops the earlier's jobs
        try:
            held.acquire(blocking=False)
        except Timeout:
            raise InputError(f"another run is using {outdir}. Wait for it, or choose another outdir") from None
    return held
