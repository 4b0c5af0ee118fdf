"""Every finished task's files under its key, out of Snakemake's reach. The plain names are links to these."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from icldyn.errors import InputError
from icldyn.store.atomic import link
from icldyn.store.hashes import matches
from icldyn.store.records import Record, ResultsFolder, read_record, write_sealed
from icldyn.store.task import Task

CACHE = ".icldyn-cache"
RECORD = "record.json"


@dataclass(frozen=True)
class Stored:
    """A record, and where its outputs lie: in the cache, or under their plain names."""

    record: Record
    files: list[Path]

    @classmethod
    def in_place(cls, outdir: Path, record: Record) -> "Stored":
        return cls(record, [outdir / name for name in record["outputs"]])

    def is_intact(self) -> bool:
        return all(map(matches, self.files, self.record["outputs"].values()))


class Cache:
    def __init__(self, outdir: Path) -> None:
        self.outdir, self.root = outdir, outdir / CACHE

    def folder(self, stage: str, key: str) -> Path:
        return self.root / stage / key[:24]

    def workspace(self, task: Task) -> Path:
        """Where a stage writes. What a stopped one wrote stays there, for it to go on from."""
        return self.folder(task.stage, task.key).with_suffix(".work")

    def find(self, stage: str, key: str) -> Stored | None:
        """Only if its files are whole: an edit under the plain name reaches them through the link."""
        entry = self.read(self.folder(stage, key))
        return entry if entry and entry.record["key"] == key and entry.is_intact() else None

    def entries(self, stages: Iterable[str] = ("*",)) -> Iterator[Stored]:
        """Whole or not."""
        for stage in stages:
            yield from filter(None, map(self.read, sorted(self.root.glob(f"{stage}/*/"))))

    @staticmethod
    def read(folder: Path) -> Stored | None:
        with suppress(InputError):
            record = read_record(folder, RECORD)
            return Stored(record, [folder / PurePosixPath(name).name for name in record["outputs"]])
        return None

    def add(self, stored: Stored) -> Stored:
        record, folder = stored.record, self.folder(stored.record["stage"], stored.record["key"])
        files = [folder / PurePosixPath(name).name for name in record["outputs"]]
        for source, file in zip(stored.files, files, strict=True):
            link(source, file)
        write_sealed(folder / RECORD, "record", record)
        return Stored(record, files)

    def place(self, entry: Stored, task: Task) -> None:
        """Under the task's names, which may be new: renaming a checkpoint changes no key."""
        record = entry.record | {"outputs": dict(zip(task.outputs, entry.record["outputs"].values(), strict=True))}
        if "kept" in record and record["kept"]["made_by"]["version"] == task.code:  # the code has been changed back
            del record["kept"]
        ResultsFolder(self.outdir).write_record(record)  # first, or a killed job would leave files that look foreign
        for file, name in zip(entry.files, task.outputs, strict=True):
            link(file, self.outdir / name)
