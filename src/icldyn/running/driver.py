"""One run of Snakemake on a study: which jobs are stale, what their orders are, and how the run ends.

Snakemake decides what runs, from the inputs that ``rules`` gives it. A stale job waits for the rule ``start``, which
is due in every run, so it runs too. A current job takes the same file as it stands, and so nothing moves it.
"""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, cached_property
from pathlib import Path
from shlex import quote
from typing import Any

from icldyn.cluster.leftovers import cancel_leftovers, name_run
from icldyn.config.schema import Config
from icldyn.errors import InputError
from icldyn.planning.plan import Job
from icldyn.running import preparation, workarounds
from icldyn.running.estimates import Estimator
from icldyn.running.invocation import invocation
from icldyn.running.job import run_tasks
from icldyn.running.messages import say, show_log
from icldyn.running.outlook import Outlook
from icldyn.running.process import write_orders
from icldyn.running.spelling import Spelling
from icldyn.running.status import Status
from icldyn.running.summary import closing_lines, failures
from icldyn.stages.shared import clearing
from icldyn.stages.shared.stage import plan_study
from icldyn.store import lock
from icldyn.store.hashes import hash_value
from icldyn.store.memo import SCRATCH
from icldyn.store.records import JOBS, ResultsFolder, sealed
from icldyn.store.task import Task


class Driver:
    def __init__(self, workflow: Any, config: Config) -> None:
        self.workflow, self.asked, self.outdir = workflow, invocation(workflow), Path(config.outdir).expanduser()
        self.is_main, self._since, self._cleanup = workflow.is_main_process, time.time(), ExitStack()
        if self.asked.slurm:
            workarounds.count_cancelled_jobs_as_failed()
        if self.is_main:
            say(f"icldyn: preset {config.preset}, results in {self.outdir}")
            self._download(config)
        self.study = plan_study(config, online=self.asked.executing)
        say(*self.study.notices * self.is_main, prefix="icldyn: ")
        self.plan, self.spelling = self.study.plan, Spelling(self.study.plan, self.outdir)
        self.markers = SCRATCH / hash_value(str(self.outdir))[:8]
        self.is_stale, self.admit = cache(self._is_stale), cache(self._admit)
        self.written = cache(os.path.getmtime)

    def _download(self, config: Config) -> None:
        if config.published == "download" and self.asked.executing:
            from icldyn.planning.published import published_folder
            from icldyn.store.downloads import download

            show_log(download.__module__)
            with lock.locked(self.outdir):
                options = config.published_options
                download(published_folder(config), options.tree_url, options.files_url)
        elif config.published == "download":
            say("icldyn: a real run first downloads the authors' files; only those already here are planned")

    @property
    def real(self) -> bool:
        """Whether jobs will run. With Snakemake's Python interface, that is known only as the DAG is built."""
        return (
            self.asked.executing
            and bool(self.workflow.executor_plugin)
            and not (self.workflow.dryrun or self.workflow.touch)
        )

    def marker(self, name: str) -> Path:
        """The output of a rule that prepares the run."""
        return self.markers / name

    @cached_property
    def status(self) -> Status:
        """First asked for when Snakemake meets a job of ours. From then on nothing else may write in the folder."""
        if self.real or self.asked.deleting:
            self._cleanup.enter_context(lock.locked(self.outdir))
            if self.asked.executor in ("slurm", "local") and (left := cancel_leftovers(self.outdir, wait=True)):
                say(f"icldyn: cancelled the jobs that a killed run left in the queue: {', '.join(left)}")
            if ended := lock.end_leftover_jobs(self.outdir):
                say(f"icldyn: stopped the jobs that a killed run left running: process {', '.join(map(str, ended))}")
            if self.asked.slurm and self.real:
                settings = self.workflow.executor_settings
                settings.jobname_prefix = name_run(self.outdir, settings.jobname_prefix)
        models = {task.options["name"] for task in preparation.one_of_each_model(self.plan.tasks.values())}
        self.marker("fetched").mkdir(parents=True, exist_ok=True)
        for name in ("checked", "started", *(f"fetched/{model}" for model in models)):
            self.marker(name).touch()
            os.utime(self.marker(name), (1, 1))
        self.marker("asked").write_text(str(time.time_ns()))  # newer than those, and never with the same checksum
        workarounds.lift_the_idle_rate_limit(self.workflow.scheduling_settings)
        status = Status(self.plan, self.outdir, self._forced())
        if self.workflow.executor_plugin:
            status.refuse_overwrites([])  # even a run with nothing to do writes its manifest
        if self.real:
            status.shelve_model_work()
        return status

    def _forced(self) -> set[str]:
        """Forcing one of our targets, such as dyn04, forces the files that it stands for."""
        dag = self.workflow.dag
        params = [rule.params for rule in dag.forcerules]
        owners = [each.get("target") or getattr(each.get("job"), "__self__", None) for each in params]
        paths = {
            path for each in filter(None, owners) if getattr(each, "driver", None) is self for path in each.forced()
        }
        return paths | set(filter(None, map(self.spelling.task_of, dag.forcefiles)))

    def _is_stale(self, job: Job) -> bool:
        """Below a job that runs, all must: Snakemake would overlook a user's rule that lay below one which did not."""
        return any(map(self.is_stale, self.plan.above(job))) or bool(self.status.pending(self.plan.jobs[job]))

    def orders_file(self, rule: str, *values: str) -> Path:
        return self.outdir / JOBS / "orders" / f"{'/'.join([rule, *values])}.json"

    def _admit(self, job: Job) -> None:
        """Make ready for a job in the DAG. Snakemake deletes its outputs before it runs, whatever the reason."""
        status, tasks = self.status, self.plan.jobs[job]
        if self.workflow.touch and self.is_stale(job):
            raise InputError(
                "--touch cannot make results current, since keys decide and not file times. To accept extractions "
                f"and trainings across a change of code, run: icldyn keep {quote(str(self.outdir))}"
            )
        if self.is_stale(job) and (self.asked.deleting or self.workflow.executor_plugin):
            status.refuse_overwrites(tasks)
        if self.asked.deleting or (self.real and self.workflow.scheduler):  # a user's checkpoint adds jobs after start
            say(*clearing.secure_outputs(status.folder, tasks), prefix="icldyn: ")
        if self.real:
            file = self.orders_file(job.rule, *dict(job.wildcards).values())
            write_orders(file, run_tasks, self.outdir, tasks, disregarded=status.forced_seals(tasks))
        elif self.workflow.executor_plugin:
            preparation.check_local_models(status.to_compute(tasks), self.study.memo)

    def job_of(self, snakemakes: Any) -> Job | None:
        path = self.spelling.task_of(snakemakes.output[0]) if snakemakes.output else None
        return self.plan.job_of[path] if path else None

    def needed(self) -> list[Task]:
        """The tasks of the DAG, once it stands."""
        return self.plan.needed(self.plan.jobs[job][0].path for job in map(self.job_of, self.workflow.dag.jobs) if job)

    def estimator(self) -> Estimator:
        """Anew each time, since the run's own check may have measured the GPU."""
        return Estimator(self.study.checkpoints, remote=self.asked.cluster)

    def outlook(self, needed: list[Task]) -> list[str]:
        notices = [f"icldyn: {notice}" for notice in self.status.other_versions(needed)]
        pending = self.status.pending(needed)
        return notices + (list(Outlook(self.status, self.estimator()).lines(pending)) if pending else [])

    def prepare(self, file: Path, function: Callable[..., None], model: str = "") -> None:
        """Write the orders of a rule that prepares the run, as it is about to start. They depend on the whole DAG."""
        needed, arguments = self.needed(), dict[str, Any]()
        tasks = self.status.running_models(needed)
        if function is preparation.check_device:
            arguments = {"executor": self.asked.executor, "compiling": self.study.config.hardware.compile}
            arguments["job_prefix"] = getattr(self.workflow.executor_settings, "jobname_prefix", "")
        elif function is preparation.fetch_weights:
            asked = [task for task in preparation.one_of_each_model(tasks) if task.options["name"] == model]
            tasks = asked and asked + preparation.one_of_each_model(self.plan.tasks.values())
        else:
            tasks = [task for task in needed if self.is_stale(self.plan.job_of[task.path])]
            arguments = {"manifest": self.study.manifest(needed), "outlook": self.outlook(needed)}
        write_orders(file, function, self.outdir, tasks, **arguments)

    def finish(self) -> None:
        """At the end of the process. Snakemake's own hooks do not run under ``module``."""
        with self._cleanup:
            if "status" not in vars(self) or not self.workflow.scheduler:  # it built no DAG, or only looked at it
                return
            if self.real:
                self._close(self.needed())
            else:
                say(*self.outlook(self.needed()))

    def _close(self, needed: list[Task]) -> None:
        if self.asked.slurm:  # on Ctrl-C the plugin can miss the jobs that it was polling just then
            cancel_leftovers(self.outdir, wait=False)
        dag, folder, manifest = self.workflow.dag, self.status.folder, self.study.manifest(needed)
        if any(self.is_stale(self.plan.job_of[task.path]) for task in needed):
            if any(str(self.marker("started")) in job.output for job in dag.finished_jobs):
                say(*clearing.withdraw_stale(self.outdir), prefix="icldyn: ")  # below what came out otherwise
            folder = ResultsFolder(self.outdir)
        elif folder.manifest == sealed("manifest", manifest):
            say(*self.outlook(needed))
        else:  # what the targets need is current, but other files may not be
            preparation.start(self.outdir, [], manifest, self.outlook(needed))
        if unfinished := list(dag.needrun_jobs()):
            logs = [Path(log) for job in unfinished for log in job.log if Path(log).is_relative_to(self.outdir / JOBS)]
            say(*failures(logs, self._since))
        else:
            say(*closing_lines(self.study, needed, folder))
