"""All the tasks that a configuration asks for, with their keys, known before anything runs."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from icldyn.store.code import code_version
from icldyn.store.hashes import canonical, hash_value, task_key
from icldyn.store.records import MANIFEST, write_sealed
from icldyn.store.task import Task

KEY_LENGTH = 12
JOBS = ".jobs"

_code_version = cache(code_version)


@dataclass(eq=False)
class Batch:
    """Tasks that run together. Snakemake sees only the marker, so it never deletes a finished task's files."""

    rule: str
    name: str
    tasks: list[Task] = field(default_factory=list)

    @property
    def job(self) -> str:
        """The name of the job that runs it. One job runs all of a checkpoint's extractions, to load it once."""
        return str(self.tasks[0].options["name"]) if self.rule == "extract" else self.name

    @property
    def marker(self) -> str:
        return f"{JOBS}/{self.rule}/{self.name}.{hash_value([task.key for task in self.tasks])[:KEY_LENGTH]}.done"


class Plan:
    """Tasks by their first output, each after its inputs."""

    def __init__(self) -> None:
        self.tasks: dict[str, Task] = {}
        self.batches: dict[tuple[str, str], Batch] = {}
        self._batch_of: dict[str, Batch] = {}

    def add(
        self,
        stage: str,
        batch: str,
        outputs: Sequence[str],
        params: Mapping[str, Any],
        inputs: Iterable[str] = (),
        *,
        rule: str | None = None,
        modules: Sequence[str] = (),
        options: Mapping[str, Any] | None = None,
    ) -> str:
        """Add a task and return its path. ``{key}`` in an output stands for its key.

        ``modules`` are those that the stage imports by name, which reading its code would not reveal.
        """
        params, used = json.loads(canonical(params)), (f"icldyn.stages.{stage}", *modules)
        above, code = {path: self.tasks[path].key for path in sorted(inputs)}, _code_version(used)
        key = task_key(stage, params, code, above)
        paths = [output.replace("{key}", key[:KEY_LENGTH]) for output in outputs]
        if paths[0] not in self.tasks:
            self.tasks[paths[0]] = Task(stage, key, params, above, paths, list(used), code, dict(options or {}))
            name = (rule or stage, batch)
            self._batch_of[paths[0]] = self.batches.setdefault(name, Batch(*name))
            self.batches[name].tasks.append(self.tasks[paths[0]])
        return paths[0]

    def write_manifest(self, outdir: Path, config: dict[str, Any], needed: Iterable[Batch]) -> None:
        """What the latest configuration asks for, against which the audit finds stale figures."""
        keys = {path: task.key for path, task in self.tasks.items()}
        requested = [task.path for batch in needed for task in batch.tasks]
        write_sealed(outdir / MANIFEST, "manifest", {"config": config, "keys": keys, "requested": requested})

    def batch_of(self, path: str) -> Batch:
        return self._batch_of[path]

    def above(self, batch: Batch) -> list[Batch]:
        """The batches whose outputs this one reads."""
        found = dict.fromkeys(self._batch_of[path] for task in batch.tasks for path in task.inputs)
        return [other for other in found if other is not batch]

    def needed(self, paths: Iterable[str]) -> list[Batch]:
        """The batches that make these outputs, and all above them."""
        found = dict.fromkeys(map(self.batch_of, paths))
        waiting = list(found)
        while waiting:
            new = [batch for batch in self.above(waiting.pop()) if batch not in found]
            found |= dict.fromkeys(new)
            waiting += new
        return [batch for batch in self.batches.values() if batch in found]
