"""How each task stands in a results folder: current, in the cache, or still to be computed."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from icldyn.planning.plan import Plan
from icldyn.stages import reuse
from icldyn.store.cache import UNCACHED, Cache, Stored
from icldyn.store.environment import other_versions
from icldyn.store.records import Record, ResultsFolder, hash_of, made_from
from icldyn.store.task import MODEL_STAGES, Task
from icldyn.store.user_code import outdated_by


def holds(record: Record, task: Task, inputs: dict[str, str]) -> bool:
    """Whether a record with the task's key read what the task would: ``inputs`` are hashes."""
    return made_from(record, inputs) and not outdated_by(record, task.options)


@dataclass(frozen=True)
class Standing:
    stored: Stored | None = None  # its result, if there is one already
    current: bool = False  # under its plain names
    certain: bool = True  # or else only if the inputs that are yet to be computed come out as before


class Status:
    """``forced`` tasks are computed whatever is stored. ``unfinished`` ones were cut short, as Snakemake sees it."""

    def __init__(
        self, plan: Plan, outdir: Path, forced: Collection[str] = (), unfinished: Collection[str] = ()
    ) -> None:
        self.plan, self.forced, self._unfinished = plan, forced, unfinished
        self.folder, self.cache = ResultsFolder(outdir), Cache(outdir)
        self.of = cache(self._standing)
        self._input = cache(self._read_input)

    def pending(self, tasks: list[Task]) -> list[Task]:
        return [task for task in tasks if not self.of(task.path).current]

    def to_compute(self, tasks: list[Task]) -> list[Task]:
        return [task for task in tasks if not self.of(task.path).stored]

    def may_compute(self, tasks: list[Task]) -> list[Task]:
        return [task for task in tasks if not self.of(task.path).stored or not self.of(task.path).certain]

    def other_versions(self, tasks: list[Task]) -> list[str]:
        """A notice, if any result that stands for these tasks was made with other packages than are installed."""
        found = other_versions(stored.record for task in tasks if (stored := self.of(task.path).stored))
        return [f"{found}. They are used as they are; --forceall makes them again"] if found else []

    @cached_property
    def model_work(self) -> list[Stored]:
        return reuse.model_work(self.folder)

    def _standing(self, path: str) -> Standing:
        task, folder = self.plan.tasks[path], self.folder
        if path in self.forced:
            return Standing()
        above = {name: self.of(name) for name in task.inputs}
        known = {name: hash_of(entry.stored.record) for name, entry in above.items() if entry.stored and entry.certain}
        certain = len(known) == len(above)
        if certain or task.stage not in (*MODEL_STAGES, *UNCACHED):
            record = folder.find(path)
            if record and record["key"] == task.key and holds(record, task, known) and folder.is_intact(record):
                current = certain and path not in self._unfinished and not folder.replaced_input(record)
                return Standing(Stored.in_place(folder.outdir, record), current, certain)
            if (entry := self.cache.find(task.stage, task.key)) and holds(entry.record, task, known):
                return Standing(entry, certain=certain)
        # Whether a model must run is never left open, since it is fetched and its job is sized beforehand.
        for stored in reuse.same_settings(task, self.model_work) if task.stage in MODEL_STAGES else ():
            if reuse.is_accepted(stored.record, task.code) and (found := self.stand_in(task, stored)):
                return Standing(found)
        return Standing()

    def stand_in(self, task: Task, stored: Stored) -> Stored | None:
        if outdated_by(stored.record, task.options):
            return None
        return reuse.stand_in(task, stored, next(map(self._input, task.inputs), None))

    def _read_input(self, path: str) -> reuse.Input | None:
        task, stored = self.plan.tasks[path], self.of(path).stored
        return reuse.read_input(stored.files[0], task.stage) if stored else reuse.try_input(task, self.folder.outdir)
