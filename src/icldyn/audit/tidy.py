"""``icldyn tidy``: finding what earlier configurations left behind."""

from pathlib import Path

from icldyn.store.lineage import ancestry
from icldyn.store.records import MANIFEST, ResultsFolder, read_sealed, record_path


def superseded(outdir: Path) -> list[Path]:
    """Recorded files that the latest configuration does not ask for, and that nothing it asks for was made from."""
    results, planned = ResultsFolder(outdir), read_sealed(outdir, MANIFEST)["keys"]
    kept = ancestry(results, [path for path in results.recorded if path in planned])
    names = [
        name
        for path in results.recorded
        if path not in kept
        for name in (*results.record(path)["outputs"], record_path(path))
    ]
    inside = outdir.resolve()
    return [
        outdir / name for name in names if (outdir / name).is_file() and inside in (outdir / name).resolve().parents
    ]
