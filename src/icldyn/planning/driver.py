"""Holding Snakemake to the plan: keys decide which jobs run, and each runs only for the files that are asked of it."""

import json
import os
import shlex
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from icldyn.cluster.leftovers import cancel_leftovers, remember_run
from icldyn.cluster.resources import Request
from icldyn.cluster.site import load_site
from icldyn.config.schema import Config
from icldyn.errors import InputError
from icldyn.planning import snakemake_internals as internals
from icldyn.planning.job import Orders
from icldyn.planning.launch import launch, plain_errors, refuse_overwrites, say, show_log
from icldyn.planning.outlook import Outlook
from icldyn.planning.plan import JobName
from icldyn.planning.published import published_folder
from icldyn.planning.snakemake_internals import Graph, Job
from icldyn.planning.status import Status
from icldyn.planning.study import Study
from icldyn.planning.summary import closing_lines
from icldyn.store import clearing, lock
from icldyn.store.atomic import write_text
from icldyn.store.records import JOBS, record_path
from icldyn.store.task import Task

# A cluster job loads the Snakefile again, and reads here what the run that submitted it decided.
ORDERS = f"{JOBS}/orders.json"


class Driver:
    def __init__(self, workflow: Any, config: Config) -> None:
        self._workflow, self._asked = workflow, internals.invocation(workflow)
        self.outdir = Path(config.outdir).expanduser()
        self.site = load_site() if self._asked.cluster else None
        if workflow.is_main_process:
            say(f"icldyn: preset {config.preset}, results in {self.outdir}")
            self._download(config)
        self.study = Study(config, online=self._asked.executing)
        self.plan = self.study.plan
        if workflow.is_main_process:
            say(*self.study.notices, prefix="icldyn: ")
        self._makers = {file: task for task in self.plan.tasks.values() for file in self.files([task.path])}
        self._status: Status | None = None
        self._chosen: dict[JobName, list[Task]] = {}  # what each job of the DAG is narrowed to
        self._requests: dict[JobName, Request] = {}
        self._disregarded: list[str] = []
        decide = self._decide if workflow.is_main_process else self._follow_orders
        steps = {"before": self._check_targets, "decide": decide, "after": self._start}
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

    def files(self, paths: Iterable[str]) -> list[str]:
        """These tasks' outputs, as Snakemake names them."""
        return [str(self.outdir / name) for path in paths for name in self.plan.tasks[path].outputs]

    def orders(self, job: JobName) -> Orders:
        return Orders(self.outdir, self._chosen.get(job, []), self._disregarded, lock.this_process())

    def resources(self, job: JobName, rule: str, attempt: int) -> dict[str, Any]:
        """Snakemake asks as it is about to submit, which is the first time that the jobs' common name is known."""
        if not self.site or not self._status or not (tasks := self._status.to_compute(self._chosen.get(job, []))):
            return {}
        if job not in self._requests:
            self._requests[job] = Request(tasks, self.study.config, self.site, self.outdir)
        if name := internals.slurm_job_name(self._workflow):
            remember_run(name, self.outdir)
        # Snakemake counts every failure against the retries. Count only those since the job last got further.
        internals.allow_attempts(self._workflow, rule, self._requests[job].last_attempt_after_progress(attempt) - 1)
        return self._requests[job].resources(attempt)

    def _our_jobs(self, jobs: list[Job]) -> dict[Job, JobName]:
        owners = {job: getattr(job.rule.params.get("orders"), "__self__", None) for job in jobs}
        return {job: owner.job(job.wildcards) for job, owner in owners.items() if owner and owner.driver is self}

    def _planned_spelling(self, file: str, made_by_us: bool = False) -> str:
        """To Snakemake, a result that the plan lacks, or one spelled another way, is a file that needs no job."""
        name = os.path.relpath(Path(file).resolve(), self.outdir.resolve())
        if str(self.outdir / name) in self._makers:
            return str(self.outdir / name)
        first = Path(name).with_suffix(".csv") if name.startswith("figures/") else name
        if made_by_us or (not name.startswith("..") and (self.outdir / record_path(str(first))).exists()):
            raise InputError(
                f"{file} is asked for, but this configuration does not make it"
                + "; the file is stale" * Path(file).exists()
            )
        return file

    def _check_targets(self, graph: Graph) -> None:
        if self._workflow.is_main_process:
            graph.respell(self._planned_spelling)

    def _requested(self, graph: Graph, ours: dict[Job, JobName]) -> list[Task]:
        files = list(graph.target_files)
        for job in (job for job in graph.jobs if job not in ours):
            producers = graph.producers(job)
            for file in (file for file in job.input if file not in self._makers and not file.is_storage):
                by_users_rule = file in producers and producers[file] not in ours
                if not by_users_rule and (spelling := self._planned_spelling(file, file in producers)) != file:
                    raise InputError(f"the rule {job.rule.name} must spell {file} as {spelling}, as outdir has it")
            files += job.input
        for file in set(graph.target_files).intersection(f for job in ours for f in job.output) - self._makers.keys():
            self._planned_spelling(file, made_by_us=True)
        paths = [self._makers[file].path for file in files if file in self._makers]
        needed = {task.path for task in self.plan.needed(paths)}
        for job, name in ours.items():
            whole = [task.path for task in self.plan.jobs.get(name, ())]
            if graph.is_target(job, by_name=not needed.isdisjoint(whole)):
                paths += whole
        return self.plan.needed(paths)

    def _narrow(self, graph: Graph, job: Job, name: JobName, tasks: list[Task]) -> None:
        self._chosen[name], read = tasks, set(self.files({path for task in tasks for path in task.inputs}))
        declared = {self._makers[file].path for file in job.input if file in self._makers}
        assert all(declared.issuperset(task.inputs) for task in tasks), f"{job.rule.name} hides one of its inputs"
        graph.narrow(job, self.files(task.path for task in tasks), (set(job.input) & self._makers.keys()) - read)

    def _decide(self, graph: Graph) -> None:
        ours = self._our_jobs(graph.jobs)
        needed = self._requested(graph, ours)
        paths, again = {task.path for task in needed}, self._status is not None
        if not self._status:
            if needed and self._asked.executing:
                self._take_over(graph)
            forced, unfinished = (
                paths & {self._makers[file].path for file in files if file in self._makers}
                for files in (graph.forced_files(), graph.incomplete_files())
            )
            self._status = Status(self.plan, self.outdir, forced, unfinished)
            self._outlook = Outlook(self._status, self.study.config)
        chosen = {task.path for tasks in self._chosen.values() for task in tasks}
        if again and (late := [task.path for task in self._status.pending(needed) if task.path not in chosen]):
            raise InputError(f"{late[0]} is asked for only after a checkpoint; make it a target, or an earlier input")
        for job, name in ((job, name) for job, name in ours.items() if name not in self._chosen):
            tasks = [task for task in self.plan.jobs.get(name, ()) if task.path in paths]
            pending = self._status.pending(tasks)
            self._narrow(graph, job, name, pending if pending and graph.scheduling else tasks)
            if pending:
                graph.require(job, (f"({self._outlook.cause(task.path)})" for task in pending))
            else:
                graph.settle(job)
        if not again:
            self._needed = needed

    def _take_over(self, graph: Graph) -> None:
        """Before the folder is looked at, nothing else may be writing in it."""
        graph.cleanup.enter_context(lock.locked(self.outdir))
        if self.site and (left := cancel_leftovers(self.outdir, wait=True)):
            say(f"icldyn: cancelled the jobs that a killed run left in the queue: {', '.join(left)}")
        if ended := lock.end_leftover_jobs(self.outdir):
            say(f"icldyn: stopped the jobs that a killed run left running: process {', '.join(map(str, ended))}")

    def _follow_orders(self, graph: Graph) -> None:
        for job, name in self._our_jobs(graph.jobs).items():
            orders = json.loads((self.outdir / ORDERS).read_bytes())
            keys, self._disregarded = orders["jobs"]["/".join(name)], orders["disregarded"]
            if any(path not in self.plan.tasks or self.plan.tasks[path].key != key for path, key in keys.items()):
                raise InputError("the configuration or the code changed after the run began; run the workflow again")
            self._narrow(graph, job, name, [self.plan.tasks[path] for path in keys])

    def _start(self, graph: Graph) -> None:
        if not (status := self._status) or not (ours := self._our_jobs(graph.jobs)):
            return
        running = self._our_jobs(graph.running)
        skipped = {task.path for task in status.pending(self._needed)}  # by --until or --omit-from
        skipped -= {task.path for name in running.values() for task in self._chosen[name]}
        needed = [task for task in self._needed if task.path not in skipped]
        if self._asked.deleting:
            tasks = [task for name in ours.values() for task in self._chosen[name]]
            with lock.locked(self.outdir):
                refuse_overwrites(status, tasks, self.study.manifest)
                say(*clearing.secure_outputs(status.folder, tasks), prefix="icldyn: ")
        if not graph.scheduling:
            return
        if self._workflow.touch and running:
            raise InputError(
                "--touch cannot make results current, since keys decide and not file times. To accept extractions "
                f"and trainings across a change of code, run: icldyn keep {shlex.quote(str(self.outdir))}"
            )
        others = set(graph.running) - ours.keys()
        for file in (file for job in ours for file, producer in graph.producers(job).items() if producer in others):
            raise InputError(f"{file} is read as the plan is made, so make it first, with a run of its own")
        say(*self._outlook.lines(status.pending(needed), self.site))
        submitted = {job.rule.name for job, name in running.items() if self._computes(name)}
        self._workflow.localrules(*{job.rule.name for job in running} - submitted)  # linking needs no GPU or queue
        if self._asked.executing and not self._workflow.dryrun:
            self._disregarded += launch(status, needed, self.study.manifest, local=not self.site)
            jobs = {"/".join(name): {task.path: task.key for task in self._chosen[name]} for name in running.values()}
            write_text(self.outdir / ORDERS, json.dumps({"jobs": jobs, "disregarded": self._disregarded}))
            logs = {job.log[0]: self._chosen[name] for job, name in running.items()}
            graph.cleanup.callback(plain_errors()(self._finish), needed, logs, time.time())

    def _computes(self, job: JobName) -> bool:
        assert self._status
        return any(
            not (standing := self._status.of(task.path)).stored or not standing.certain for task in self._chosen[job]
        )

    def _finish(self, needed: list[Task], logs: dict[str, list[Task]], since: float) -> None:
        if self.site:  # on Ctrl-C the plugin can miss the jobs that it was polling just then
            cancel_leftovers(self.outdir, wait=False)
        say(*clearing.withdraw_stale(self.outdir), prefix="icldyn: ")  # what came out otherwise outdates those below
        say(*closing_lines(self.study, needed, logs, since))
