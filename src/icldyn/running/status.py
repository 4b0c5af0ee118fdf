"""How each task stands in a results folder: current, in the cache, or still to be computed."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from icldyn.planning.plan import Job, Plan
from icldyn.running.job import holds
from icldyn.stages.shared import clearing, reuse
from icldyn.stages.shared.stage import stage_named
from icldyn.store.cache import Cache, Stored
from icldyn.store.environment import other_versions
from icldyn.store.hashes import hash_file
from icldyn.store.records import ResultsFolder, hash_of
from icldyn.store.task import Task
from icldyn.store.user_code import outdated_by


@dataclass(frozen=True)
class Standing:
    stored: Stored | None = None  # its result, if there is one already
    current: bool = False  # under its plain names
    certain: bool = True  # or else only if the inputs that are yet to be computed come out as before


class Status:
    """``forced`` tasks are computed whatever is stored."""

    def __init__(self, plan: Plan, outdir: Path, forced: Collection[str] = ()) -> None:
        self.plan, self.forced = plan, forced
        self.folder, self.cache = ResultsFolder(outdir), Cache(outdir)
        self.of = cache(self._standing)
        self._input = cache(self._read_input)

    def pending(self, tasks: list[Task]) -> list[Task]:
        return [task for task in tasks if not self.of(task.path).current]

    def to_compute(self, tasks: list[Task]) -> list[Task]:
        return [task for task in tasks if not self.of(task.path).stored]

    def may_compute(self, tasks: list[Task]) -> list[Task]:
        return [task for task in tasks if not self.of(task.path).stored or not self.of(task.path).certain]

    def running_models(self, tasks: list[Task]) -> list[Task]:
        """Those that may have to run or train one."""
        return self.may_compute([task for task in tasks if "device" in task.options])

    def by_job(self, tasks: list[Task]) -> dict[Job, list[Task]]:
        jobs: dict[Job, list[Task]] = {}
        for task in tasks:
            jobs.setdefault(self.plan.job_of[task.path], []).append(task)
        return jobs

    def forced_seals(self, tasks: list[Task]) -> list[str]:
        """Of the records that a job must not take for its forced tasks."""
        forced = [task for task in tasks if task.path in self.forced]
        cached = (entry.record for task in forced if (entry := self.cache.find(task.stage, task.key)))
        return [record["seal"] for record in (*cached, *(self.folder.find(task.path) for task in forced)) if record]

    def refuse_overwrites(self, tasks: list[Task], command: object = None) -> None:
        clearing.refuse_foreign_manifest(self.folder, command)
        clearing.refuse_foreign_files(self.folder, tasks, self._sources)

    @cached_property
    def _sources(self) -> dict[str, Path]:
        files = {Path(task.options["file"]) for task in self.plan.tasks.values() if "file" in task.options}
        return {os.path.relpath(file.resolve(), self.folder.outdir.resolve()): file for file in files}

    def shelve_model_work(self) -> None:
        """Put in the cache, under the planned keys, all that stands for a model's task: beyond the targets too."""
        for task in self.plan.tasks.values():
            if stage_named(task.stage).model and (stored := self.of(task.path).stored):
                held = self.cache.find(task.stage, task.key)
                if not held or held.record["inputs"] != stored.record["inputs"]:
                    self.cache.add(stored)

    def other_versions(self, tasks: list[Task]) -> list[str]:
        """A notice, if any result that stands for these tasks was made with other packages than are installed."""
        found = other_versions(stored.record for task in tasks if (stored := self.of(task.path).stored))
        return [f"{found}. They are used as they are; --forceall makes them again"] if found else []

    @cached_property
    def model_work(self) -> list[Stored]:
        return reuse.model_work(self.folder)

    def _standing(self, path: str) -> Standing:
        task, folder = self.plan.tasks[path], self.folder
        stage = stage_named(task.stage)
        if path in self.forced:
            return Standing()
        above = {name: self.of(name) for name in task.inputs}
        known = {name: hash_of(entry.stored.record) for name, entry in above.items() if entry.stored and entry.certain}
        certain = len(known) == len(above)
        if certain or (stage.cached and not stage.model):
            record = folder.find(path)
            if record and record["key"] == task.key and holds(record, task, known) and folder.is_intact(record):
                current = certain and not folder.replaced_input(record)
                return Standing(Stored.in_place(folder.outdir, record), current, certain)
            if (entry := self.cache.find(task.stage, task.key)) and holds(entry.record, task, known):
                return Standing(entry, certain=certain)
        # Whether a model must run is never left open, since it is fetched and its job is sized beforehand.
        for stored in reuse.same_settings(task, self.model_work) if stage.model else ():
            if reuse.is_accepted(stored.record, task.code) and (found := self.stand_in(task, stored)):
                return Standing(found)
        return Standing()

    def stand_in(self, task: Task, stored: Stored) -> Stored | None:
        if outdated_by(stored.record, task.options):
            return None
        return reuse.stand_in(task, stored, next(map(self._input, task.inputs), None))

    def _read_input(self, path: str) -> reuse.Input | None:
        if stored := self.of(path).stored:
            return stored.files[0], hash_of(stored.record)
        task = self.plan.tasks[path]
        file = reuse.try_input(task, self.folder.outdir, Path(self._scratch.name, f"{task.key}.h5"))
        return (file, hash_file(file)) if file else None

    @cached_property
    def _scratch(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory()
