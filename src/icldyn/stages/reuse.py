"""Earlier extractions and trainings that can stand for a task with another key.

A new key need not mean a new question: an edit to the simulator seldom changes a prompt. Work done by other code
stands only once ``icldyn keep`` has accepted it.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from icldyn.dynamics.prompts import prompt_text
from icldyn.errors import InputError
from icldyn.store.cache import Cache, Stored
from icldyn.store.formats import hdf5
from icldyn.store.hashes import hash_file
from icldyn.store.records import Record, ResultsFolder, new_record, path_of, sealed
from icldyn.store.releases import STAGES, params_of, plain_path, stage_of
from icldyn.store.task import MODEL_STAGES, Task

Input = tuple[str, Any]  # a file's hash, and its codes if it is a series


def model_work(folder: ResultsFolder) -> list[Stored]:
    """Every extraction and training, under its plain name or in the cache, the latest first."""
    found = [Stored.in_place(folder.outdir, record) for record in folder.records.values()]
    found += Cache(folder.outdir).entries([*MODEL_STAGES, *(old for old in STAGES if STAGES[old] in MODEL_STAGES)])
    found = [stored for stored in found if stage_of(stored.record) in MODEL_STAGES]
    return sorted(found, key=lambda stored: stored.record["run"]["finished"], reverse=True)


def settings_of(params: dict[str, Any]) -> dict[str, Any]:
    """Without the names of the inputs."""
    return {name: value for name, value in params.items() if name not in ("series", "observations")}


def same_settings(task: Task, earlier: list[Stored]) -> Iterator[Stored]:
    """For an extraction, of a series with this seed or label too, which spares simulating series that cannot match."""
    mark = _seed_or_label(task.path)
    for stored in earlier:
        record = stored.record
        labelled = task.stage not in ("extract", "sample") or _seed_or_label(plain_path(record)) == mark
        if stage_of(record) == task.stage and labelled and settings_of(params_of(record)) == settings_of(task.params):
            yield stored


def _seed_or_label(path: str) -> str:
    """A system may have been renamed."""
    return re.sub(r".*-(seed\d+).*|-replay.*", r"\1", PurePosixPath(path).stem)


def is_accepted(record: Record, code: str) -> bool:
    return code in (record["code"]["version"], record.get("kept", {}).get("accepted_under"))


def read_input(file: Path, stage: str) -> Input:
    return hash_file(file), None if stage == "read_user_series" else hdf5.read(file, "series")[0]["codes"]


def try_input(task: Task, outdir: Path) -> Input | None:
    """What a stage with no inputs will write. If it fails, its job will say so."""
    with TemporaryDirectory() as scratch:
        file = Path(scratch) / "trial.h5"
        try:
            import_module(f"icldyn.stages.{task.stage}").run(replace(task, outputs=[str(file)]), outdir)
        except InputError:
            return None
        return read_input(file, task.stage)


def stand_in(task: Task, stored: Stored, given: Input | None) -> Stored | None:
    """``stored`` with this task's record, if it is whole and its model read the same."""
    record, reading = stored.record, task.params.get("reading", {})
    if task.inputs and not given:
        return None
    if given and task.stage == "extract":
        digits, prompt_format = reading.get("digits", 1), record["facts"]["prompt_format"]
        if prompt_text(given[1], digits, prompt_format, "n_states" in reading) != record["facts"]["prompt"]:
            return None
    elif given and [entry["sha256"] for entry in record["inputs"].values()] != [given[0]]:
        return None
    if not stored.is_intact():
        return None
    facts = record["facts"] | ({} if record["key"] == task.key else {"copied_from": path_of(record)})
    inputs = dict.fromkeys(task.inputs, given[0]) if given else {}
    adopted = new_record(task, inputs, record["outputs"].values(), facts, record["run"])
    if (kept := record.get("kept")) and kept["made_by"]["version"] != task.code:
        adopted = sealed("record", adopted | {"kept": kept})
    return Stored(adopted, stored.files)
