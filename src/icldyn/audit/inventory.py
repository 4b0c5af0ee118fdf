"""The files in a results folder that no record accounts for."""

import os
from collections.abc import Iterable
from pathlib import Path

from icldyn.store import earlier
from icldyn.store.cache import CACHE
from icldyn.store.records import DOWNLOADS, JOBS, MANIFEST, ResultsFolder, record_path

DOWNLOADED = "the authors' files, which the workflow checks when it reads them"


def unrecorded(folder: ResultsFolder, damaged: Iterable[str] = ()) -> dict[str, str]:
    """List the files that no record accounts for, each with a phrase that says what kind of file it is.

    The cache and the folder of jobs are not searched. ``damaged`` are results that the caller already reports as
    faulty. They and their records are not listed again.
    """
    known = {MANIFEST, *damaged, *map(record_path, [*folder.records, *damaged])}
    known |= {name for record in folder.records.values() for name in record["outputs"]}
    present = set()
    for parent, folders, files in os.walk(folder.outdir):
        folders[:] = [name for name in folders if name not in (CACHE, JOBS)]
        present |= {Path(parent, file).relative_to(folder.outdir).as_posix() for file in files}
    return {name: _kind(name) for name in sorted(present - known)}


def _kind(name: str) -> str:
    if name.startswith(f"{DOWNLOADS}/"):
        return DOWNLOADED
    return "left by an earlier release" if name.startswith(earlier.OLD_FOLDERS) else "not made by icldyn"
