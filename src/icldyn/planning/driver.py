"""Holding Snakemake to the plan: keys decide which jobs run, and each runs only for the files that are asked of it."""

import json
import shlex
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from icldyn.cluster.checks import check_cluster_once
from icldyn.cluster.leftovers import cancel_leftovers, remember_run
from icldyn.cluster.resources import Request
from icldyn.cluster.site import load_site
from icldyn.config.schema import Config
from icldyn.errors import InputError
from icldyn.planning import snakemake_internals as internals
from icldyn.planning.demand import Demand
from icldyn.planning.estimates import Estimator
from icldyn.planning.job import Orders
from icldyn.planning.launch import (
    check_local_device,
    check_local_models,
    launch,
    plain_errors,
    refuse_overwrites,
    say,
    show_log,
)
from icldyn.planning.outlook import Outlook
from icldyn.planning.plan import JobName
from icldyn.planning.published import published_folder
from icldyn.planning.snakemake_internals import Graph, Job
from icldyn.planning.status import Status
from icldyn.planning.study import Study
from icldyn.planning.summary import closing_lines
from icldyn.store import clearing, lock
from icldyn.store.atomic import write_text
from icldyn.store.records import JOBS
from icldyn.store.task import Task

# A cluster job loads the Snakefile again, and reads here what the run that submitted it decided.
ORDERS = f"{JOBS}/orders.json"


class Driver:
    def __init__(self, workflow: Any, config: Config) -> None:
        self._workflow, self._asked = workflow, internals.invocation(workflow)
        self.outdir = Path(config.outdir).expanduser()
        self.cluster, self.slurm = self._asked.cluster, self._asked.slurm
        if self.slurm:
            internals.count_cancelled_jobs_as_failed()
        if workflow.is_main_process:
            say(f"icldyn: preset {config.preset}, results in {self.outdir}")
            self._download(config)
        self.study = Study(config, online=self._asked.executing)
        self.plan = self.study.plan
        if workflow.is_main_process:
            say(*self.study.notices, prefix="icldyn: ")
        self.demand = Demand(self.plan, self.outdir)
        self._status: Status | None = None
        self._chosen: dict[JobName, list[Task]] = {}  # what each job of the DAG is narrowed to
        self._requests: dict[JobName, Request] = {}
        self._disregarded: list[str] = []
        decide = self._decide if workflow.is_main_process else self._follow_orders
        steps: dict[str, Callable[[Graph], None]] = {
            "before": lambda graph: graph.respell(self.demand.spelling),
            "decide": decide,
            "after": self._start,
        }
        internals.intervene(workflow, **{name: plain_errors()(step) for name, step in steps.items()})

    def _download(self, config: Config) -> None:
        if config.published == "download" and self._asked.executing:
            from icldyn.store.downloads import download

            show_log("icldyn.store.downloads")
            with lock.locked(self.outdir):
                download(
                    published_folder(config), config.published_options.tree_url, config.published_options.files_url
                )
        elif config.published == "download":
            say("icldyn: a real run first downloads the authors' files; only those already here are planned")

    def orders(self, job: JobName) -> Orders:
        return Orders(self.outdir, self._chosen.get(job, []), self._disregarded, lock.this_process())

    def resources(self, job: JobName, rule: str, attempt: int) -> dict[str, Any]:
        """Snakemake asks as it is about to submit, which is the first time that the jobs' common name is known."""
        if not self.cluster or not self._status or not (tasks := self._chosen.get(job)):
            return {}
        if job not in self._requests:
            self._requests[job] = Request(
                self._status.may_compute(tasks) or tasks, self._estimator(), self.outdir, self.slurm
            )
        if self.slurm and (name := internals.slurm_job_name(self._workflow)):
            remember_run(name, self.outdir)
        # Snakemake counts every failure against the retries. Count only those since the job last got further.
        internals.allow_attempts(self._workflow, rule, self._requests[job].last_attempt_after_progress(attempt) - 1)
        return self._requests[job].resources(attempt)

    def _estimator(self) -> Estimator:
        """Anew each time, since the run's own check may have measured the GPU. A local run reads no site.yaml."""
        return Estimator(self.study.checkpoints, load_site(overridden=self.cluster), remote=self.cluster)

    def _check_device(self, device: str, may_queue: bool) -> None:
        if self.slurm and device != "cpu" and may_queue:
            check_cluster_once(load_site(), device, self.study.config.hardware.compile, self.outdir, say)
        elif not self.cluster:
            check_local_device(device, may_queue)

    def _our_jobs(self, jobs: list[Job]) -> dict[Job, JobName]:
        owners = {job: getattr(job.rule.params.get("orders"), "__self__", None) for job in jobs}
        return {job: owner.job(job.wildcards) for job, owner in owners.items() if owner and owner.driver is self}

    def _narrow(self, graph: Graph, job: Job, name: JobName, tasks: list[Task]) -> None:
        self._chosen[name], demand, read = tasks, self.demand, {path for task in tasks for path in task.inputs}
        declared = demand.tasks(job.input)
        assert read <= declared, f"the rule {job.rule.name} does not declare {min(read - declared)}"
        graph.narrow(job, demand.files(task.path for task in tasks), demand.files(declared - read))

    def _decide(self, graph: Graph) -> None:
        """Snakemake calls for this again after each checkpoint of the user's."""
        ours = self._our_jobs(graph.jobs)
        needed = self.demand.needed(graph, ours)
        paths = {task.path for task in needed}
        if not self._status:
            if needed and graph.real:
                self._take_over(graph)
            forced, unfinished = map(self.demand.tasks, (graph.forced_files(), graph.incomplete_files()))
            self._status, self._needed = Status(self.plan, self.outdir, forced & paths, unfinished), needed
            self._outlook = Outlook(self._status, self._estimator())
        elif late := self._status.pending([task for task in needed if task not in self._needed]):
            raise InputError(
                f"{late[0].path} is asked for only after a checkpoint; make it an input of that checkpoint"
            )
        for job, name in ((job, name) for job, name in ours.items() if name not in self._chosen):
            tasks = [task for task in self.plan.jobs.get(name, ()) if task.path in paths]
            pending = self._status.pending(tasks)
            self._narrow(graph, job, name, pending if pending and graph.scheduling else tasks)
            if pending:
                graph.require(job, (f"({self._outlook.cause(task.path)})" for task in pending))
            else:
                graph.settle(job)

    def _take_over(self, graph: Graph) -> None:
        """Before the folder is looked at, nothing else may be writing in it."""
        graph.cleanup.enter_context(lock.locked(self.outdir))
        if (self.slurm or not self.cluster) and (left := cancel_leftovers(self.outdir, wait=True)):
            say(f"icldyn: cancelled the jobs that a killed run left in the queue: {', '.join(left)}")
        if ended := lock.end_leftover_jobs(self.outdir):
            say(f"icldyn: stopped the jobs that a killed run left running: process {', '.join(map(str, ended))}")

    def _follow_orders(self, graph: Graph) -> None:
        for job, name in self._our_jobs(graph.jobs).items():
            orders = json.loads((self.outdir / ORDERS).read_bytes())
            keys, self._disregarded = orders["jobs"].get("/".join(name)), orders["disregarded"]
            if keys is None:
                graph.settle(job)
            elif all(path in self.plan.tasks and self.plan.tasks[path].key == key for path, key in keys.items()):
                self._narrow(graph, job, name, [self.plan.tasks[path] for path in keys])
            else:
                raise InputError("the configuration or the code changed after the run began; run the workflow again")

    def _start(self, graph: Graph) -> None:
        if not (status := self._status) or not (ours := self._our_jobs(graph.jobs)):
            return
        if graph.deleting:
            tasks = [task for name in ours.values() for task in self._chosen[name]]
            with lock.locked(self.outdir):
                refuse_overwrites(status, tasks, self.study.manifest)
                say(*clearing.secure_outputs(status.folder, tasks), prefix="icldyn: ")
        if not graph.scheduling:
            return
        running = self._our_jobs(graph.running)
        self._refuse_what_keys_cannot_follow(graph, ours, touching=bool(self._workflow.touch and running))
        # --until and --omit-from leave out some of what is needed.
        chosen = {task.path for name in running.values() for task in self._chosen[name]}
        needed = [task for task in self._needed if task.path in chosen or status.of(task.path).current]
        refuse_overwrites(status, status.pending(needed), self.study.manifest)
        if not graph.real:
            check_local_models(status.to_compute(needed), self.study.checkpoints.memo)
        say(*status.other_versions(needed), prefix="icldyn: ")
        say(*self._outlook.lines(status.pending(needed)))
        submitted = {job.rule.name for job, name in running.items() if status.may_compute(self._chosen[name])}
        self._workflow.localrules(*{job.rule.name for job in running} - submitted)  # linking needs no GPU or queue
        if graph.real:
            self._disregarded += launch(status, needed, self.study.manifest, check_device=self._check_device)
            graph.forget_files()
            jobs = {"/".join(name): {task.path: task.key for task in self._chosen[name]} for name in running.values()}
            write_text(self.outdir / ORDERS, json.dumps({"jobs": jobs, "disregarded": self._disregarded}))
            logs = {job.log[0]: self._chosen[name] for job, name in running.items()}
            graph.cleanup.callback(plain_errors()(self._finish), needed, logs, time.time())

    def _refuse_what_keys_cannot_follow(self, graph: Graph, ours: dict[Job, JobName], touching: bool) -> None:
        if touching:
            raise InputError(
                "--touch cannot make results current, since keys decide and not file times. To accept extractions "
                f"and trainings across a change of code, run: icldyn keep {shlex.quote(str(self.outdir))}"
            )
        others = set(graph.running) - ours.keys()
        if remade := [file for job in ours for file, producer in graph.producers(job).items() if producer in others]:
            raise InputError(f"{remade[0]} is read as the plan is made, so make it first, with a run of its own")

    def _finish(self, needed: list[Task], logs: dict[str, list[Task]], since: float) -> None:
        if self.slurm:  # on Ctrl-C the plugin can miss the jobs that it was polling just then
            cancel_leftovers(self.outdir, wait=False)
        say(*clearing.withdraw_stale(self.outdir), prefix="icldyn: ")  # what came out otherwise outdates those below
        say(*closing_lines(self.study, needed, logs, since))
