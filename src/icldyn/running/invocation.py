"""What Snakemake was asked to do. It tells a Snakefile only after loading it, which is too late for the plan."""

import io
import sys
from contextlib import chdir, redirect_stderr
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakemake.cli import parse_args

# The options with which Snakemake runs no job.
INSPECTING = (
    "dryrun touch lint report reporter dag rulegraph filegraph d3dag summary detailed_summary list_rules unlock "
    "list_target_rules list_changes list_untracked list_conda_envs conda_create_envs_only delete_all_output "
    "delete_temp_output cleanup_metadata archive containerize"
)


@dataclass(frozen=True)
class Invocation:
    executing: bool = False
    deleting: bool = False
    executor: str = "local"
    targets: tuple[str, ...] = ()  # with what it is told to force

    @property
    def cluster(self) -> bool:
        return self.executor != "local"

    @property
    def slurm(self) -> bool:
        return self.executor == "slurm"


def invocation(workflow: Any) -> Invocation:
    if not workflow.is_main_process:
        return Invocation()
    if "snakemake" not in Path(sys.argv[0]).parts[-2:]:  # Snakemake's Python interface has no command line
        return Invocation(executing=True)
    with chdir(workflow.workdir_init), redirect_stderr(io.StringIO()):
        asked = parse_args(sys.argv[1:])[1]
    pretending = asked.executor in ("dryrun", "touch")
    options = set(INSPECTING.split()) - ({"report", "reporter"} if asked.report_after_run else set())
    return Invocation(
        executing=not (pretending or any(getattr(asked, name, None) for name in options)),
        deleting=bool(asked.delete_all_output and not asked.dryrun),
        executor="local" if pretending else asked.executor or "local",
        targets=(*(asked.targets or ()), *(asked.forcerun or ())),
    )
