"""The part of a results folder that is small, and free, enough to keep in a repository."""

import io
from collections.abc import Callable, Container, Iterator
from pathlib import Path

import pandas as pd
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from icldyn.analysis.product import RunNeeds
from icldyn.analysis.rebuild import find_product
from icldyn.analysis.table import FIGURE_COLUMNS
from icldyn.audit.check import Audit
from icldyn.errors import InputError
from icldyn.published.paper import LLAMA_13B
from icldyn.report.entries import Entry
from icldyn.report.page import PAGE, is_traced
from icldyn.store.atomic import write_bytes
from icldyn.store.formats.frames import cells, frame_csv, read_frame
from icldyn.store.lineage import code_that_ran
from icldyn.store.records import is_figure
from icldyn.store.seals import Record

ORIGIN = "origin.csv"


def write_excerpt(outdir: Path, target: Path, shown: Container[Path] = ()) -> int:
    """Replace an earlier excerpt in ``target``, if the results pass the audit. Returns its size in bytes.

    Of the figures it takes the papers' own, and those whose pictures are ``shown`` there. A folder in ``target`` that
    holds another excerpt is left alone.
    """
    if target.exists() and any(target.iterdir()) and not (target / ORIGIN).exists():
        raise InputError(f"{target} holds something other than an excerpt")
    files = dict(_files(outdir, lambda picture: (target / picture).resolve() in shown))
    for name, content in files.items():
        write_bytes(target / name, content)
    others = {origin.parent for origin in target.glob(f"*/{ORIGIN}")}
    for path in [*target.rglob("*.csv"), *target.rglob("*.png")]:
        if path.relative_to(target).as_posix() not in files and others.isdisjoint(path.parents):
            path.unlink()
    return sum(map(len, files.values()))


def _files(outdir: Path, is_shown: Callable[[str], bool]) -> Iterator[tuple[str, bytes]]:
    audit = Audit(outdir)
    if problems := audit.run().problems:
        raise InputError(f"{outdir} fails its audit: {next(iter(problems))}")
    results = audit.results
    tables = list(filter(is_traced, results.record(PAGE)["params"]["tables"]))
    yield ORIGIN, _origin(results.ancestry(tables)).encode()
    for table in tables:
        record, path, picture = results.record(table), outdir / table, table.removesuffix(".csv") + ".png"
        if not is_figure(record):
            yield table, path.read_bytes()
        elif (is_shown(picture) or _is_the_papers(table, record)) and not _shows_published_data(record):
            # The rows' traces would be nine tenths of the size, and name files that are not here.
            yield table, frame_csv(read_frame(path, as_text=True)[list(FIGURE_COLUMNS)]).encode()
            yield picture, _in_fewer_colours(outdir / picture)


def _in_fewer_colours(png: Path) -> bytes:
    """A third of the size, with the same stamp."""
    picture, text, saved = Image.open(png), PngInfo(), io.BytesIO()
    text.add_text("Description", picture.info["Description"])
    # The default method would merge a rare colour, such as one small dot's, into a common one.
    fewer = picture.convert("RGB").quantize(method=Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
    fewer.save(saved, "png", optimize=True, pnginfo=text)
    return saved.getvalue()


def _is_the_papers(table: str, record: Record) -> bool:
    """A numbered figure, of the first model or of the paper's."""
    entry = Entry.of(table, record)
    return bool(entry.number) and (entry.id == entry.product.name or entry.subject in LLAMA_13B)


def _shows_published_data(record: Record) -> bool:
    """The authors' series and PDFs have no licence. Losses and statistics computed from them are ours."""
    needs = find_product(record["params"]).needs
    raw = isinstance(needs, RunNeeds) and not needs.summarises and bool({*needs.uses} & {"series", "pdfs", "baselines"})
    return raw and any(run.get("origin") for run in record["params"]["evidence"]["runs"])


def _origin(records: dict[str, Record]) -> str:
    """With what code, models and packages each stage ran."""
    columns = ("stage", "model", "model_commit", "dtype", "commit", "code", "python", "torch", "transformers", "numpy")
    rows = []
    for record in records.values():
        facts, run = record["facts"], record["run"]
        model = [facts.get(name) or "" for name in ("model", "commit", "dtype")]
        commit = (run["commit"] or "")[:12]
        if run["uncommitted"]:
            commit += " with uncommitted changes"
        packages = [run["packages"][name] or "" for name in columns[-3:]]
        rows.append([record["stage"], *model, commit, code_that_ran(record)[:12], run["python"], *packages])
    counts = pd.DataFrame(rows, columns=columns).groupby(list(columns)).size()
    return frame_csv(cells(counts.reset_index(name="tasks")))
