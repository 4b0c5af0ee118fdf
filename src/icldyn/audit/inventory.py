"""The files in a results folder that no record accounts for."""

import os
from collections.abc import Iterable
from pathlib import Path

from icldyn.store import earlier
from icldyn.store.cache import CACHE
from icldyn.store.records import DOWNLOADS, JOBS, MANIFEST, ResultsFolder, record_path

DOWNLOADED = "downloads, checked when a run reads them"


def unrecorded(folder: ResultsFolder, damaged: Iterable[str] = ()) -> dict[str, str]:
    """List them, each with what it is. ``damaged`` are files whose records cannot be read, which is said elsewhere."""
    known = {MANIFEST, *damaged, *map(record_path, [*folder.records, *damaged])}
    known |= {name for record in folder.records.values() for name in record["outputs"]}
    found = set()
    for parent, folders, files in os.walk(folder.outdir):
        folders[:] = [name for name in folders if name not in (CACHE, JOBS)]
        found |= {Path(parent, file).relative_to(folder.outdir).as_posix() for file in files}
    return {name: _kind(name) for name in sorted(found - known)}


def _kind(name: str) -> str:
    if name.startswith(f"{DOWNLOADS}/"):
        return DOWNLOADED
    return "left by an earlier release" if name.startswith(earlier.FOLDERS) else "not ours"
