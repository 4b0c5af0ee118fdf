"""All the tasks that a configuration asks for, with their keys, known before anything runs."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from icldyn.store.code import code_version
from icldyn.store.hashes import canonical, task_key
from icldyn.store.task import Task

JobName = tuple[str, ...]  # a rule, and the values of its wildcards

_code_version = cache(code_version)


class Plan:
    """Tasks by their first output, each after its inputs; and the same tasks by the job that runs them."""

    def __init__(self) -> None:
        self.tasks: dict[str, Task] = {}
        self.jobs: dict[JobName, list[Task]] = {}

    def add(
        self,
        stage: str,
        job: JobName,
        outputs: Sequence[str],
        params: Mapping[str, Any],
        inputs: Iterable[str] = (),
        *,
        modules: Sequence[str] = (),
        options: Mapping[str, Any] | None = None,
    ) -> str:
        """Add a task, unless it is there already, and return its path.

        ``modules`` are those that the stage imports by name, which reading its code would not reveal. The option
        ``file`` names a file or folder of the user's that it reads.
        """
        params, used = json.loads(canonical(params)), (f"icldyn.stages.{stage}", *modules)
        above, code = {path: self.tasks[path].key for path in sorted(inputs)}, _code_version(used)
        key = task_key(stage, params, code, above)
        task = Task(stage, key, params, above, list(outputs), list(used), code, dict(options or {}))
        if self.tasks.setdefault(task.path, task) is task:
            self.jobs.setdefault(job, []).append(task)
        assert self.tasks[task.path].key == key, f"two tasks would write {task.path}"
        return task.path

    def needed(self, paths: Iterable[str]) -> list[Task]:
        """These tasks and all above them, each after its inputs."""
        found = set(paths)
        for path in reversed(self.tasks):
            if path in found:
                found.update(self.tasks[path].inputs)
        return [task for path, task in self.tasks.items() if path in found]
