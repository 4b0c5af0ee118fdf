"""The record of a finished task: what was asked, what was read and written, and when and where it ran."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

from icldyn.errors import InputError
from icldyn.store.atomic import write_text
from icldyn.store.code import code_hashes
from icldyn.store.hashes import hash_file, hash_value
from icldyn.store.task import Facts, Task

VERSION = 1
MANIFEST = "manifest.json"
TABLE_STAGES = ("figure", "tabulate")

Record = dict[str, Any]


def record_path(output: str) -> str:
    return f"records/{output}.json"


def write_sealed(path: Path, kind: str, content: Record) -> None:
    """Write JSON that carries the hash of its own content, so that an edit shows."""
    body = json.loads(json.dumps({"format": f"icldyn.{kind}", "version": VERSION, **content}))
    write_text(path, json.dumps({**body, "seal": hash_value(body)}, indent=1, ensure_ascii=False) + "\n")


def read_sealed(outdir: Path, name: str) -> Record:
    try:
        content = json.loads((outdir / name).read_bytes())
        seal = content.pop("seal")
    except FileNotFoundError:
        raise InputError(f"{name} is missing") from None
    except (ValueError, KeyError, AttributeError, TypeError):
        raise InputError(f"{name} is not a readable record") from None
    if hash_value(content) != seal:
        raise InputError(f"{name} was edited: it does not match its seal")
    if content["version"] > VERSION:
        raise InputError(f"{name} has format version {content['version']}, and this icldyn reads up to {VERSION}")
    return {**content, "seal": seal}


class ResultsFolder:
    """A results folder. It remembers what it has read and hashed, so make a new one to see later changes."""

    def __init__(self, outdir: Path) -> None:
        self.outdir = outdir
        self._records: dict[str, Record] = {}
        self._hashes: dict[str, str | None] = {}

    def record(self, output: str) -> Record:
        if output not in self._records:
            self._records[output] = read_sealed(self.outdir, record_path(output))
        return self._records[output]

    def sha256(self, name: str) -> str | None:
        """None for a missing file."""
        if name not in self._hashes:
            self._hashes[name] = hash_file(self.outdir / name) if (self.outdir / name).is_file() else None
        return self._hashes[name]

    @cached_property
    def recorded(self) -> list[str]:
        """The first output of every task that has a record."""
        folder = self.outdir / "records"
        return sorted(path.relative_to(folder).as_posix().removesuffix(".json") for path in folder.rglob("*.json"))

    def is_current(self, task: Task) -> bool:
        """Whether this very task has run, its outputs are as it left them, and its inputs are as it found them."""
        try:
            record = self.record(task.path)
        except InputError:
            return False
        files = record["outputs"] | {name: entry["sha256"] for name, entry in record["inputs"].items()}
        return record["key"] == task.key and all(self.sha256(name) == sha for name, sha in files.items())

    def write_record(self, task: Task, facts: Facts, run: Record) -> None:
        for name in task.outputs:
            self._hashes.pop(name, None)
        self._records.pop(task.path, None)
        content = {
            "stage": task.stage,
            "key": task.key,
            "params": task.params,
            "code": {"version": task.code, "modules": code_hashes(task.modules)},
            "inputs": {name: {"key": key, "sha256": self.sha256(name)} for name, key in task.inputs.items()},
            "outputs": {name: self.sha256(name) for name in task.outputs},
            "facts": facts,
            "run": run,
        }
        write_sealed(self.outdir / record_path(task.path), "record", content)
