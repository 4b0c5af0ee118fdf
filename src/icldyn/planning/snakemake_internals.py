"""All that icldyn takes from inside Snakemake. ``tests/workflow/test_habits.py`` holds it to the pinned release.

Snakemake offers no public way to do three things: to let keys and not file times decide which jobs run, to run a job
for only some of its outputs, and to act before the first job under ``module`` or ``--no-hooks``.
"""

import io
import sys
import threading
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack, chdir, redirect_stderr
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from snakemake.cli import parse_args
from snakemake.scheduling.job_scheduler import JobScheduler

from icldyn.locations import WORKFLOW

Job = Any  # Snakemake's

# The options with which Snakemake runs no job.
_INSPECTING = (
    "dryrun touch lint report reporter dag rulegraph filegraph d3dag summary detailed_summary list_rules unlock "
    "list_target_rules list_changes list_untracked list_conda_envs conda_create_envs_only delete_all_output "
    "delete_temp_output cleanup_metadata archive containerize"
)


@dataclass(frozen=True)
class Invocation:
    """What Snakemake was asked to do. It tells a Snakefile only after loading it, which is too late for the plan."""

    executing: bool = False
    cluster: bool = False
    slurm: bool = False


def invocation(workflow: Any) -> Invocation:
    if not workflow.is_main_process:
        return Invocation()
    if "snakemake" not in Path(sys.argv[0]).parts[-2:]:  # Snakemake's Python interface has no command line
        return Invocation(executing=True)
    with chdir(workflow.workdir_init), redirect_stderr(io.StringIO()):
        asked = parse_args(sys.argv[1:])[1]
    inspecting = any(getattr(asked, name, None) for name in _INSPECTING.split()) or asked.executor in (
        "dryrun",
        "touch",
    )
    cluster = asked.executor not in (None, "local", "dryrun", "touch")
    return Invocation(not inspecting, cluster, asked.executor == "slurm")


def config_files(workflow: Any) -> list[Path]:
    """The YAML files that Snakemake has read by now. It keeps the last of two equal keys, and says nothing."""
    files = map(Path, workflow.configfiles if workflow.is_main_process else ())
    return [file for file in files if file.suffix != ".json" and file.is_file()]


def moved_by_prefix(workflow: Any, path: Path) -> bool:
    return bool(workflow.modifier.path_modifier.replace_prefix(str(path), "output") != str(path))


def slurm_job_name(workflow: Any) -> str | None:
    """Known once the scheduler exists."""
    return getattr(getattr(workflow.scheduler, "_executor", None), "run_uuid", None)


@cache
def count_cancelled_jobs_as_failed() -> None:
    """The SLURM plugin would wait for ever for a job that is PREEMPTED and not requeued, or CANCELLED by 1000."""
    import snakemake_executor_plugin_slurm as plugin

    query = plugin.query_job_status

    async def query_job_status(*arguments: Any) -> Any:
        states, seconds = await query(*arguments)
        ended = ("PREEMPTED", "CANCELLED")
        return states and {job: "CANCELLED" if s.startswith(ended) else s for job, s in states.items()}, seconds

    plugin.query_job_status = query_job_status


def allow_attempts(workflow: Any, rule: str, uncounted: int) -> None:
    retried = workflow.get_rule(rule)
    retried.restart_times = max(retried.restart_times, uncounted + workflow.execution_settings.retries)


class Graph:
    """Snakemake's DAG, as it is about to decide which jobs run."""

    def __init__(self, workflow: Any, deleting: bool) -> None:
        self._workflow, self._dag, self.deleting = workflow, workflow.dag, deleting
        self._forced_files, self._settled = set(self._dag.forcefiles), set[Job]()
        self.cleanup = ExitStack()  # closed when the run ends, however it ends
        self.scheduling = workflow.executor_plugin is not None  # a real run, a dry run or --touch
        self.real = self.scheduling and not (workflow.dryrun or workflow.touch)

    @property
    def jobs(self) -> list[Job]:
        return list(self._dag.jobs)

    @property
    def running(self) -> list[Job]:
        return list(self._dag.needrun_jobs())

    @property
    def target_files(self) -> set[str]:
        return self._dag.targetfiles

    def respell(self, spelling: Callable[[str], str]) -> None:
        """The files named on the command line."""
        self._dag.targetfiles = set(map(spelling, self._dag.targetfiles))
        self._forced_files = set(map(spelling, self._forced_files))

    def is_target(self, job: Job, by_name: bool) -> bool:
        """``--forcerun`` and ``--until`` make a rule a target too, but not by name."""
        return job.rule in self._dag.targetrules and (
            not by_name or job.rule.name in self._workflow.dag_settings.targets
        )

    def producers(self, job: Job) -> dict[str, Job]:
        return {file: above for above, files in self._dag.dependencies[job].items() for file in files}

    def forced_files(self) -> set[str]:
        """Forcing one of our targets, such as dyn04, forces the files that it stands for."""
        jobs = [job for job in self.jobs if job.rule in self._dag.forcerules]
        aliases = [job for job in jobs if job.rule.norun and Path(job.rule.snakefile).is_relative_to(WORKFLOW)]
        return self._forced_files.union(*(job.output for job in jobs), *(job.input for job in aliases))

    def incomplete_files(self) -> set[str]:
        return self._dag.forcefiles - self._forced_files

    def narrow(self, job: Job, outputs: Collection[str], unread: Collection[str]) -> None:
        """Snakemake then deletes, waits for and passes on only these outputs."""
        job.output, job.input = _only(job.output, outputs), _only(job.input, set(job.input) - set(unread))
        job._params = job._resources = None
        edges = [(job, below, set(outputs)) for below in self._dag.depending[job]]
        for above, below, files in edges + [(above, job, set(job.input)) for above in self._dag.dependencies[job]]:
            passed = {file for file in self._dag.dependencies[below][above] if file in files}
            self._dag.dependencies[below][above], self._dag.depending[above][below] = passed, set(passed)
            if not passed:
                del self._dag.dependencies[below][above], self._dag.depending[above][below]

    def settle(self, job: Job) -> None:
        """It does not run, whatever file times and ``.snakemake/`` say."""
        self._settled.add(job)

    def require(self, job: Job, causes: Iterable[str]) -> None:
        """It runs, even if nothing below it does."""
        self._dag.reason(job).updated_input.update(causes)
        if not self._dag.depending[job]:
            self._dag.targetjobs.add(job)

    def forget_files(self) -> None:
        """What Snakemake has noted of the files, once some have been taken away."""
        self._workflow.iocache.clear()

    def watch(self, decide: Callable[["Graph"], None]) -> None:
        dag, update = self._dag, self._dag.update_needrun

        async def update_needrun(**options: Any) -> None:
            decide(self)
            dag.cleanup()
            finished, bfs = dag.finished, dag.bfs  # which another icldyn module may have replaced already

            # Snakemake passes over all that lies below a job that runs, and would not get there through a settled one.
            def bfs_to_settled(edges: Any, *jobs: Job, stop: Callable[[Job], bool] = lambda job: False) -> Any:
                return bfs(
                    edges, *jobs, stop=lambda job: stop(job) or (edges is dag.depending and job in self._settled)
                )

            dag.finished, dag.bfs = lambda job: job in self._settled or finished(job), bfs_to_settled
            await update(**options)
            dag.finished, dag.bfs = finished, bfs

        def unless_settled(changed: Callable[..., Any]) -> Callable[..., Any]:
            return lambda job, **options: () if job in self._settled else changed(job, **options)

        dag.update_needrun, persistence = update_needrun, self._workflow.persistence
        for name in ("code_changed", "input_changed", "params_changed"):  # for --summary
            setattr(persistence, name, unless_settled(getattr(persistence, name)))


def intervene(
    workflow: Any, *, before: Callable[[Graph], None], decide: Callable[[Graph], None], after: Callable[[Graph], None]
) -> None:
    """Call these before the DAG is built, whenever Snakemake decides what runs, and once the DAG stands."""
    build, execute, delete = workflow._build_dag, workflow.execute, workflow.delete_output
    graphs, deleting = list[Graph](), False

    def delete_output(only_temp: bool = False, dryrun: bool = False) -> None:
        nonlocal deleting
        deleting = not (only_temp or dryrun)
        delete(only_temp=only_temp, dryrun=dryrun)

    def build_dag() -> None:
        graphs.append(graph := Graph(workflow, deleting))
        before(graph)
        graph.watch(decide)
        build()
        workflow.dag.cleanup()  # of what --until has cut off
        after(graph)

    def execute_and_clean_up(*arguments: Any, **options: Any) -> Any:
        try:
            return execute(*arguments, **options)
        finally:
            while graphs:
                graphs.pop().cleanup.close()

    workflow._build_dag, workflow.execute, workflow.delete_output = build_dag, execute_and_clean_up, delete_output
    JobScheduler._schedule_reevalutation = wake_once


def wake_once(scheduler: Any, delay: float) -> None:
    """Wake the scheduler after a delay, unless that is arranged already.

    Snakemake sets a timer each time that it wakes, so each finished job adds a chain of timers that never ends. Every
    one of them looks at all the waiting jobs' files, which after a hundred jobs takes much of a core.
    """

    def wake() -> None:
        scheduler.will_wake = False
        scheduler._open_jobs.release()

    if not getattr(scheduler, "will_wake", False):
        scheduler.will_wake = True
        threading.Timer(delay, wake).start()


def _only(files: Any, kept: Collection[str]) -> Any:
    """A rule's named list of files, without the others."""
    narrowed = type(files)()
    for name, entry in files._allitems():
        start, single = len(narrowed), isinstance(entry, str)
        narrowed.extend(file for file in ([entry] if single else entry) if file in kept)
        if name:
            narrowed._set_name(name, start, None if single and len(narrowed) > start else len(narrowed))
    return narrowed
