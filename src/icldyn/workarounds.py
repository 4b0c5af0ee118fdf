"""Workarounds for four bugs in Snakemake and its SLURM plugin. Each does no harm once its bug is fixed."""

import sys
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

DEFAULT_JOBS_PER_SECOND = 100  # Snakemake's default limit on the rate at which jobs start


@cache
def count_cancelled_jobs_as_failed() -> None:
    """Make the SLURM plugin see every cancelled or preempted job as ``CANCELLED``, which it counts as a failure.

    The plugin 2.8 would wait for ever for a job that is ``PREEMPTED`` and not requeued, or whose state names the user
    who cancelled it, as in ``CANCELLED by 1000``.
    """
    import snakemake_executor_plugin_slurm as plugin

    query = getattr(plugin, "query_job_status", None)
    if not query:
        return

    async def query_job_status(*arguments: Any) -> Any:
        states, seconds = await query(*arguments)
        if states:
            for job, state in states.items():
                if state.startswith(("PREEMPTED", "CANCELLED")):
                    states[job] = "CANCELLED"
        return states, seconds

    plugin.query_job_status = query_job_status


def rerun_jobs_with_unsound_metadata(persistence_class: Any, is_ours: Callable[[Iterable[str]], bool]) -> None:
    """Make Snakemake rerun each of our jobs that lacks an output, or Snakemake's metadata for an output.

    Snakemake 9 misses a change of a job's params in two cases, and then takes the files downstream for up to date:

    - It compares no params if one output has no metadata. The file of a new seed or snapshot has none.
    - It records a failed job's params as if the job had succeeded.

    The patch also makes a deleted intermediate file again. Snakemake gives changed inputs as the reason for each such
    rerun. ``is_ours`` tells from a job's outputs whether the job belongs to icldyn, and not to a user's own rule.
    """
    has_metadata = persistence_class.has_metadata
    input_changed = persistence_class.input_changed

    def is_unsound(persistence: Any, job: Any) -> bool:
        is_complete = has_metadata(persistence, job) and all(Path(file).exists() for file in job.output)
        return not is_complete and is_ours(job.output)

    # Snakemake asks whether the inputs have changed only of a job that has metadata.
    def has_metadata_or_is_unsound(persistence: Any, job: Any) -> bool:
        return has_metadata(persistence, job) or is_unsound(persistence, job)

    def input_changed_or_is_unsound(persistence: Any, job: Any, file: Any = None) -> Any:
        return list(job.output) if is_unsound(persistence, job) else input_changed(persistence, job, file)

    persistence_class.has_metadata = has_metadata_or_is_unsound
    persistence_class.input_changed = input_changed_or_is_unsound


def remove_cpu_cap(workflow: Any, all_cores: int) -> None:
    """Let a cluster job have more CPUs than the machine that submits it, which has ``all_cores``.

    Snakemake 9 takes ``--cores all`` to mean this machine's CPUs even on a cluster, and gives no job more than those.
    A cluster's profile cannot undo that: the default profile needs the option, is read first, and overrides the other
    profiles. A ``--cores`` of any other number is the user's choice, and is kept.
    """
    if workflow.resource_settings.cores == all_cores:
        workflow.resource_settings.cores = None
        workflow.register_resource("_cores", sys.maxsize)


def remove_default_rate_limit(scheduler: Any) -> None:
    """Remove Snakemake's limit on jobs per second, unless the user has set it below the default.

    Under any such limit, each job that Snakemake 9 finishes starts a chain of timers that never ends. After a hundred
    jobs the timers take much of a core. This workflow never reaches the default limit, so it loses nothing.
    """
    limiter = getattr(scheduler, "job_rate_limiter", None)
    if limiter and limiter.max_jobs / limiter.timespan >= DEFAULT_JOBS_PER_SECOND:
        scheduler.job_rate_limiter = None
