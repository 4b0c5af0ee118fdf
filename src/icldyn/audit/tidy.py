"""``icldyn tidy``: finding what earlier configurations left behind."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from icldyn.audit.inventory import KINDS, OLD_REPORT, unrecorded
from icldyn.errors import InputError
from icldyn.stages.shared.clearing import remove
from icldyn.stages.shared.stage import stage_behind
from icldyn.store.cache import RECORD, Cache, Stored
from icldyn.store.lock import locked
from icldyn.store.records import DOWNLOADS, MANIFEST, Record, ResultsFolder, path_of, read_sealed, record_path
from icldyn.store.releases import plain_path
from icldyn.store.task import CHECKPOINTS


@dataclass(frozen=True)
class Unused:
    description: str
    files: list[Path]

    @property
    def size(self) -> int:
        return sum(file.stat().st_size for file in self.files)

    def delete(self) -> None:
        for file in self.files:
            remove(file)


class Tidying:
    def __init__(self, outdir: Path) -> None:
        self._folder, self._outdir = ResultsFolder.existing(outdir), outdir
        self.left_alone: dict[str, str] = {}  # with the reason

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Until a run has finished, what it calls unused may be all the results that there are."""
        with locked(self._outdir):
            manifest, folder = read_sealed(self._outdir, MANIFEST), self._folder
            if lacking := [path for path in manifest["requested"] if not folder.find(path) or folder.staleness(path)]:
                raise InputError(
                    f"the latest run in {self._outdir} did not finish ({lacking[0]} is not made), so nothing is "
                    "deleted. Run the configuration that you want to keep to its end first"
                )
            yield

    def unused(self) -> list[Unused]:
        keys = set(read_sealed(self._outdir, MANIFEST)["keys"].values())
        return [*self._stale(), *self._cached(keys), *self._unrecorded(keys)]

    def _stale(self) -> Iterator[Unused]:
        """Under plain names, where an earlier release or a killed run left them."""
        folder = self._folder
        for path, record in folder.records.items():
            if folder.staleness(path):
                files = [self._outdir / name for name in record["outputs"] if (self._outdir / name).exists()]
                edited = [
                    n
                    for n, sha in record["outputs"].items()
                    if self._outdir / n in files and not folder.matches(n, sha)
                ]
                self.left_alone |= dict.fromkeys(edited, "stale, and edited since it was made")
                if not edited:
                    yield Unused(f"{_named(record)}, stale", [*files, self._outdir / record_path(path)])

    def _cached(self, keys: set[str]) -> Iterator[Unused]:
        cache = Cache(self._outdir)
        for folder in sorted(cache.root.glob("*/*/")):
            if not any(key.startswith(folder.stem) for key in keys):
                entry: Stored | None = cache.read(folder)
                if entry and "kept" in entry.record and plain_path(entry.record) in self._folder.lacking:
                    self.left_alone[str(folder.relative_to(self._outdir))] = "kept, for the next run to take"
                    continue
                what = _named(entry.record) if entry else f"unfinished work of the stage {folder.parent.name}"
                files = sorted((file for file in folder.rglob("*") if file.is_file()), key=lambda f: f.name != RECORD)
                yield Unused(f"{what}, in {folder}", files)

    def _unrecorded(self, keys: set[str]) -> Iterator[Unused]:
        starts = {key[:12] for key in keys}
        for name, kind in unrecorded(self._folder).items():
            abandoned = kind == KINDS[CHECKPOINTS] and name.endswith((".safetensors", ".unused"))
            if abandoned and Path(name).stem[-12:] not in starts:
                yield Unused(f"the partly trained model {name}", [self._outdir / name])
            elif kind != KINDS[DOWNLOADS]:  # an earlier report's file has no record to show whether it was edited
                self.left_alone[name] = kind + "; delete it yourself" * (kind == OLD_REPORT)


def _named(record: Record) -> str:
    model = stage_behind(record).model
    what = f"the {model.noun} {path_of(record)}" if model else ", ".join(record["outputs"])
    return f"{what} of {record['run']['finished']}"
