"""All the tasks that a configuration asks for, with their keys, known before anything runs."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from icldyn.store.code import code_version
from icldyn.store.hashes import canonical, task_key
from icldyn.store.task import Task

_code_version = cache(code_version)


class Job(NamedTuple):
    """A rule, and the values of its wildcards. On a cluster, the jobs of one ``group`` are submitted as one."""

    rule: str
    wildcards: tuple[tuple[str, str], ...] = ()
    group: str = ""


class Plan:
    """Tasks by their first output, each after its inputs; and the same tasks by the job that runs them."""

    def __init__(self) -> None:
        self.tasks: dict[str, Task] = {}
        self.jobs: dict[Job, list[Task]] = {}
        self.job_of: dict[str, Job] = {}  # by a task's path
        self.patterns: dict[Job, list[str]] = {}  # a job's outputs, with its wildcards left open

    def add(
        self,
        stage: str,
        outputs: Sequence[str],
        settings: Mapping[str, Any],
        inputs: Iterable[str] = (),
        *,
        rule: str = "",
        group: str = "",
        modules: Sequence[str] = (),
        options: Mapping[str, Any] | None = None,
        **wildcards: str,
    ) -> str:
        """Add a task of the stage in this module, unless it is there already, and return its path.

        ``outputs`` hold the ``wildcards`` in braces. Tasks with the same values of those are one job of the ``rule``,
        which by default has the stage's name. ``modules`` are those that the stage imports by name, which reading its
        code would not reveal. The option ``file`` names a file or folder of the user's that it reads.
        """
        name, used, params = stage.rpartition(".")[2], (stage, *modules), json.loads(canonical(settings))
        above, code = {path: self.tasks[path].key for path in sorted(inputs)}, _code_version(used)
        key, files = task_key(name, params, code, above), [output.format_map(wildcards) for output in outputs]
        task = Task(name, key, params, above, files, list(used), code, dict(options or {}))
        if self.tasks.setdefault(task.path, task) is task:
            self.job_of[task.path] = job = Job(rule or name, tuple(sorted(wildcards.items())), group)
            self.jobs.setdefault(job, []).append(task)
            self.patterns.setdefault(job, []).extend(outputs)
        assert self.tasks[task.path].key == key, f"two tasks would write {task.path}"
        return task.path

    def above(self, job: Job) -> set[Job]:
        return {self.job_of[path] for task in self.jobs[job] for path in task.inputs} - {job}

    def needed(self, paths: Iterable[str]) -> list[Task]:
        """All that the jobs of these tasks, and those above them, make. Each comes after its inputs."""
        found = waiting = {self.job_of[path] for path in paths}
        while waiting := {above for job in waiting for above in self.above(job)} - found:
            found = found | waiting
        return [task for path, task in self.tasks.items() if self.job_of[path] in found]
