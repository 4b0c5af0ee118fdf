"""What the files in ``rules/`` ask of the plan."""

import re
from collections.abc import Callable, Mapping
from functools import reduce
from pathlib import Path
from typing import Any

from icldyn.analysis.catalogue import catalogue
from icldyn.cluster.resources import Request
from icldyn.cluster.site import load_site
from icldyn.config.fields import SNAKEMAKE_MARKS
from icldyn.config.load import load_config
from icldyn.config.slips import check_yaml
from icldyn.errors import InputError
from icldyn.planning.driver import Driver
from icldyn.planning.job import Orders
from icldyn.planning.launch import plain_errors
from icldyn.planning.plan import JobName
from icldyn.planning.snakemake_internals import config_files, moved_by_prefix
from icldyn.planning.study import TARGETS
from icldyn.planning.training_time import training_flops
from icldyn.store.hashes import canonical
from icldyn.store.records import ResultsFolder
from icldyn.store.task import TRAININGS

NAME = re.compile(r"\{(\w+)\}")

_drivers: dict[tuple[int, str], Driver] = {}  # each `use rule ... from` loads the Snakefile again


class PlannedStudy:
    """Validates ``overrides`` over the defaults and the preset, and plans every task."""

    def __init__(self, workflow: Any, overrides: Mapping[str, Any]) -> None:
        with plain_errors():
            for file in config_files(workflow):
                check_yaml(file)
            config = load_config(overrides)
            self._settings = config.model_dump(mode="json")
            if moved_by_prefix(workflow, Path(config.outdir).expanduser()):
                raise InputError("a module's prefix cannot move the results; set outdir in its config instead")
            if (key := (id(workflow), canonical(self._settings))) not in _drivers:
                _drivers[key] = Driver(workflow, config)
        self._workflow, self._driver = workflow, _drivers[key]
        self.outdir, self.other_targets = self._driver.outdir, [name for name in TARGETS if name != "figures"]

    def target(self, name: str) -> Callable[[Any], list[str]]:
        def files(_: Any) -> list[str]:
            with plain_errors():
                return self._driver.demand.files(self._driver.study.outputs(name))

        return files

    def config(self, *keys: str) -> dict[str, Any]:
        """The settings that a rule's results follow, by dotted name. They head its log."""
        return {key: reduce(dict.__getitem__, key.split("."), self._settings) for key in keys}

    def jobs(self, rule: str, *wildcards: str) -> "PlannedJobs":
        """Of a rule with one job for each value of these wildcards."""
        return PlannedJobs(self._driver, rule, wildcards)

    def rules(self, prefix: str) -> dict[str, "PlannedJobs"]:
        """Of the rules named for a checkpoint or solver, by its name. Trainings come shortest first."""
        firsts = [tasks[0] for (rule, *_), tasks in self._driver.plan.jobs.items() if rule.startswith(prefix)]
        firsts.sort(key=lambda task: training_flops(task.params) if task.stage in TRAININGS else 0)
        return {task.options["name"]: self.jobs(prefix + task.options["name"]) for task in firsts}

    def extraction_threads(self, wildcards: Any) -> int:
        """Every core of this machine, or the site's share of a node."""
        local = self._workflow.is_main_process and not self._driver.cluster
        return int(self._workflow.cores if local else load_site().cpus)

    def caption(self, wildcards: Any) -> dict[str, str]:
        """For Snakemake's own report, which is made once the figure's record has its remarks."""
        (task,) = self._driver.plan.jobs["draw", wildcards.figure]
        product, record = catalogue()[task.params["product"]][1], ResultsFolder(self.outdir).find(task.path)
        remarks = record["facts"]["layout"]["remarks"] if record and record["key"] == task.key else []
        return {"study": product.study, "title": product.title, "text": " ".join([product.caption, *remarks])}


class PlannedJobs:
    """In a pattern, a name in braces that is none of the rule's wildcards takes every value that is planned."""

    def __init__(self, driver: Driver, rule: str, wildcards: tuple[str, ...]) -> None:
        self.driver, self._rule, self._wildcards = driver, rule, wildcards
        self._jobs = {job: tasks for job, tasks in driver.plan.jobs.items() if job[0] == rule}

    def job(self, wildcards: Mapping[str, str]) -> JobName:
        return (self._rule, *(wildcards[name] for name in self._wildcards))

    @property
    def constraints(self) -> dict[str, str]:
        """The planned values alone, so that a user's rule may write a file of the same form."""
        return {
            name: "|".join(sorted({re.escape(job[place]) for job in self._jobs})) or "(?!)"
            for place, name in enumerate(self._wildcards, 1)
        }

    def writes(self, pattern: str) -> list[str]:
        filled = [
            match.groupdict()
            for job, tasks in self._jobs.items()
            for task in tasks
            for match in filter(None, map(self._regex(pattern, job).fullmatch, task.outputs))
        ]
        if self._wildcards and not self._jobs:  # the rule must still have its wildcards
            filled = [dict.fromkeys(NAME.findall(pattern), "")]
        found = [pattern.format_map(values | {name: f"{{{name}}}" for name in self._wildcards}) for values in filled]
        return [str(self.driver.outdir / name) for name in dict.fromkeys(found)]

    def reads(self, pattern: str) -> Callable[[Any], list[str]]:
        def files(wildcards: Any) -> list[str]:
            job, tasks = self.job(wildcards), self.driver.plan.tasks
            above = dict.fromkeys(path for task in self._jobs.get(job, ()) for path in task.inputs)
            names = filter(
                self._regex(pattern, job).fullmatch, (name for path in above for name in tasks[path].outputs)
            )
            return [str(self.driver.outdir / name) for name in names]

        return files

    def users_files(self, wildcards: Any) -> list[str]:
        """Those that the configuration names. Keys cover them, so one that Snakemake would misread is left out."""
        files = {task.options.get("file") for task in self._jobs.get(self.job(wildcards), ())}
        return sorted(file for file in files if file and not re.search(SNAKEMAKE_MARKS, file))

    def orders(self, wildcards: Any) -> Orders:
        return self.driver.orders(self.job(wildcards))

    @property
    def resources(self) -> dict[str, Callable[..., Any]]:
        """What each job asks a cluster for, as functions of the attempt. A local run asks for nothing."""

        def resource(name: str) -> Callable[..., Any]:
            return lambda wildcards, attempt, rulename: self.driver.resources(
                self.job(wildcards), rulename, attempt
            ).get(name)

        names = Request.NAMES * self.driver.cluster + Request.SLURM_NAMES * self.driver.slurm
        return {name: resource(name) for name in names}

    def _regex(self, pattern: str, job: JobName) -> re.Pattern[str]:
        values, parts = dict(zip(self._wildcards, job[1:], strict=True)), NAME.split(pattern)
        parts[::2] = map(re.escape, parts[::2])
        parts[1::2] = [re.escape(values[name]) if name in values else f"(?P<{name}>.+)" for name in parts[1::2]]
        return re.compile("".join(parts))
