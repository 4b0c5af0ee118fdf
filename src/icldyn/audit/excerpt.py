"""The part of a results folder that is small, and free, enough to keep in a repository."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from icldyn.analysis.product import RunNeeds
from icldyn.analysis.rebuild import find_product
from icldyn.analysis.table import FIGURE_COLUMNS
from icldyn.audit.check import Audit
from icldyn.errors import InputError
from icldyn.report.page import PAGE, is_traced
from icldyn.store.atomic import write_bytes
from icldyn.store.formats.tables import read_table, to_csv
from icldyn.store.lineage import ancestry
from icldyn.store.records import Record, ResultsFolder

MOST_BYTES = 15_000_000
ORIGIN = "origin.csv"


def write_excerpt(outdir: Path, target: Path) -> int:
    """Replace an earlier excerpt in ``target``, if the results pass the audit. Returns its size in bytes."""
    if target.exists() and any(target.iterdir()) and not (target / ORIGIN).exists():
        raise InputError(f"{target} holds something other than an excerpt")
    audit = Audit(outdir)
    if problems := audit.run().problems:
        raise InputError(f"{outdir} fails its audit: {next(iter(problems))}")
    files = dict(_files(audit.results))
    if (size := sum(map(len, files.values()))) > MOST_BYTES:
        raise InputError(f"the excerpt would take {size / 1e6:.1f} MB, and the limit is {MOST_BYTES / 1e6:.0f}")
    for name, content in files.items():
        write_bytes(target / name, content)
    for path in [*target.rglob("*.csv"), *target.rglob("*.png")]:
        if path.relative_to(target).as_posix() not in files:
            path.unlink()
    return size


def _files(results: ResultsFolder) -> Iterator[tuple[str, bytes]]:
    tables = [own for own in results.record(PAGE)["params"]["tables"] if is_traced(own)]
    yield ORIGIN, _origin(ancestry(results, tables)).encode()
    for table in tables:
        record, path = results.record(table), results.outdir / table
        if record["stage"] != "figure":
            yield table, path.read_bytes()
        elif not _shows_published_data(record):
            # The rows' traces would be nine tenths of the size, and name files that are not here.
            yield table, to_csv(FIGURE_COLUMNS, read_table(path)).encode()
            yield table.removesuffix(".csv") + ".png", path.with_suffix(".png").read_bytes()


def _shows_published_data(record: Record) -> bool:
    """The authors' series and PDFs have no licence. Losses computed from them are ours."""
    needs = find_product(record["params"]).needs
    raw = isinstance(needs, RunNeeds) and bool(set(needs.uses) - {"losses", "baseline_losses"})
    return raw and any(run.get("origin") for run in record["params"]["evidence"]["runs"])


def _origin(records: dict[str, Record]) -> str:
    """With what code, models and packages each stage ran."""
    columns = ("stage", "model", "model_commit", "dtype", "commit", "code", "python", "torch", "transformers", "numpy")
    counts: dict[tuple[str, ...], int] = defaultdict(int)
    for record in records.values():
        facts, run = record["facts"], record["run"]
        model = [facts.get(name) or "" for name in ("model", "commit", "dtype")]
        commit = (run["commit"] or "")[:12] + " with uncommitted changes" * bool(run["uncommitted"])
        packages = [run["packages"][name] or "" for name in columns[-3:]]
        counts[record["stage"], *model, commit, record["code"]["version"][:12], run["python"], *packages] += 1
    rows = [dict(zip(columns, own, strict=True)) | {"tasks": count} for own, count in sorted(counts.items())]
    return to_csv([*columns, "tasks"], rows)
