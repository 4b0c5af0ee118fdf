"""Calling the workflow's scripts without Snakemake, as the deep audit and ``icldyn pdf`` do."""

import runpy
from functools import cache
from types import SimpleNamespace
from typing import Any

from icldyn.locations import SCRIPTS
from icldyn.store.workflow_run import WorkflowRun


@cache
def work_of(stage: str) -> Any:
    """Load the function that does a stage's work. It has the stage's name, as the script does."""
    return runpy.run_path(str(SCRIPTS / f"{stage}.py"))[stage]


def run_script(
    run: WorkflowRun, stage: str, inputs: dict[str, Any], outputs: dict[str, str], *modules: str, **params: Any
) -> None:
    """Run a stage's script in this process, as a rule with these inputs, outputs and params would.

    Paths are relative to the results folder. ``modules`` are those that the script imports by name.
    """

    def in_results(files: dict[str, Any]) -> dict[str, Any]:
        return {
            name: str(run.outdir / paths) if isinstance(paths, str) else [str(run.outdir / path) for path in paths]
            for name, paths in files.items()
        }

    snakemake = SimpleNamespace(
        input=SimpleNamespace(stamp=run.stamp, **in_results(inputs)),
        output=SimpleNamespace(**in_results(outputs)),
        params=SimpleNamespace(code=run.code(stage, *modules), **params),
        log=[None],
    )
    runpy.run_path(str(SCRIPTS / f"{stage}.py"), {"snakemake": snakemake}, "__main__")
