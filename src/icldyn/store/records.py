"""Records and the manifest.

A *record* says how some files were made: with which settings and code, from which inputs, and when and where. It lies
in ``records/``, under the name of its first output. The *manifest* says what the latest run's configuration asks for.
"""

import re
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

from icldyn.errors import InputError
from icldyn.store import earlier
from icldyn.store.hashes import hash_value, matches
from icldyn.store.seals import VERSION, LaterFormat, Record, read_sealed, sealed, write_sealed
from icldyn.user_python.opened import Signature, signature

MANIFEST = "manifest.json"
DOWNLOADS = "downloads"  # the authors' files
JOBS = ".jobs"  # logs, notes and the lock

Settings = dict[str, Any]  # JSON: all that decides a result, but for the code and the inputs
Facts = dict[str, Any]  # what a stage found out as it ran, for its record


def record_path(output: str) -> str:
    return f"records/{output}.json"


def key_of(stage: str, settings: Settings, code: dict[str, str], read: list[str]) -> str:
    """The name of a result in the cache. ``code`` has each module's hash, and ``read`` each input's."""
    return hash_value([stage, settings, code, read])


def read_record(folder: Path, name: str) -> Record:
    """Read a record of any release, in today's form. The answer is shared, so it must not be changed."""
    return _read_record(folder, name, signature(folder / name))


@lru_cache(maxsize=100_000)
def _read_record(folder: Path, name: str, _: Signature) -> Record:
    record = read_sealed(folder, name)
    # Files are deleted on a record's word, and somebody else may have written it.
    paths = map(PurePosixPath, [*record.get("outputs", ()), *record.get("inputs", ())])
    leads_outside = any(path.is_absolute() or ".." in path.parts for path in paths)
    has_plain_names = re.fullmatch(r"\w+ [0-9a-f]{64}", f"{record.get('stage')} {record.get('key')}")
    if leads_outside or not has_plain_names or not record.get("outputs"):
        raise InputError(f"{name} is not a record of files in its folder")
    if record["version"] < VERSION:
        key, record = earlier.key_of(record), earlier.upgraded_record(record)
    else:
        key = key_of(record["stage"], record["params"], record["code"]["modules"], record["read"])
    if key != record["key"]:
        raise InputError(f"{name} was edited: its key does not follow from its content")
    return record


@lru_cache(maxsize=8)
def _read_manifest(outdir: Path, _: Signature) -> Record:
    return read_sealed(outdir, MANIFEST)


def path_of(record: Record) -> str:
    """The first output, by which a record is known."""
    return str(next(iter(record["outputs"])))


def hash_of(record: Record) -> str:
    return str(record["outputs"][path_of(record)])


def is_table(record: Record) -> bool:
    """Whether it is of a figure or a plain table."""
    return "product" in record["params"]


def is_figure(record: Record) -> bool:
    return is_table(record) and len(record["outputs"]) > 1


def model_work(settings: Settings) -> str | None:
    """Say what costly work these settings are of: an ``extraction`` by a language model, a ``training``, or neither."""
    if "checkpoint" in settings:
        return "extraction"
    return "training" if "training" in settings else None


class ResultsFolder:
    """It remembers what it has read and hashed, so make a new one to see later changes."""

    def __init__(self, outdir: Path) -> None:
        self.outdir = outdir
        self.record = cache(lambda path: read_record(outdir, record_path(path)))
        self.matches = cache(lambda name, sha256: matches(outdir / name, sha256))
        self.staleness = cache(self._staleness)

    @classmethod
    def existing(cls, outdir: Path) -> "ResultsFolder":
        """Open a folder that must hold results, of this release or an earlier one."""
        if not (outdir / "records").is_dir() and not (outdir / MANIFEST).exists():
            raise InputError(f"{outdir} is not a results folder: it has no records/")
        folder = cls(outdir)
        _ = folder.manifest  # which refuses a later release's
        return folder

    def find(self, path: str) -> Record | None:
        """The record of this file, if it has a sound one. A stray copy of another's is none."""
        with suppress(InputError):
            record = self.record(path)
            return record if path_of(record) == path else None
        return None

    def maker(self, name: str) -> Record | None:
        """The record that has this file among its outputs. Those of one record lie side by side."""
        if record := self.find(name):
            return record
        folder = PurePosixPath(name).parent
        beside = (self.find(str(folder / file.stem)) for file in (self.outdir / "records" / folder).glob("*.json"))
        return next((record for record in beside if record and name in record["outputs"]), None)

    @cached_property
    def records(self) -> dict[str, Record]:
        folder = self.outdir / "records"
        paths = sorted(file.relative_to(folder).as_posix().removesuffix(".json") for file in folder.rglob("*.json"))
        return {path: record for path in paths if (record := self.find(path))}

    @cached_property
    def manifest(self) -> Record | None:
        """The manifest, in today's form. None if it is missing or damaged: the records say enough without it."""
        try:
            manifest = _read_manifest(self.outdir, signature(self.outdir / MANIFEST))
        except LaterFormat as error:
            raise LaterFormat(f"{self.outdir} is from a later release: {error}") from None
        except InputError:
            return None
        return manifest if manifest["version"] == VERSION else earlier.upgraded_manifest(manifest, self.find)

    def is_configured(self, path: str) -> bool:
        """Whether the latest run's configuration names this file. With no manifest, every file counts as named."""
        return not self.manifest or path in self.manifest["settings"]

    def is_intact(self, record: Record) -> bool:
        return all(self.matches(name, sha256) for name, sha256 in record["outputs"].items())

    def ancestry(self, paths: list[str]) -> dict[str, Record]:
        """Collect the records of these files and of all above them, nearest first. Missing ones are passed over."""
        found: dict[str, Record] = {}
        waiting = list(paths)
        for path in waiting:
            if path not in found and (record := self.find(path)):
                found[path] = record
                waiting += record["inputs"]
        return found

    def unfinished(self) -> list[str]:
        """List what the latest run was asked for, and has not made."""
        requested = self.manifest["requested"] if self.manifest else []
        return [path for path in requested if not self.find(path) or self.staleness(path)]

    def replaced_inputs(self, record: Record) -> list[str]:
        """List a record's inputs that have since been made again, with other bytes."""
        makers = {name: self.find(name) for name in record["inputs"]}
        return [name for name, maker in makers.items() if maker and hash_of(maker) != record["inputs"][name]["sha256"]]

    def _staleness(self, path: str) -> str | None:
        """Say why a recorded file is out of date, if it is. This reads only the records and the manifest."""
        record = self.record(path)
        if not self.is_configured(path):
            return "the latest run's configuration does not make it"
        if replaced := self.replaced_inputs(record):
            return f"it was made from another version of {replaced[0]}"
        if self.manifest and self.manifest["settings"][path] != record["settings"]:
            return "the latest run in this folder had other settings for it"
        if self.manifest and not record["code"]["modules"].items() <= self.manifest["code"].items():
            return "the latest run in this folder had other code for it"
        stale = [name for name in record["inputs"] if self.find(name) and self.staleness(name)]
        return f"it was made from {stale[0]}, which is stale" if stale else None

    def write_record(self, record: Record) -> None:
        if self.find(path_of(record)) != sealed("record", record):
            write_sealed(self.outdir / record_path(path_of(record)), "record", record)
