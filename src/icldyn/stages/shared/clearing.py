"""Making way for a run, with nothing lost: our files go to the cache, edited ones aside, and others' stop the run."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from icldyn.errors import InputError
from icldyn.stages.shared.stage import stage_behind
from icldyn.store.cache import Cache, Stored
from icldyn.store.hashes import matches
from icldyn.store.records import MANIFEST, LaterFormat, Record, ResultsFolder, read_sealed, record_path
from icldyn.store.releases import plain_path, report_leftovers
from icldyn.store.task import Task

SET_ASIDE = "set_aside"


def refuse_foreign_manifest(folder: ResultsFolder, command: object) -> None:
    """``command`` is that which is about to write one, or None for the workflow."""
    file = folder.outdir / MANIFEST
    if folder.manifest and (owner := folder.manifest["config"].get("command")) != command:
        raise InputError(f"{file}, of {owner or 'the workflow'}, would be overwritten; choose another folder")
    if not folder.manifest and file.exists():
        try:
            read_sealed(folder.outdir, MANIFEST)
        except InputError as error:
            if isinstance(error, LaterFormat) or not folder.records:  # or else it is ours, and damaged
                raise InputError(f"{file} would be overwritten, and {error}") from None


def refuse_foreign_files(folder: ResultsFolder, tasks: list[Task], sources: dict[str, Path]) -> None:
    """Stop if these tasks would overwrite a file that icldyn did not write, or the run would move one that it reads.

    ``sources`` are those that it reads, by their names from the results folder.
    """
    outdir, cache = folder.outdir, Cache(folder.outdir)
    for name, source in sources.items():
        if name in folder.recorded or any(name in task.outputs for task in tasks):
            raise InputError(f"{source} would be overwritten, and this run reads it; move it out of {outdir}")
    foreign, explained = [], {*report_leftovers(folder)}
    for task in tasks:
        unknown = [
            name
            for name in task.outputs
            if os.path.lexists(outdir / name) and name not in folder.recorded and name not in explained
        ]
        if unknown and not (outdir / record_path(task.path)).exists():  # with a damaged record, they are set aside
            entry = cache.find(task.stage, task.key)
            hashes = dict(zip(task.outputs, entry.record["outputs"].values(), strict=True)) if entry else {}
            foreign += [str(outdir / name) for name in unknown if not matches(outdir / name, hashes.get(name, ""))]
    if foreign:
        others = f", and so would {len(foreign) - 1} more, such as {foreign[1]}" if foreign[1:] else ""
        raise InputError(
            f"{foreign[0]} would be overwritten{others}. icldyn has no record of writing it; move it, or choose "
            "another folder for the results"
        )


def secure(folder: ResultsFolder, paths: Iterable[str]) -> Iterator[str]:
    """Make these recorded tasks' files safe to delete. Yields a notice of each that had to be set aside."""
    cache = Cache(folder.outdir)
    for record in filter(None, map(folder.find, paths)):
        if not folder.is_intact(record):
            edited = [name for name, sha256 in record["outputs"].items() if not folder.matches(name, sha256)]
            yield from set_aside(folder.outdir, edited, "was changed after it was made")
            if not _is_held(cache, record) and stage_behind(record).model:
                yield from set_aside(folder.outdir, record["outputs"], "is what is left of a damaged training")
        elif not _is_held(cache, record) and stage_behind(record).cached:
            cache.add(Stored.in_place(folder.outdir, record))


def _is_held(cache: Cache, record: Record) -> bool:
    """The cache's record of the same bytes may be the later one, with other inputs."""
    if not (entry := cache.find(record["stage"], record["key"])):
        return False
    same = list(entry.record["outputs"].values()) == list(record["outputs"].values())
    return same and record.get("kept") in (None, entry.record.get("kept"))


def secure_outputs(folder: ResultsFolder, tasks: list[Task]) -> Iterator[str]:
    """The same for whatever lies at these tasks' paths."""
    yield from secure(folder, [task.path for task in tasks])
    damaged = [
        task for task in tasks if not folder.find(task.path) and (folder.outdir / record_path(task.path)).exists()
    ]
    names = [name for task in damaged for name in task.outputs if name not in folder.recorded]
    yield from set_aside(folder.outdir, names, "has a damaged record")


def withdraw_stale(outdir: Path) -> Iterator[str]:
    """Take all that the manifest has outdated from under the plain names. Yields notices."""
    folder = ResultsFolder(outdir)
    stale = [path for path in folder.records if folder.staleness(path)]
    yield from secure(folder, stale)
    for path in stale:
        for name in (*folder.records[path]["outputs"], record_path(path)):
            remove(outdir / name)
    requested = set(folder.manifest["requested"] if folder.manifest else ())
    gone = sorted((path for path in stale if path not in requested), key=lambda path: path.endswith((".h5", "tensors")))
    if any(plain_path(folder.records[path]) != path for path in gone):
        yield f"moved the earlier release's files to the cache; icldyn tidy {outdir} --delete frees them after the run"
    elif gone:
        yield (
            f"took away what is stale and not made again by this run: {', '.join(gone[:3])}"
            f"{f' and {len(gone) - 3} more' * (len(gone) > 3)}. The earlier settings bring it back from the cache"
        )


def set_aside(outdir: Path, names: Iterable[str], reason: str) -> Iterator[str]:
    for name in names:
        if os.path.lexists(outdir / name):
            places = (outdir / SET_ASIDE / str(number) / name for number in count(1))
            place = next(place for place in places if not os.path.lexists(place))
            place.parent.mkdir(parents=True, exist_ok=True)
            (outdir / name).rename(place)
            yield f"{name} {reason}, so it was moved to {place}"


def remove(file: Path) -> None:
    """With the folders that this leaves empty."""
    file.unlink(missing_ok=True)
    with suppress(OSError):
        os.removedirs(file.parent)
