"""Ways round faults in Snakemake and its SLURM plugin. Each does no harm once its fault is gone."""

import sys
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

USUAL_JOBS_A_SECOND = 100


@cache
def count_cancelled_jobs_as_failed() -> None:
    """The SLURM plugin 2.8 would wait for ever for a job that is PREEMPTED and not requeued, or CANCELLED by 1000."""
    import snakemake_executor_plugin_slurm as plugin

    query = getattr(plugin, "query_job_status", None)
    if not query:
        return

    async def query_job_status(*arguments: Any) -> Any:
        states, seconds = await query(*arguments)
        for job, state in (states or {}).items():
            if state.startswith(("PREEMPTED", "CANCELLED")):
                states[job] = "CANCELLED"
        return states, seconds

    plugin.query_job_status = query_job_status


def rerun_jobs_with_unsound_metadata(persistence_class: Any, is_ours: Callable[[Iterable[str]], bool]) -> None:
    """Snakemake 9 misses a change of params in two cases, and so would pass the files below a job off as current.

    It compares no params if one output lacks metadata, as a new seed or snapshot does. And it notes a failed job's
    params as if the job had succeeded. So a job of ours, as ``is_ours`` tells from its outputs, runs if it lacks
    an output or its metadata. That also makes a deleted intermediate file again. Snakemake gives the reason as
    changed inputs.
    """
    has_metadata, input_changed = persistence_class.has_metadata, persistence_class.input_changed

    def is_unsound(persistence: Any, job: Any) -> bool:
        is_whole = has_metadata(persistence, job) and all(Path(file).exists() for file in job.output)
        return not is_whole and is_ours(job.output)

    def has_metadata_or_is_unsound(persistence: Any, job: Any) -> bool:
        return has_metadata(persistence, job) or is_unsound(persistence, job)

    def input_changed_or_is_unsound(persistence: Any, job: Any, file: Any = None) -> Any:
        return list(job.output) if is_unsound(persistence, job) else input_changed(persistence, job, file)

    persistence_class.has_metadata = has_metadata_or_is_unsound
    persistence_class.input_changed = input_changed_or_is_unsound


def lift_the_cap_on_cpus(workflow: Any, all_cores: int) -> None:
    """Snakemake 9 takes ``--cores all`` for this machine's CPUs even on a cluster, and gives no job more than those.

    The default profile needs that option, is read before any other profile, and overrides them. Another number stays.
    """
    if workflow.resource_settings.cores == all_cores:
        workflow.resource_settings.cores = None
        workflow.register_resource("_cores", sys.maxsize)


def lift_the_idle_rate_limit(scheduler: Any) -> None:
    """Under a limit on jobs a second, each job that Snakemake 9 finishes adds a chain of timers that never ends.

    After a hundred jobs they take much of a core. The usual limit is never reached, and one that is lower stays.
    """
    limiter = getattr(scheduler, "job_rate_limiter", None)
    if limiter and limiter.max_jobs / limiter.timespan >= USUAL_JOBS_A_SECOND:
        scheduler.job_rate_limiter = None
