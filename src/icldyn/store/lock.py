"""One run at a time in a results folder, with no need for file locks and nothing to undo after a crash."""

import json
import os
import platform
from pathlib import Path

import psutil

from icldyn.errors import InputError
from icldyn.planning.plan import JOBS


def acquire(outdir: Path) -> Path:
    """Create the lock file and return it, taking it over from a run on this host that has ended."""
    path = outdir.resolve() / JOBS / "lock"
    path.parent.mkdir(parents=True, exist_ok=True)
    owner = {"host": platform.node(), "pid": os.getpid(), "started": psutil.Process().create_time()}
    for _ in range(2):
        try:
            with path.open("x") as stream:
                json.dump(owner, stream)
            return path
        except FileExistsError:
            if holder := _live_holder(path):
                raise InputError(
                    f"another run is using this results folder: {holder}. Wait for it, or choose another outdir. "
                    f"If it is not running any more, delete {path}."
                ) from None
            path.unlink(missing_ok=True)
    raise InputError(f"another run has just taken {path}")


def is_held(outdir: Path) -> bool:
    return _live_holder(outdir / JOBS / "lock") is not None


def _live_holder(path: Path) -> str | None:
    try:
        owner = json.loads(path.read_bytes())
        if owner["host"] == platform.node():
            process = psutil.Process(owner["pid"])
            if abs(process.create_time() - owner["started"]) > 2 or process.status() == psutil.STATUS_ZOMBIE:
                return None
    except (FileNotFoundError, ValueError, psutil.NoSuchProcess):
        return None
    return f"process {owner['pid']} on {owner['host']}"
