"""Ways round faults in Snakemake and its SLURM plugin. Each does no harm once its fault is gone."""

from functools import cache
from typing import Any

USUAL_JOBS_A_SECOND = 100


@cache
def count_cancelled_jobs_as_failed() -> None:
    """The SLURM plugin 2.8 would wait for ever for a job that is PREEMPTED and not requeued, or CANCELLED by 1000."""
    import snakemake_executor_plugin_slurm as plugin

    if not (query := getattr(plugin, "query_job_status", None)):
        return

    async def query_job_status(*arguments: Any) -> Any:
        states, seconds = await query(*arguments)
        ended = ("PREEMPTED", "CANCELLED")
        return states and {job: "CANCELLED" if s.startswith(ended) else s for job, s in states.items()}, seconds

    plugin.query_job_status = query_job_status


def lift_the_idle_rate_limit(scheduler: Any) -> None:
    """Under a limit on jobs a second, each job that Snakemake 9 finishes adds a chain of timers that never ends.

    After a hundred jobs they take much of a core. The usual limit is never reached, and one that is lower stays.
    """
    limiter = getattr(scheduler, "job_rate_limiter", None)
    if limiter and limiter.max_jobs / limiter.timespan >= USUAL_JOBS_A_SECOND:
        scheduler.job_rate_limiter = None
