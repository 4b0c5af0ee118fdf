"""The record of a finished task: what was asked, what was read and written, and when and where it ran."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from icldyn.errors import InputError
from icldyn.store.atomic import write_text
from icldyn.store.code import code_hashes
from icldyn.store.hashes import hash_value, matches
from icldyn.store.task import Facts, Task

VERSION = 2
MANIFEST = "manifest.json"
DOWNLOADS = "downloads"  # the authors' files
JOBS = ".jobs"  # logs, notes and the lock

Record = dict[str, Any]


class LaterFormat(InputError):
    """A later release wrote it."""


def record_path(output: str) -> str:
    return f"records/{output}.json"


def sealed(kind: str, content: Record) -> Record:
    """With the hash of its own content, so that an edit shows."""
    body = json.loads(json.dumps({"format": f"icldyn.{kind}", "version": VERSION, **content}))
    body.pop("seal", None)
    return {**body, "seal": hash_value(body)}


def write_sealed(path: Path, kind: str, content: Record) -> None:
    write_text(path, json.dumps(sealed(kind, content), indent=1, ensure_ascii=False) + "\n")


def read_sealed(outdir: Path, name: str) -> Record:
    try:
        content = json.loads((outdir / name).read_bytes())
        seal = content.pop("seal")
    except FileNotFoundError:
        raise InputError(f"{name} is missing") from None
    except (ValueError, KeyError, AttributeError, TypeError, IsADirectoryError):
        raise InputError(f"{name} is not a readable record") from None
    if hash_value(content) != seal:
        raise InputError(f"{name} was edited: it does not match its seal")
    if content["version"] > VERSION:
        raise LaterFormat(f"{name} has format version {content['version']}, and this icldyn reads up to {VERSION}")
    return {**content, "seal": seal}


def read_record(folder: Path, name: str) -> Record:
    """Files are moved and deleted on a record's word, and somebody else may have written it."""
    record = read_sealed(folder, name)
    paths = map(PurePosixPath, [*record.get("outputs", ()), *record.get("inputs", ())])
    plain = re.fullmatch(r"\w+ [0-9a-f]{64}", f"{record.get('stage')} {record.get('key')}")
    if not plain or not record.get("outputs") or any(path.is_absolute() or ".." in path.parts for path in paths):
        raise InputError(f"{name} is not a record of files in its folder")
    return record


def new_record(task: Task, inputs: dict[str, str], outputs: Iterable[str], facts: Facts, run: Record) -> Record:
    """``inputs`` and ``outputs`` are the files' hashes."""
    content = {
        "stage": task.stage,
        "key": task.key,
        "params": task.params,
        "code": {"version": task.code, "modules": code_hashes(task.modules)},
        "inputs": {name: {"key": key, "sha256": inputs[name]} for name, key in task.inputs.items()},
        "outputs": dict(zip(task.outputs, outputs, strict=True)),
        "facts": facts,
        "run": run,
    }
    return sealed("record", content)


def path_of(record: Record) -> str:
    """A task goes by its first output."""
    return str(next(iter(record["outputs"])))


def hash_of(record: Record) -> str:
    return str(record["outputs"][path_of(record)])


def is_table(record: Record) -> bool:
    """A figure's or a plain one."""
    return "product" in record["params"]


def is_figure(record: Record) -> bool:
    return is_table(record) and len(record["outputs"]) > 1


def made_from(record: Record, inputs: dict[str, str]) -> bool:
    """Whether the task read files of these hashes."""
    return all(record["inputs"][name]["sha256"] == sha256 for name, sha256 in inputs.items())


class ResultsFolder:
    """It remembers what it has read and hashed, so make a new one to see later changes."""

    def __init__(self, outdir: Path) -> None:
        self.outdir = outdir
        self.record = cache(lambda path: read_record(outdir, record_path(path)))
        self.matches = cache(lambda name, sha256: matches(outdir / name, sha256))
        self.staleness = cache(self._staleness)

    @classmethod
    def existing(cls, outdir: Path) -> "ResultsFolder":
        if not (outdir / "records").is_dir() and not (outdir / MANIFEST).exists():
            raise InputError(f"{outdir} is not a results folder: it has no records/")
        try:
            read_sealed(outdir, MANIFEST)
        except LaterFormat as error:
            raise LaterFormat(f"{outdir} is from a later release: {error}") from None
        except InputError:
            pass  # the records say enough without it
        return cls(outdir)

    def find(self, path: str) -> Record | None:
        """The record of this task, if it has a sound one. A stray copy of another's is none."""
        with suppress(InputError):
            return record if path_of(record := self.record(path)) == path else None
        return None

    @cached_property
    def records(self) -> dict[str, Record]:
        folder = self.outdir / "records"
        paths = sorted(file.relative_to(folder).as_posix().removesuffix(".json") for file in folder.rglob("*.json"))
        return {path: record for path in paths if (record := self.find(path))}

    @cached_property
    def recorded(self) -> set[str]:
        """Every output that a record names."""
        return {name for record in self.records.values() for name in record["outputs"]}

    @cached_property
    def manifest(self) -> Record | None:
        """What the latest run planned."""
        with suppress(InputError):
            return read_sealed(self.outdir, MANIFEST)
        return None

    @cached_property
    def lacking(self) -> set[str]:
        """What the latest run planned, and is not there."""
        return set(self.manifest["keys"] if self.manifest else ()) - self.records.keys()

    def is_intact(self, record: Record) -> bool:
        return all(self.matches(name, sha256) for name, sha256 in record["outputs"].items())

    def replaced_input(self, record: Record) -> str | None:
        """An input that has been made again since, with another result."""
        for name, entry in record["inputs"].items():
            if (above := self.find(name)) and (above["key"], hash_of(above)) != (entry["key"], entry["sha256"]):
                return str(name)
        return None

    def _staleness(self, path: str) -> str | None:
        """Why a recorded task is out of date, if it is. This reads the records alone."""
        record = self.record(path)
        if self.manifest and path not in self.manifest["keys"]:
            return "the latest run's configuration does not make it"
        if name := self.replaced_input(record):
            return f"it was made from another version of {name}"
        if self.manifest and self.manifest["keys"][path] != record["key"]:
            return "the latest run in this folder had another configuration or code for it"
        name = next((name for name in record["inputs"] if self.find(name) and self.staleness(name)), None)
        return name and f"it was made from {name}, which is stale"

    def write_record(self, record: Record) -> None:
        if self.find(path_of(record)) != sealed("record", record):
            write_sealed(self.outdir / record_path(path_of(record)), "record", record)
