"""When and where a job ran, and with which versions of Python, the packages and this code."""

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


def describe_job(seconds: float, device: str) -> dict[str, Any]:
    """Describe the job that has just computed a result, for the field ``run`` of the result's record."""
    return {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "seconds": round(seconds, 2),
        "device": device,
        "slurm_job_id": os.environ.get("SLURM_JOB_ID"),
        "slurm_node": os.environ.get("SLURMD_NODENAME"),
        **_describe_installation(),
    }


def package_versions_notice(records: Iterable[dict[str, Any]]) -> str:
    """Write a notice if these results were made with other versions of packages than are installed. Else give ""."""
    installed = {name: _version(name) for name in PACKAGES if name != "icldyn"}
    differences = set()
    for record in records:
        for name, recorded in record["run"]["packages"].items():
            current = installed.get(name)
            if recorded and current and _without_build(recorded) != _without_build(current):
                differences.add(f"{name} {recorded} (now {current})")
    if not differences:
        return ""
    return f"Some results were made with other versions of packages: {', '.join(sorted(differences))}"


def _without_build(version: str) -> str:
    """Drop the build from a version: 2.4.0+cpu becomes 2.4.0."""
    return version.partition("+")[0]


@cache
def _describe_installation() -> dict[str, Any]:
    # The commit counts only if git tracks this package. An installed copy may lie inside an unrelated repository.
    commit = _git("rev-parse", "HEAD") if _git("ls-files", "__init__.py") else None
    changes = _git("status", "--porcelain") if commit else None
    # Each line of git's status has two letters and a space before the path.
    uncommitted = None if changes is None else [line[3:] for line in changes.splitlines()]
    return {
        "host": platform.node(),
        "platform": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        "packages": {name: _version(name) for name in PACKAGES},
        "commit": commit,
        "uncommitted": uncommitted,
    }


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _git(*arguments: str) -> str | None:
    """Run git in the package's folder, and give its output. Returns None if git is missing or fails."""
    command = ["git", "--no-optional-locks", "-C", str(PACKAGE), *arguments]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.rstrip()
    except (OSError, subprocess.CalledProcessError):
        return None
