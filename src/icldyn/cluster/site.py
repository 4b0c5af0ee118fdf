"""A cluster's settings, and what SLURM says where they are left open."""

import os
import re
import subprocess
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from icldyn.config.load import read_yaml
from icldyn.config.schema import Count, Positive, Section
from icldyn.errors import InputError
from icldyn.locations import WORKFLOW

# Where a partition has no limit. Shorter jobs are scheduled sooner, and training resumes.
LONGEST_MINUTES = 24 * 60


class Site(Section):
    account: str | None
    gpu_partition: str | None
    cpu_partition: str | None
    gpu_model: str | None
    gpu_memory_gb: Positive
    gpus_per_node: Count
    gpu_tflops: Positive
    cpus: Count
    max_minutes: Count | None
    status_command: Literal["sacct", "squeue"] | None

    def status(self) -> str:
        """Without accounting, ``sacct`` exists but never sees a job finish."""
        accounting = re.search(r"AccountingStorageType\s*=\s*\S*slurmdbd", ask("scontrol", "show", "config"))
        return self.status_command or ("sacct" if accounting else "squeue")

    def longest(self, partition: str | None) -> int:
        """The longest job to ask for, in minutes."""
        if self.max_minutes:
            return self.max_minutes
        for line in ask("sinfo", "--noheader", "--format=%P %l").splitlines():
            name, _, limit = line.partition(" ")
            match = re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):\d+", limit.strip())
            if match and (name.rstrip("*") == partition if partition else name.endswith("*")):
                days, hours, minutes = (int(part or 0) for part in match.groups())
                return min(max((days * 24 + hours) * 60 + minutes, 1), LONGEST_MINUTES)
        return LONGEST_MINUTES


@cache
def ask(*command: str) -> str:
    """What a SLURM command prints; nothing, where there is no SLURM."""
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=30).stdout
    except (OSError, subprocess.SubprocessError):
        return ""


def load_site() -> Site:
    values, own = (
        read_yaml(WORKFLOW / "profiles" / "slurm" / "site.yaml"),
        Path(os.environ.get("ICLDYN_SITE", "site.yaml")),
    )
    if own.exists() or "ICLDYN_SITE" in os.environ:
        values |= read_yaml(own)
    try:
        return Site.model_validate(values)
    except ValidationError as error:
        problems = "; ".join(f"{problem['loc'][0]}: {problem['msg']}" for problem in error.errors())
        raise InputError(f"the site's settings are not valid: {problems}") from None


def profile_site() -> Site:
    """For the profile, where an exception would be shown as a YAML error."""
    try:
        return load_site()
    except InputError as error:
        raise SystemExit(f"icldyn: {error}") from None
