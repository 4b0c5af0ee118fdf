"""The files in a results folder that no record accounts for."""

import os
from collections.abc import Iterable
from pathlib import Path

from icldyn.stages.shared.clearing import SET_ASIDE
from icldyn.store.cache import CACHE
from icldyn.store.records import DOWNLOADS, JOBS, MANIFEST, ResultsFolder, record_path
from icldyn.store.releases import report_leftovers
from icldyn.store.task import CHECKPOINTS

NOT_OURS, OLD_REPORT = "not ours", "stale, from an earlier report"
KINDS = {
    SET_ASIDE: "set aside by a run",
    DOWNLOADS: "downloads, checked when a run reads them",
    CHECKPOINTS: "the state of an unfinished training",
}


def unrecorded(folder: ResultsFolder, damaged: Iterable[str] = ()) -> dict[str, str]:
    """Each with what it is. ``damaged`` are tasks whose records cannot be read, which is reported elsewhere."""
    known = {MANIFEST, *damaged, *map(record_path, [*folder.records, *damaged])}
    known |= {name for record in folder.records.values() for name in record["outputs"]}
    found, leftovers = {}, set(report_leftovers(folder))
    for parent, folders, files in os.walk(folder.outdir):
        folders[:] = [name for name in folders if name not in (CACHE, JOBS)]
        for name in {Path(parent, file).relative_to(folder.outdir).as_posix() for file in files} - known:
            kind = next((kind for place, kind in KINDS.items() if name.startswith(f"{place}/")), NOT_OURS)
            found[name] = OLD_REPORT if name in leftovers else kind
    return dict(sorted(found.items()))
