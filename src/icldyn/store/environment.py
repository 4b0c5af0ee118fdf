"""When, where and with what a job ran."""

import os
import platform
import subprocess
from collections.abc import Iterable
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
    "peft",
    "chronos-forecasting",
    "dysts",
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


def other_versions(records: Iterable[dict[str, Any]]) -> str:
    """Name the packages behind these records that are installed in another version. A build, as +cpu, is ignored."""
    installed = {name: version for name in PACKAGES if name != "icldyn" and (version := _version(name))}
    others = {
        f"{name} {then} (now {installed[name]})"
        for record in records
        for name, then in record["run"]["packages"].items()
        if then and name in installed and then.partition("+")[0] != installed[name].partition("+")[0]
    }
    return f"Some results were made with other versions of packages: {', '.join(sorted(others))}" if others else ""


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
