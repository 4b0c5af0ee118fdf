"""When, where and with what a task ran."""

import os
import platform
import subprocess
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from typing import Any

from icldyn.locations import PACKAGE

PACKAGES = (
    "icldyn",
    "numpy",
    "scipy",
    "pandas",
    "h5py",
    "matplotlib",
    "scikit-learn",
    "torch",
    "transformers",
    "tokenizers",
)


def describe_run(seconds: float, device: str) -> dict[str, Any]:
    return {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "seconds": round(seconds, 2),
        "device": device,
        "slurm_job_id": os.environ.get("SLURM_JOB_ID"),
        "slurm_node": os.environ.get("SLURMD_NODENAME"),
        **_constant(),
    }


@cache
def _constant() -> dict[str, Any]:
    # An installed copy may sit inside somebody else's repository, whose commit would say nothing about this code.
    commit = _git("rev-parse", "HEAD") if _git("ls-files", "__init__.py") else None
    changes = _git("status", "--porcelain") if commit else None
    return {
        "host": platform.node(),
        "platform": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        "packages": {name: _version(name) for name in PACKAGES},
        "commit": commit,
        "uncommitted": None if changes is None else [line[3:] for line in changes.splitlines()],
    }


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _git(*arguments: str) -> str | None:
    command = ["git", "--no-optional-locks", "-C", str(PACKAGE), *arguments]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.rstrip()
    except (OSError, subprocess.CalledProcessError):
        return None
