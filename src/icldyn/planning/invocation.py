"""What Snakemake was asked to do. It tells a Snakefile only after loading it, which is too late to shape the rules."""

import io
import json
import os
import sys
from contextlib import chdir, redirect_stderr
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# A cluster job loads the Snakefile again, and must arrive at the same jobs as the run that submitted it.
TARGETS_VARIABLE = "ICLDYN_TARGETS"
# The options with which Snakemake runs no job.
_INSPECTING = (
    "dryrun lint report reporter dag rulegraph filegraph d3dag summary detailed_summary list_rules list_target_rules "
    "list_changes list_untracked list_conda_envs conda_create_envs_only unlock delete_all_output cleanup_metadata"
)


@dataclass(frozen=True)
class Invocation:
    targets: list[str]
    executing: bool = False
    cluster: bool = False


def invocation(workflow: Any) -> Invocation:
    if not workflow.is_main_process:
        return Invocation(json.loads(os.environ.get(TARGETS_VARIABLE, "[]")))
    found = Invocation([], executing=True)  # through Snakemake's Python interface, there is no command line to read
    if "snakemake" in Path(sys.argv[0]).parts[-2:]:
        from snakemake.cli import parse_args

        with chdir(workflow.workdir_init), redirect_stderr(io.StringIO()):
            asked = parse_args(sys.argv[1:])[1]
        inspecting = any(getattr(asked, option, None) for option in _INSPECTING.split())
        found = Invocation(
            list(asked.targets), not inspecting, asked.executor not in (None, "local", "dryrun", "touch")
        )
    os.environ[TARGETS_VARIABLE] = json.dumps(found.targets)
    return found
