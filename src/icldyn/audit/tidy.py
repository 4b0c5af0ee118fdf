"""``icldyn tidy``: finding what earlier configurations left behind."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from icldyn.audit.inventory import DOWNLOADED, unrecorded
from icldyn.errors import InputError
from icldyn.store.cache import CACHE, RECORD, Cache, workspace_suffix
from icldyn.store.lock import lock
from icldyn.store.records import MANIFEST, ResultsFolder, model_work, path_of, record_path
from icldyn.store.seals import Record, read_sealed


@dataclass(frozen=True)
class Unused:
    description: str
    files: list[Path]

    @property
    def size(self) -> int:
        return sum(file.stat().st_size for file in self.files)

    def delete(self) -> None:
        """Delete the files, and the folders that this leaves empty. The cache's own folder stays."""
        for file in self.files:
            file.unlink(missing_ok=True)
            with suppress(OSError):
                for folder in takewhile(lambda folder: folder.name != CACHE, file.parents):
                    folder.rmdir()


class Tidying:
    """Unused are the files that the latest configuration does not name, and the cache's entries that no record does."""

    def __init__(self, outdir: Path) -> None:
        self._folder, self._outdir = ResultsFolder.existing(outdir), outdir
        read_sealed(outdir, MANIFEST)  # without which nothing is known to be unused
        self.left_alone = {name: kind for name, kind in unrecorded(self._folder).items() if kind != DOWNLOADED}

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder for deleting. Until a run has finished, what it calls unused may be all that there is."""
        with lock(self._outdir):
            if lacking := self._folder.unfinished():
                raise InputError(
                    f"the latest run in {self._outdir} did not finish ({lacking[0]} is not made), so nothing is "
                    "deleted. Run the configuration that you want to keep to its end first"
                )
            yield

    def unused(self) -> list[Unused]:
        return [*self.unnamed(), *self._cached()]

    def unnamed(self) -> Iterator[Unused]:
        """List the results under plain names that the latest configuration does not name."""
        folder = self._folder
        for path, record in folder.records.items():
            if folder.is_configured(path):
                continue
            there = {name: sha256 for name, sha256 in record["outputs"].items() if (self._outdir / name).exists()}
            edited = [name for name, sha256 in there.items() if not folder.matches(name, sha256)]
            self.left_alone |= dict.fromkeys(edited, "stale, and edited since it was made")
            if not edited:
                yield Unused(f"{_named(record)}, stale", [self._outdir / name for name in (*there, record_path(path))])

    def _cached(self) -> Iterator[Unused]:
        folder, cache = self._folder, Cache(self._outdir)
        keys = {record["key"] for path, record in folder.records.items() if folder.is_configured(path)}
        configured = folder.manifest["settings"] if folder.manifest else ()
        in_progress = {workspace_suffix(path) for path in configured if not folder.find(path) or folder.staleness(path)}
        for place in sorted(cache.root.glob("*/*/")):
            entry = cache.read(place)
            record = entry.record if entry else {}
            is_named = record.get("key") in keys or record.get("kept", {}).get("key") in keys
            if is_named or place.suffix in in_progress:
                continue
            what = _named(record) if record else f"unfinished work of the stage {place.parent.name}"
            files = sorted(filter(Path.is_file, place.rglob("*")), key=lambda file: file.name != RECORD)
            yield Unused(f"{what}, in {place}", files)


def _named(record: Record) -> str:
    kind = model_work(record["params"])
    what = f"the {kind} {path_of(record)}" if kind else ", ".join(record["outputs"])
    return f"{what} of {record['run']['finished']}"
