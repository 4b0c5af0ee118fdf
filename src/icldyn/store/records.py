"""Reading the records and the manifest of a results folder, and telling from them which results are stale.

A *record* says how one result was made. The record of ``series/ou-seed0.h5`` is ``records/series/ou-seed0.h5.json``.
A result with several files has one record, under the name of its first file. A record has these fields:

stage, key
    The stage that made the result, and the result's key in the cache.
params, settings
    ``params`` has the result's settings, and ``settings`` has only their hash. A table's settings include its name,
    as ``product``, and descriptions of the results that it reads, as ``evidence``.
code
    The hash of each of the stage's ``modules``, and one hash of them all, the ``version``.
read
    The hash of each input, as it enters the key. For a language model, that covers only the digits that it reads.
inputs, outputs
    The SHA-256 of the first file of each result that the job read, and of each file that the job wrote.
facts
    What the stage found out as it ran.
run
    When and where the job ran, and with which packages.
kept
    Only if ``icldyn keep`` accepted the result under newer code: the code that really computed it.

The *manifest* says what the latest workflow run's configuration asks for. It has these fields:

config, runs
    The configuration, and a description of each run that it asks for.
started
    When the workflow run started, in nanoseconds.
settings, code
    The hash of each result's settings, by the result's path, and the hash of each module, by the module's name.
requested, forced
    The results that the workflow run was to make, and the files that it was to compute even if the cache had them.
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
DOWNLOADS = "downloads"  # the folder of the authors' published files
JOBS = ".jobs"  # the folder of the jobs' logs, the lock, and other bookkeeping

Settings = dict[str, Any]  # JSON: all that decides a result, apart from the code and the inputs
Facts = dict[str, Any]  # JSON: what a stage found out as it ran


def record_path(output: str) -> str:
    """Give the path of a result's record, from the path of its first file. Both are relative to the results folder."""
    return f"records/{output}.json"


def key_of(stage: str, settings: Settings, code: dict[str, str], input_hashes: list[str]) -> str:
    """Compute the key under which the cache holds a result. ``code`` has the hash of each of the stage's modules."""
    return hash_value([stage, settings, code, input_hashes])


def read_record(folder: Path, name: str) -> Record:
    """Read and check a record of any release, and give it in the current format.

    Callers share the returned dictionary until the file changes, so they must not modify it.
    """
    return _read_record(folder, name, signature(folder / name))


@lru_cache(maxsize=100_000)
def _read_record(folder: Path, name: str, _: Signature) -> Record:
    """The file's signature is an argument only so that a changed file is read again."""
    record = read_sealed(folder, name)
    if not _has_safe_paths(record):
        raise InputError(f"{name} is not a record of files in its folder")
    if record["version"] < VERSION:
        key = earlier.key_of(record)
        record = earlier.upgraded_record(record)
    else:
        key = key_of(record["stage"], record["params"], record["code"]["modules"], record["read"])
    if key != record["key"]:
        raise InputError(f"{name} was edited: its key is not the hash of its settings, code and inputs")
    return record


def _has_safe_paths(record: Record) -> bool:
    """Whether a record has outputs, and nothing in it can lead out of the results folder.

    ``icldyn tidy`` deletes the files that a record names, and somebody else may have written the record. The stage and
    the key are checked too, because they name folders of the cache.
    """
    paths = [PurePosixPath(name) for name in (*record.get("outputs", ()), *record.get("inputs", ()))]
    if not record.get("outputs") or any(path.is_absolute() or ".." in path.parts for path in paths):
        return False
    return bool(re.fullmatch(r"\w+ [0-9a-f]{64}", f"{record.get('stage')} {record.get('key')}"))


@lru_cache(maxsize=8)
def _read_manifest(outdir: Path, _: Signature) -> Record:
    return read_sealed(outdir, MANIFEST)


def path_of(record: Record) -> str:
    """Give the path of a record's first output, by which the result is known."""
    return str(next(iter(record["outputs"])))


def hash_of(record: Record) -> str:
    """Give the SHA-256 of a record's first output."""
    return str(record["outputs"][path_of(record)])


def is_table(record: Record) -> bool:
    """Whether the result is a CSV table: a plain table, or the table behind a figure."""
    return "product" in record["params"]


def is_figure(record: Record) -> bool:
    """Whether the result is a table with pictures."""
    return is_table(record) and len(record["outputs"]) > 1


def model_work(settings: Settings) -> str | None:
    """Tell from its settings whether a result is an "extraction" by a language model, a "training", or neither."""
    if "checkpoint" in settings:
        return "extraction"
    return "training" if "training" in settings else None


class ResultsFolder:
    """The records and the manifest of one results folder. All paths are relative to that folder.

    An instance remembers what it has read and hashed, so make a new one to see later changes. These three functions
    are cached:

    record(path)
        The record of the result whose first file is ``path``. It raises InputError if that is missing or damaged.
    matches(name, sha256)
        Whether a file exists and has this hash.
    staleness(path)
        Why a result is stale, or None if it is up to date.
    """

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
        _ = folder.manifest  # reading it raises if a later release wrote it
        return folder

    def find(self, path: str) -> Record | None:
        """Find the record of the result whose first file is ``path``.

        Returns None if the record is missing or damaged, or is a stray copy of another result's record.
        """
        with suppress(InputError):
            record = self.record(path)
            return record if path_of(record) == path else None
        return None

    def maker(self, name: str) -> Record | None:
        """Find the record that has this file among its outputs, whether or not as the first.

        Only the records of the file's own folder are searched.
        """
        if record := self.find(name):
            return record
        folder = PurePosixPath(name).parent
        for record_file in (self.outdir / "records" / folder).glob("*.json"):
            record = self.find(str(folder / record_file.stem))
            if record and name in record["outputs"]:
                return record
        return None

    @cached_property
    def records(self) -> dict[str, Record]:
        """All the valid records, by the path of each result's first file."""
        folder = self.outdir / "records"
        paths = sorted(file.relative_to(folder).as_posix().removesuffix(".json") for file in folder.rglob("*.json"))
        return self._find_all(paths)

    def _find_all(self, paths: list[str]) -> dict[str, Record]:
        """Find the records of these results. Those with no valid record are left out."""
        records = {path: self.find(path) for path in paths}
        return {path: record for path, record in records.items() if record}

    @cached_property
    def manifest(self) -> Record | None:
        """The manifest, in the current format. It is None if it is missing or damaged: the records open without it."""
        try:
            manifest = _read_manifest(self.outdir, signature(self.outdir / MANIFEST))
        except LaterFormat as error:
            raise LaterFormat(f"{self.outdir} is from a later release: {error}") from None
        except InputError:
            return None
        return manifest if manifest["version"] == VERSION else earlier.upgraded_manifest(manifest, self.find)

    def is_configured(self, path: str) -> bool:
        """Whether the latest configuration names this result. With no manifest, every result counts as named."""
        return not self.manifest or path in self.manifest["settings"]

    def is_intact(self, record: Record) -> bool:
        """Whether all of a record's outputs exist under their plain names, and are unchanged."""
        return all(self.matches(name, sha256) for name, sha256 in record["outputs"].items())

    def ancestry(self, paths: list[str]) -> dict[str, Record]:
        """Collect the records of these results, then of their inputs, and so on. Missing records are skipped."""
        records: dict[str, Record] = {}
        queue = list(paths)
        for path in queue:  # the queue grows as it is read
            if path in records:
                continue
            if record := self.find(path):
                records[path] = record
                queue += record["inputs"]
        return records

    def unfinished(self) -> list[str]:
        """List the results that the latest workflow run was asked for, and that are missing or stale."""
        requested = self.manifest["requested"] if self.manifest else []
        return [path for path in requested if not self.find(path) or self.staleness(path)]

    def replaced_inputs(self, record: Record) -> list[str]:
        """List a record's inputs that have since been made again, with other bytes."""
        inputs = record["inputs"]
        current = self._find_all(list(inputs))
        return [name for name in current if hash_of(current[name]) != inputs[name]["sha256"]]

    def _staleness(self, path: str) -> str | None:
        """Say why a result is stale, or give None. This reads only the records and the manifest, and no result."""
        record = self.record(path)
        if not self.is_configured(path):
            return "the latest configuration does not make it"
        if replaced := self.replaced_inputs(record):
            return f"it was made from another version of {replaced[0]}"
        if self.manifest and self.manifest["settings"][path] != record["settings"]:
            return "it was made with other settings than the latest workflow run had"
        if self.manifest and not record["code"]["modules"].items() <= self.manifest["code"].items():
            return "it was made by other code than the latest workflow run had"
        stale_inputs = [name for name in record["inputs"] if self.find(name) and self.staleness(name)]
        return f"it was made from {stale_inputs[0]}, which is stale" if stale_inputs else None

    def write_record(self, record: Record) -> None:
        """Write a result's record, unless the same record is there already."""
        path = path_of(record)
        if self.find(path) != sealed("record", record):
            write_sealed(self.outdir / record_path(path), "record", record)
