"""Earlier extractions and trainings that can stand for a task with another key.

A new key need not mean a new question: an edit to the simulator seldom changes a prompt. Work done by other code
stands only once ``icldyn keep`` has accepted it.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from icldyn.errors import InputError
from icldyn.stages.shared.stage import stage_behind, stage_named, stage_names
from icldyn.store.cache import Cache, Stored
from icldyn.store.records import Record, ResultsFolder, new_record, path_of, sealed
from icldyn.store.releases import STAGES, params_of, plain_path, stage_of
from icldyn.store.task import Task

Input = tuple[Path, str]  # a file, and its hash


def model_work(folder: ResultsFolder) -> list[Stored]:
    """Every extraction and training, under its plain name or in the cache, the latest first."""
    found = [Stored.in_place(folder.outdir, record) for record in folder.records.values() if stage_behind(record).model]
    names = [name for name in (*stage_names(), *STAGES) if stage_named(STAGES.get(name, name)).model]
    found += Cache(folder.outdir).entries(names)
    return sorted(found, key=lambda stored: stored.record["run"]["finished"], reverse=True)


def settings_of(params: dict[str, Any]) -> dict[str, Any]:
    """Without the names of the inputs."""
    return {name: value for name, value in params.items() if name not in ("series", "observations")}


def same_settings(task: Task, earlier: list[Stored]) -> Iterator[Stored]:
    """And with the same label, which spares simulating series that cannot match."""
    model, settings = stage_named(task.stage).model, settings_of(task.params)
    for stored in earlier if model else ():
        alike = stage_of(record := stored.record) == task.stage and settings_of(params_of(record)) == settings
        if alike and model and model.label(plain_path(record)) == model.label(task.path):
            yield stored


def is_accepted(record: Record, code: str) -> bool:
    return code in (record["code"]["version"], record.get("kept", {}).get("accepted_under"))


def try_input(task: Task, outdir: Path, file: Path) -> Path | None:
    """Write into ``file`` what a stage with no inputs will write. If it fails, its job will say so."""
    try:
        stage_named(task.stage).run(replace(task, outputs=[str(file)]), outdir)
    except InputError:
        return None
    return file


def stand_in(task: Task, stored: Stored, given: Input | None) -> Stored | None:
    """``stored`` with this task's record, if it is whole and its model read the same."""
    record, model = stored.record, stage_named(task.stage).model
    if task.inputs and not (given and model and model.read_the_same(task, record, *given)):
        return None
    if not stored.is_intact():
        return None
    facts = record["facts"] | ({} if record["key"] == task.key else {"copied_from": path_of(record)})
    inputs = dict.fromkeys(task.inputs, given[1]) if given else {}
    adopted = new_record(task, inputs, record["outputs"].values(), facts, record["run"])
    if (kept := record.get("kept")) and kept["made_by"]["version"] != task.code:
        adopted = sealed("record", adopted | {"kept": kept})
    return Stored(adopted, stored.files)
