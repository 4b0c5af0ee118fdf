"""Every result's files under its key, out of Snakemake's reach. The plain names are links to these."""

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
    """A record, and where its outputs lie."""

    record: Record
    files: list[Path]

    def is_intact(self) -> bool:
        return all(map(matches, self.files, self.record["outputs"].values()))


def workspace_suffix(output: str) -> str:
    """How the name of a workspace ends, in which this file is being made."""
    return f".work-{hash_value(output)[:8]}"


class Cache:
    def __init__(self, outdir: Path) -> None:
        self.root = outdir / CACHE

    def folder(self, stage: str, key: str) -> Path:
        return self.root / stage / key[:24]

    def workspace(self, stage: str, key: str, output: str) -> Path:
        """The folder in which a result is made. What a stopped job wrote stays there, for the next to go on from.

        Two jobs may make one result at the same time under two names, so the output's name is part of the folder's.
        """
        return self.folder(stage, key).with_suffix(workspace_suffix(output))

    def find(self, stage: str, key: str) -> Entry | None:
        """The entry, if its files are whole: an edit under the plain name reaches them through the link."""
        entry = self.read(self.folder(stage, key))
        return entry if entry and entry.record["key"] == key and entry.is_intact() else None

    def entries(self, stage: str = "*") -> Iterator[Entry]:
        """List the cache's entries, or one stage's, including those whose files are damaged."""
        return filter(None, map(self.read, sorted(self.root.glob(f"{stage}/*/"))))

    @staticmethod
    def read(folder: Path) -> Entry | None:
        with suppress(InputError):
            record = read_record(folder, RECORD)
            return Entry(record, _files_in(folder, record))
        return None

    def add(self, entry: Entry) -> None:
        folder = self.folder(entry.record["stage"], entry.record["key"])
        for source, file in zip(entry.files, _files_in(folder, entry.record), strict=True):
            link(source, file)
        write_sealed(folder / RECORD, "record", entry.record)  # last, so that a killed job leaves nothing that counts


def _files_in(folder: Path, record: Record) -> list[Path]:
    return [folder / PurePosixPath(name).name for name in record["outputs"]]
