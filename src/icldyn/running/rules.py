"""What the files in ``rules/`` ask of the plan."""

import atexit
import gc
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from snakemake.io import ancient
from snakemake.ioflags import before_update

from icldyn.analysis.catalogue import catalogue
from icldyn.cluster.resources import Request
from icldyn.cluster.site import load_site
from icldyn.config.fields import SNAKEMAKE_MARKS
from icldyn.config.load import load_config
from icldyn.config.slips import check_yaml
from icldyn.errors import InputError
from icldyn.locations import WORKFLOW
from icldyn.planning.plan import Job
from icldyn.planning.study import TARGETS
from icldyn.running import preparation
from icldyn.running.driver import Driver
from icldyn.running.messages import plain_errors
from icldyn.running.submission import TURN, Submission
from icldyn.store.hashes import canonical
from icldyn.store.records import ResultsFolder

NAME = re.compile(r"\{(\w+)\}")
UNPLANNED = "(this configuration does not make it)"  # an input that is missing, so Snakemake looks to other rules
SMALL_BILLIONS = 1

Wildcards = Any  # Snakemake's
Files = Callable[[Wildcards], list[str]]

_runs: dict[tuple[int, str], tuple[Driver, Submission]] = {}  # each `use rule ... from` loads the Snakefile again


@atexit.register
@plain_errors()
def _finish(unless_of: Any = None) -> None:
    for key in [key for key in _runs if key[0] != id(unless_of)]:
        _runs.pop(key)[0].finish()


@dataclass(frozen=True)
class Command:
    """Snakemake does not compare a parameter of this type, so another Python reruns nothing."""

    workflow: Any
    orders: Path

    def __str__(self) -> str:
        in_conda = "conda" in {method.name.lower() for method in self.workflow.deployment_settings.deployment_method}
        python = "python" if in_conda else sys.executable
        return shlex.join([python, str(WORKFLOW / "workflow/scripts/job.py"), str(self.orders)])


class PlannedStudy:
    """Validates ``overrides`` over the defaults and the preset, and plans every task."""

    @plain_errors()
    def __init__(self, workflow: Any, overrides: Mapping[str, Any]) -> None:
        gc.set_threshold(200_000)  # a plan and a DAG are many small objects, none of them garbage
        _finish(unless_of=workflow)  # with Snakemake's Python interface, one process may make several runs
        for file in map(Path, workflow.configfiles if workflow.is_main_process else ()):
            if file.suffix != ".json" and file.is_file():
                check_yaml(file)  # Snakemake keeps the last of two equal keys, and says nothing
        config = load_config(overrides)
        if (
            workflow.modifier.path_modifier.replace_prefix(outdir := str(Path(config.outdir).expanduser()), "output")
            != outdir
        ):
            raise InputError("a module's prefix cannot move the results; set outdir in its config instead")
        if (key := (id(workflow), canonical(config.model_dump(mode="json")))) not in _runs:
            _runs[key] = (driver := Driver(workflow, config), Submission(driver))
        self.driver, self.submission = _runs[key]
        self.outdir, self.marker, self.doubtful = self.driver.outdir, self.driver.marker, self.driver.spelling.doubtful
        if self.driver.asked.cluster:
            workflow.register_resource(TURN, 1)

    def targets(self) -> list["Target"]:
        """Those of the study, the first being everything. Then each group of jobs, and results spelled another way."""
        driver, groups = self.driver, dict[str, list[str]]()
        for path, job in driver.plan.job_of.items():
            groups.setdefault(job.group, []).append(path)
        respelled = {word: driver.spelling.respelled(word) for word in driver.asked.targets}
        return [
            *(Target(driver, name, partial(driver.study.outputs, name)) for name in TARGETS),
            *(Target(driver, name, paths.copy, group=name) for name, paths in groups.items() if name),
            *(Target(driver, word, [driver.spelling.task_of(file)].copy) for word, file in respelled.items() if file),
        ]

    def files(self, stage: str) -> list[str]:
        """All that a stage makes, for a target of one's own."""
        tasks = self.driver.plan.tasks.values()
        return [self.driver.spelling.file(name) for task in tasks if task.stage == stage for name in task.outputs]

    def rules(self, name: str, *wildcards: str) -> Iterator["PlannedRule"]:
        """Usually one. A rule's jobs must all write the same set of files, so each further set gets ``name+2``, ..."""
        plan, alike = self.driver.plan, dict[tuple[str, ...], list[Job]]()
        for job in (job for job in plan.jobs if job.rule == name):
            alike.setdefault(tuple(plan.patterns[job]), []).append(job)
        for number, jobs in enumerate(sorted(alike.values(), key=len, reverse=True) or [[]], 1):
            yield PlannedRule(self, name + f"+{number}" * (number > 1), wildcards, jobs)

    def trainings(self) -> Iterator["PlannedRule"]:
        """A rule for each solver."""
        return (
            PlannedRule(self, job.rule, (), [job]) for job in self.driver.plan.jobs if job.rule.startswith("train_")
        )

    def preparing(self, name: str) -> Callable[[Wildcards], Command]:
        """The command of a rule that prepares the run."""

        @plain_errors()
        def command(wildcards: Wildcards) -> Command:
            driver, file = self.driver, self.driver.orders_file(name, *wildcards)
            if driver.workflow.scheduler and driver.real:  # Snakemake asks again as the job starts
                driver.prepare(file, getattr(preparation, name), *wildcards)
                if driver.asked.cluster:
                    self.submission.keep_linking_local()
            return Command(driver.workflow, file)

        return command

    def checked(self, _: Wildcards) -> list[Path]:
        """The mark of ``check_device``, unless no model is left to run."""
        models = [task for task in self.driver.plan.tasks.values() if "device" in task.options]
        return [self.marker("checked")] if self.driver.is_main and self.driver.status.running_models(models) else []

    @plain_errors()
    def refuse(self, wildcards: Wildcards) -> list[str]:
        self.driver.spelling.refuse(wildcards.file)
        return [UNPLANNED]

    def extraction_threads(self, wildcards: Wildcards) -> int:
        """The site's share of a node, or this machine's cores. Two small models make better use of those than one."""
        driver = self.driver
        if driver.asked.cluster or not driver.is_main:
            return load_site().cpus
        cores, on_cpu = (
            driver.workflow.cores,
            driver.study.config.hardware.device == "cpu" or not shutil.which("nvidia-smi"),
        )
        return int(
            -(-cores // 2) if on_cpu and driver.study.checkpoints.billions(wildcards.model) < SMALL_BILLIONS else cores
        )

    def caption(self, wildcards: Wildcards) -> SimpleNamespace:
        """For Snakemake's own report, which is made once the figure's record has its remarks. They rerun nothing."""
        (task,) = self.driver.plan.jobs[Job("draw", (("figure", wildcards.figure),))]
        product, record = catalogue()[task.params["product"]][1], ResultsFolder(self.outdir).find(task.path)
        remarks = record["facts"]["layout"]["remarks"] if record and record["key"] == task.key else []
        return SimpleNamespace(study=product.study, title=product.title, text=" ".join([product.caption, *remarks]))


@dataclass(frozen=True)
class Target:
    """A name for some tasks' files."""

    driver: Driver
    name: str
    paths: Callable[[], list[Any]]
    group: str | None = None

    @plain_errors()
    def files(self, _: Wildcards) -> list[str]:
        """``--forcerun`` makes a target of a group too, but asks only for what the real targets need of it."""
        workflow = self.driver.workflow
        forced = [rule.name for rule in workflow.dag.forcerules if rule.params.get("target") is self]
        if self.group and forced and forced[0] not in workflow.dag_settings.targets:
            return []
        return [
            self.driver.spelling.file(name) for path in self.paths() for name in self.driver.plan.tasks[path].outputs
        ]

    def forced(self) -> list[str]:
        try:
            return self.paths()
        except InputError:  # --forceall names every target
            return []


class PlannedRule:
    """In a pattern, a name in braces that is none of the rule's wildcards takes every value that is planned."""

    def __init__(self, study: PlannedStudy, name: str, wildcards: tuple[str, ...], jobs: list[Job]) -> None:
        self.driver, self._submission, self.name, self._wildcards = study.driver, study.submission, name, wildcards
        self._plan, self._jobs = study.driver.plan, {job.wildcards: job for job in jobs}
        self._read = cache(self._files_read)
        self._remade: set[str] = set()  # files that the configuration names, and that a rule of the user's makes

    def _job(self, wildcards: Wildcards) -> Job | None:
        return self._jobs.get(tuple(sorted(wildcards.items())))

    def forced(self) -> list[str]:
        """Forcing a rule forces ``name+2`` too."""
        return [path for path, job in self._plan.job_of.items() if job.rule == self.name or job in self._jobs.values()]

    @property
    def constraints(self) -> dict[str, str]:
        """The planned values alone, so that a user's rule may write a file of the same form."""
        values = {name: {re.escape(dict(job)[name]) for job in self._jobs} for name in self._wildcards}
        return {name: "|".join(sorted(found)) or "(?!)" for name, found in values.items()}

    def writes(self, pattern: str) -> list[str]:
        kept = {name: f"{{{name}}}" for name in self._wildcards}
        planned = self._plan.patterns[next(iter(self._jobs.values()))] if self._jobs else []
        names = filter(_regex(pattern, kept).fullmatch, planned)
        unplanned = [NAME.sub(lambda found: kept.get(found[1], "-"), pattern)] if kept and not planned else []
        return [self.driver.spelling.file(name) for name in (*names, *unplanned)]

    def reads(self, pattern: str, one_a_job: bool = False) -> Files:
        """A job makes all its seeds at once, so ``one_a_job`` gives the same DAG, and Snakemake builds it sooner."""

        @plain_errors()
        def files(wildcards: Wildcards) -> list[str]:
            if not (job := self._job(wildcards)):
                return []
            names = filter(_regex(pattern, dict(job.wildcards)).fullmatch, self._read(job, one_a_job))
            return self._by_key(job, list(map(self.driver.spelling.file, names)))

        return files

    def _files_read(self, job: Job, one_a_job: bool) -> list[str]:
        paths = (path for task in self._plan.jobs[job] for path in task.inputs)
        above = {self._plan.job_of[path] if one_a_job else path: path for path in paths}
        return [name for path in above.values() for name in self._plan.tasks[path].outputs]

    @plain_errors()
    def users_files(self, wildcards: Wildcards) -> list[str]:
        """Those that the configuration names. Keys cover them, so one that Snakemake would misread is left out."""
        if not (job := self._job(wildcards)):
            return []
        named = {task.options.get("file") for task in self._plan.jobs[job]}
        files = sorted(file for file in named if file and not re.search(SNAKEMAKE_MARKS, file))
        rules = self.driver.workflow.rules
        self._remade |= {file for file in files for rule in rules if rule.is_producer(file) and not rule.norun}
        return [file if file in self._remade else ancient(file) for file in files]

    def _by_key(self, job: Job, files: list[str]) -> list[str]:
        """A current job disregards an input that was only touched or copied.

        A real run also cuts that edge. If Snakemake reran the job above, it would overlook users' rules below this one.
        """
        if not files or not self.driver.is_main or self.driver.is_stale(job):
            return files
        oldest = min(
            self.driver.written(self.driver.spelling.file(n)) for task in self._plan.jobs[job] for n in task.outputs
        )
        disregarded = _as_it_stands if self.driver.real else ancient
        return [disregarded(file) if self.driver.written(file) > oldest else file for file in files]

    @plain_errors()
    def start(self, wildcards: Wildcards) -> list[str]:
        """The marks of the rules that prepare the run. Only a job that needs one of those waits for it."""
        if not (job := self._job(wildcards)):
            return [UNPLANNED] if self._wildcards else []
        if not (driver := self.driver).is_main:
            return []
        driver.admit(job)
        marks, tasks = {"started": driver.is_stale(job)}, self._plan.jobs[job]
        if "fetched" in tasks[0].options:
            marks[f"fetched/{tasks[0].options['name']}"] = bool(driver.status.running_models(tasks))
        files = {str(driver.marker(name)): waits for name, waits in marks.items()}
        return [file if waits else _as_it_stands(file) for file, waits in files.items()]

    @plain_errors()
    def command(self, wildcards: Wildcards) -> Command:
        for other in self.driver.workflow.dag.needrun_jobs(exclude_finished=False) if self._remade else ():
            if remade := self._remade.intersection(other.output):
                raise InputError(f"{min(remade)} is read as the plan is made, so make it first, with a run of its own")
        job = self._job(wildcards) or Job(self.name)
        return Command(self.driver.workflow, self.driver.orders_file(job.rule, *dict(job.wildcards).values()))

    @plain_errors()
    def seconds(self, wildcards: Wildcards) -> float:
        """An estimate. As a priority it starts the longest job first, which would otherwise end the run on one core."""
        job = self._job(wildcards)
        return self.driver.estimator().needs([self._plan.jobs[job]]).cpu_seconds if job and self.driver.is_main else 0

    @property
    def group(self) -> Callable[[Wildcards], str | None] | None:
        """Only on a cluster."""
        if not self.driver.asked.cluster:
            return None
        return lambda wildcards: self._submission.group(self._job(wildcards) or Job(self.name))

    @property
    def resources(self) -> dict[str, Any]:
        """What each job asks a cluster for, as functions of the attempt. A local run asks for nothing."""

        def resource(name: str, wildcards: Wildcards, attempt: int, rule: str) -> Any:
            job = self._job(wildcards)
            return self._submission.resources(job, rule, attempt).get(name) if job else None

        def asking(name: str) -> Callable[..., Any]:
            return lambda wildcards, attempt, rulename: resource(name, wildcards, attempt, rulename)

        asked = self.driver.asked
        found: dict[str, Any] = {
            n: asking(n) for n in Request.NAMES * asked.cluster + Request.SLURM_NAMES * asked.slurm
        }
        return found | ({TURN: 1} if asked.cluster or not self.driver.is_main else {})


def _as_it_stands(file: str) -> Any:
    return before_update(ancient(file))


def _regex(pattern: str, values: Mapping[str, str]) -> re.Pattern[str]:
    parts = NAME.split(pattern)
    parts[::2] = map(re.escape, parts[::2])
    parts[1::2] = [re.escape(values[name]) if name in values else ".+" for name in parts[1::2]]
    return re.compile("".join(parts))
