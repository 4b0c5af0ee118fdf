"""``icldyn tidy``: finding and deleting the results and cache entries that earlier configurations left behind."""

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
class UnusedFiles:
    """The files of one unused result or cache entry, which are deleted together."""

    description: str
    files: list[Path]

    @property
    def size(self) -> int:
        """The size of the files in bytes."""
        return sum(file.stat().st_size for file in self.files)

    def delete(self) -> None:
        """Delete the files, and the folders that this leaves empty. The cache's own folder stays."""
        for file in self.files:
            file.unlink(missing_ok=True)
            with suppress(OSError):  # raised at the first folder that is not empty
                for folder in takewhile(lambda folder: folder.name != CACHE, file.parents):
                    folder.rmdir()


class Tidying:
    """Finds what is unused in a results folder.

    A result is unused if the latest configuration does not name it. A cache entry is unused if it is not the entry of
    a result that the configuration names.

    ``left_alone`` has the files that are never deleted, each with the reason. It is complete once ``unused`` has run.
    """

    def __init__(self, outdir: Path) -> None:
        self._folder = ResultsFolder.existing(outdir)
        self._outdir = outdir
        read_sealed(outdir, MANIFEST)  # raises if there is no valid manifest, since only that says what is in use
        self.left_alone = {name: kind for name, kind in unrecorded(self._folder).items() if kind != DOWNLOADED}

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Lock the folder for deleting, and stop if the latest workflow run did not finish.

        After an unfinished workflow run, the results that count as unused may be the only complete ones.
        """
        with lock(self._outdir):
            if unfinished := self._folder.unfinished():
                raise InputError(
                    f"the latest workflow run in {self._outdir} did not finish ({unfinished[0]} is missing or stale), "
                    "so nothing is deleted. First run the workflow to its end, with the configuration that you want "
                    "to keep"
                )
            yield

    def unused(self) -> list[UnusedFiles]:
        """List the unused results, and then the unused cache entries."""
        return [*self.unnamed(), *self._unused_cache_entries()]

    def unnamed(self) -> Iterator[UnusedFiles]:
        """List the results under plain names that the latest configuration does not name, unless they were edited."""
        for path, record in self._folder.records.items():
            if self._folder.is_configured(path):
                continue
            existing = [name for name in record["outputs"] if (self._outdir / name).exists()]
            edited = [name for name in existing if not self._folder.matches(name, record["outputs"][name])]
            if edited:
                self.left_alone |= dict.fromkeys(edited, "stale, and edited since it was made")
            else:
                files = [self._outdir / name for name in (*existing, record_path(path))]
                yield UnusedFiles(f"{_describe(record)}, which the latest configuration does not make", files)

    def _unused_cache_entries(self) -> Iterator[UnusedFiles]:
        """List the unused entries of the cache, and the workspaces that no job would resume from.

        A workspace is the folder in the cache where a job computes its result.
        """
        cache = Cache(self._outdir)
        used_keys = {record["key"] for path, record in self._folder.records.items() if self._folder.is_configured(path)}
        resumable = self._resumable_workspace_suffixes()
        for folder in sorted(cache.root.glob("*/*/")):
            entry = cache.read(folder)
            if folder.suffix in resumable or (entry and _is_used(entry.record, used_keys)):
                continue
            description = _describe(entry.record) if entry else f"unfinished work of the stage {folder.parent.name}"
            # The record comes first, so that an interrupted deletion leaves no entry that lacks its files.
            files = sorted(filter(Path.is_file, folder.rglob("*")), key=lambda file: file.name != RECORD)
            yield UnusedFiles(f"{description}, cached in {folder}", files)

    def _resumable_workspace_suffixes(self) -> set[str]:
        """Give the workspaces' suffixes for the configured results that are still missing or stale."""
        folder = self._folder
        configured = folder.manifest["settings"] if folder.manifest else ()
        return {workspace_suffix(path) for path in configured if not folder.find(path) or folder.staleness(path)}


def _is_used(record: Record, used_keys: set[str]) -> bool:
    """Whether a cache entry is that of a configured result, or is what ``icldyn keep`` made from such a result."""
    return record["key"] in used_keys or record.get("kept", {}).get("key") in used_keys


def _describe(record: Record) -> str:
    """Name a result, and say when it was made. Model work is called by its kind, since it is costly to lose."""
    kind = model_work(record["params"])
    name = f"the {kind} {path_of(record)}" if kind else ", ".join(record["outputs"])
    return f"{name} (made {record['run']['finished']})"
