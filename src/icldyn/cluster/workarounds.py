"""Ways round faults in Snakemake and its SLURM plugin. Each does no harm once its fault is gone."""

import sys
from functools import cache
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
