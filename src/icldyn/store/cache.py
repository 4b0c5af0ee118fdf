"""The cache, which holds every result's files under the result's key.

Snakemake deletes a job's outputs before the job starts. Those outputs are only links to the cache's files, so nothing
that was computed is lost.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from icldyn.errors import InputError
from icldyn.store.atomic import link
from icldyn.store.hashes import hash_value, matches
from icldyn.store.records import read_record
from icldyn.store.seals import Record, write_sealed

CACHE = ".icldyn-cache"
RECORD = "record.json"


@dataclass(frozen=True)
class Entry:
    """A result's record, and the paths of its files in the order of the record's outputs."""

    record: Record
    files: list[Path]

    def is_intact(self) -> bool:
        """Whether every file has the hash that the record gives it."""
        return all(map(matches, self.files, self.record["outputs"].values()))


def workspace_suffix(output: str) -> str:
    """Give the suffix of any workspace in which the result with this plain name is computed."""
    return f".work-{hash_value(output)[:8]}"


class Cache:
    """The cache of one results folder. It has a folder for each stage, and in that a folder for each key."""

    def __init__(self, outdir: Path) -> None:
        self.root = outdir / CACHE

    def folder(self, stage: str, key: str) -> Path:
        return self.root / stage / key[:24]

    def workspace(self, stage: str, key: str, output: str) -> Path:
        """Name the folder in which a result is computed, before it enters the cache.

        What a stopped job wrote stays there, so the next job can resume. Two jobs may compute the same key at once
        under two plain names, so the folder's name also depends on ``output``.
        """
        return self.folder(stage, key).with_suffix(workspace_suffix(output))

    def find(self, stage: str, key: str) -> Entry | None:
        """Find the entry with this key. Returns None if there is none, or if its files have changed.

        The files are hashed, because an edit under the plain name also changes the cache's file.
        """
        entry = self.read(self.folder(stage, key))
        if entry and entry.record["key"] == key and entry.is_intact():
            return entry
        return None

    def entries(self, stage: str = "*") -> Iterator[Entry]:
        """List the cache's entries, or one stage's, including those whose files are damaged."""
        for folder in sorted(self.root.glob(f"{stage}/*/")):
            if entry := self.read(folder):
                yield entry

    @staticmethod
    def read(folder: Path) -> Entry | None:
        """Read the entry in one key's folder, without checking its files. Returns None if it has no valid record."""
        with suppress(InputError):
            record = read_record(folder, RECORD)
            return Entry(record, _files_in(folder, record))
        return None

    def add(self, entry: Entry) -> None:
        """Link an entry's files into the cache, and write its record beside them."""
        folder = self.folder(entry.record["stage"], entry.record["key"])
        for source, file in zip(entry.files, _files_in(folder, entry.record), strict=True):
            link(source, file)
        # The record comes last, so that a job that is killed halfway leaves no entry.
        write_sealed(folder / RECORD, "record", entry.record)


def _files_in(folder: Path, record: Record) -> list[Path]:
    return [folder / PurePosixPath(name).name for name in record["outputs"]]
