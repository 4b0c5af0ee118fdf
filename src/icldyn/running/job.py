"""Running one job: taking from the cache what it holds, and computing the rest."""

import logging
import shutil
import time
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from icldyn.errors import InputError
from icldyn.running.watch import watched
from icldyn.stages.shared.stage import stage_named
from icldyn.store.cache import Cache, Stored
from icldyn.store.code import code_version
from icldyn.store.environment import describe_run
from icldyn.store.hashes import hash_file
from icldyn.store.records import Record, ResultsFolder, hash_of, made_from, new_record
from icldyn.store.task import Task
from icldyn.store.user_code import outdated_by

log = logging.getLogger("icldyn")


def holds(record: Record, task: Task, inputs: dict[str, str]) -> bool:
    """Whether a record with the task's key read what the task would: ``inputs`` are hashes."""
    return made_from(record, inputs) and not outdated_by(record, task.options)


def run_tasks(outdir: Path, tasks: list[Task], disregarded: Collection[str] = ()) -> None:
    """Each is stored as it ends, so that a killed job loses only one.

    ``disregarded`` are the seals of what is forced to be computed again. A retry takes what replaced them.
    """
    cache = Cache(outdir)
    for number, task in enumerate(tasks, 1):
        inputs, entry = _input_hashes(task, outdir), cache.find(task.stage, task.key)
        if not entry or not holds(entry.record, task, inputs) or entry.record["seal"] in disregarded:
            if stage_named(task.stage).model:
                log.info("%s %d/%d: %s", task.stage, number, len(tasks), task.path)
            entry = _compute(task, inputs, cache)
        cache.place(entry, task)
        shutil.rmtree(cache.workspace(task), ignore_errors=True)


def _input_hashes(task: Task, outdir: Path) -> dict[str, str]:
    folder = ResultsFolder(outdir)
    for name, key in task.inputs.items():
        if folder.record(name)["key"] != key or not folder.matches(name, hash_of(folder.record(name))):
            raise InputError(f"{name} changed after the run began; run the workflow again")
    return {name: hash_of(folder.record(name)) for name in task.inputs}


def _compute(task: Task, inputs: dict[str, str], cache: Cache) -> Stored:
    if code_version(task.modules) != task.code:
        raise InputError(f"the code of the stage {task.stage} changed after the run began; run the workflow again")
    files = [cache.workspace(task).absolute() / name for name in task.outputs]
    stage, started = stage_named(task.stage), time.monotonic()
    with watched(task, cache.outdir, with_data=bool(stage.deep)) as read:
        facts = stage.run(replace(task, outputs=list(map(str, files))), cache.outdir)
    run = describe_run(time.monotonic() - started, facts.pop("device", "cpu"))
    made = Stored(new_record(task, inputs, map(hash_file, files), facts | read, run), files)
    return cache.add(made) if stage.cached else made
