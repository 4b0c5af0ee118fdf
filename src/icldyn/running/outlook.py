"""What a run is about to do, in words: what is stale, why, and how long the models will take."""

import os
import shlex
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any

from icldyn.locations import PACKAGE
from icldyn.running.estimates import Estimator
from icldyn.running.status import Status
from icldyn.stages.shared.reuse import same_settings
from icldyn.stages.shared.stage import stage_named
from icldyn.store.code import changed_modules, module_file
from icldyn.store.records import VERSION, Record, path_of
from icldyn.store.releases import plain_path
from icldyn.store.task import Task
from icldyn.store.user_code import outdated_by

CACHED, NEW = "in the cache", "not made yet"
RELEASE = "the code changed with a new release"
MOST_NAMED = 4


class Outlook:
    def __init__(self, status: Status, estimator: Estimator) -> None:
        self._status, self._estimator, self._config = status, estimator, estimator.config
        self.cause = cache(self._cause)

    def lines(self, pending: list[Task]) -> Iterator[str]:
        if not pending:
            return
        manifest, now = self._status.folder.manifest, self._config.model_dump(mode="json", exclude={"outdir"})
        if manifest and (changes := _differences(manifest["config"], now)):
            yield f"icldyn: since the latest run in this folder, {_listed(changes)}"
        yield "icldyn: stale or missing:"
        for (stage, cause), count in Counter((task.stage, self.cause(task.path)) for task in pending).items():
            yield f"  {stage} × {count}: {cause}"
        yield from self._models([task for task in self._status.to_compute(pending) if stage_named(task.stage).model])

    def _models(self, tasks: list[Task]) -> Iterator[str]:
        status, jobs = self._status, dict[str, list[list[Task]]]()
        for job, chosen in status.by_job(tasks).items():
            jobs.setdefault(job.group or job.rule, []).append(chosen)
        yield "icldyn: the models will take:" if jobs else "icldyn: no model will run."
        for name, members in jobs.items():
            seconds, basis = self._estimator.seconds(members, [stored.record for stored in status.model_work])
            amount = f"{seconds / 3600:.1f} hours" if seconds > 5400 else f"{max(seconds / 60, 0.1):.1f} minutes"
            yield f"  {name}: about {amount}, {basis}"
        keepable = [
            task
            for task in tasks
            if task.path not in status.forced
            and any(status.stand_in(task, stored) for stored in same_settings(task, status.model_work))
        ]
        if keepable:
            yield (
                f"icldyn: {len(keepable)} of those extractions and trainings exist, made by other code. If the change "
                f"cannot alter them, stop and run: icldyn keep {shlex.quote(str(status.folder.outdir))}"
            )

    def _cause(self, path: str) -> str:
        status, task = self._status, self._status.plan.tasks[path]
        standing, before = status.of(path), self._previous(task)
        if path in status.forced:
            return "forced"
        if standing.stored and stage_named(task.stage).model:
            return CACHED + ", kept across a change of code" * ("kept" in standing.stored.record)
        if standing.stored:
            return CACHED if standing.certain else f"{CACHED}, if its inputs come out the same"
        if not before:
            return RELEASE if status.folder.manifest and status.folder.manifest["version"] < VERSION else NEW
        if before["key"] == task.key and not status.folder.is_intact(before):
            return "its file is missing or was changed"
        if file := outdated_by(before, task.options):
            return f"{os.path.relpath(file)} changed"
        files = ("definition", "sha256", "weights_sha256")
        changes = _differences(before["params"], task.params, skipped=("evidence", "tables", "module", *_paths(task)))
        if "file" in task.options and any(change.partition(" ")[0].endswith(files) for change in changes):
            return f"{task.options['file']} changed"
        if changes:
            return _listed(changes)
        if before["code"]["version"] != task.code:
            modules = changed_modules(before["code"]["modules"])
            names = [module_file(name).relative_to(PACKAGE).as_posix() for name in modules]
            earlier = before["version"] < VERSION or plain_path(before) != path_of(before) or not names
            return RELEASE if earlier else f"the code changed in {_listed(names)}"
        above = [self.cause(name) for name in task.inputs if not status.of(name).current]
        changed = next((cause for cause in above if not cause.startswith((CACHED, NEW))), None)
        return f"its inputs change ({changed})" if changed and "(" not in changed else changed or "its inputs change"

    def _previous(self, task: Task) -> Record | None:
        earlier = (stored.record for stored in self._status.model_work if stage_named(task.stage).model)
        return self._status.folder.find(task.path) or next((r for r in earlier if plain_path(r) == task.path), None)


def _paths(task: Task) -> list[str]:
    return [
        name for name, value in task.params.items() if isinstance(value, str) and value.endswith((".h5", "tensors"))
    ]


def _differences(old: Any, new: Any, name: str = "", skipped: tuple[str, ...] = ()) -> list[str]:
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new) and dict in map(type, new):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        keys = [key for key in old | new if key not in skipped]
        return [
            change for key in keys for change in _differences(old.get(key), new.get(key), f"{name}.{key}".lstrip("."))
        ]
    if new in (old, [old]):  # one value and a list of it are the same setting
        return []
    return [f"{name} changed" + f" from {old} to {new}" * (len(f"{old}{new}") <= 80 and "{" not in f"{old}{new}")]


def _listed(items: list[str]) -> str:
    return "; ".join(items[:MOST_NAMED]) + f"; and {len(items) - MOST_NAMED} more" * (len(items) > MOST_NAMED)
