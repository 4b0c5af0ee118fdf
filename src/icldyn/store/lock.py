"""One run at a time in a results folder."""

from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from icldyn.errors import InputError
from icldyn.store.records import JOBS


def lock(outdir: Path) -> ExitStack:
    """Lock the folder, for a ``with`` block or as long as the answer is kept. A killed process's lock is released."""
    (outdir / JOBS).mkdir(parents=True, exist_ok=True)
    held = ExitStack()
    # On a file system without locks, the later of two runs still stops the earlier's jobs.
    with suppress(OSError, NotImplementedError):
        try:
            held.enter_context(FileLock(outdir / JOBS / "lock", blocking=False))
        except Timeout:
            raise InputError(f"another run is using {outdir}. Wait for it, or choose another outdir") from None
    return held
