"""The lock that lets only one workflow run, or one command, write a results folder at a time."""

from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from icldyn.errors import InputError
from icldyn.store.records import JOBS


def lock(outdir: Path) -> ExitStack:
    """Lock a results folder, or stop if another process has locked it.

    The lock lasts for a ``with`` block, or as long as the returned object is kept. It is released if the process is
    killed.
    """
    (outdir / JOBS).mkdir(parents=True, exist_ok=True)
    stack = ExitStack()
    # Some file systems have no locks. There, ``Claim`` still makes the later of two workflow runs stop the earlier.
    with suppress(OSError, NotImplementedError):
        try:
            stack.enter_context(FileLock(outdir / JOBS / "lock", blocking=False))
        except Timeout:
            raise InputError(
                f"another workflow run is using {outdir}. Wait for it to end, or choose another outdir"
            ) from None
    return stack
