"""Writing an excerpt of a results folder, to commit to a repository.

An excerpt has some of the figures, and the plain tables apart from those with a row for each state. It leaves out the
arrays, which are large, and so also the column ``sources``, which names them. It also leaves out any figure that shows
the raw data of the first paper's authors, which has no licence.
"""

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

ORIGIN = "origin.csv"  # says what made the results, and marks a folder as an excerpt
_PACKAGES = ("torch", "transformers", "numpy")  # those whose versions it lists


def write_excerpt(outdir: Path, target: Path, shown: Container[Path] = ()) -> int:
    """Write an excerpt to ``target``, in place of any earlier one, and return its size in bytes.

    The results must pass the audit. The excerpt has the figures that redraw the papers' own, and those whose paths in
    ``target`` are in ``shown``. A subfolder of ``target`` that holds another excerpt is left alone.
    """
    if target.exists() and any(target.iterdir()) and not (target / ORIGIN).exists():
        raise InputError(f"{target} holds something other than an excerpt; choose an empty or a new folder")
    files = dict(_excerpt_files(outdir, lambda picture: (target / picture).resolve() in shown))
    for name, content in files.items():
        write_bytes(target / name, content)
    other_excerpts = {origin.parent for origin in target.glob(f"*/{ORIGIN}")}
    for path in [*target.rglob("*.csv"), *target.rglob("*.png")]:
        if path.relative_to(target).as_posix() not in files and other_excerpts.isdisjoint(path.parents):
            path.unlink()
    return sum(map(len, files.values()))


def _excerpt_files(outdir: Path, is_shown: Callable[[str], bool]) -> Iterator[tuple[str, bytes]]:
    """Audit the results, and then give the name and content of each file of the excerpt."""
    audit = Audit(outdir)
    if problems := audit.run().problems:
        raise InputError(f"{outdir} fails its audit: {next(iter(problems))}")
    results = audit.results
    tables = list(filter(is_traced, results.record(PAGE)["params"]["tables"]))
    yield ORIGIN, _origin_table(results.ancestry(tables)).encode()
    for table in tables:
        record = results.record(table)
        path = outdir / table
        picture = table.removesuffix(".csv") + ".png"
        if not is_figure(record):
            yield table, frame_csv(read_frame(path, as_text=True).drop(columns="sources")).encode()
        elif (is_shown(picture) or _is_a_papers_figure(table, record)) and not _shows_published_data(record):
            # A figure has many rows, so all the columns that trace them are dropped. They are 90% of its table's size.
            yield table, frame_csv(read_frame(path, as_text=True)[list(FIGURE_COLUMNS)]).encode()
            yield picture, _in_fewer_colours(outdir / picture)


def _in_fewer_colours(png: Path) -> bytes:
    """Reduce a PNG to a palette of colours, and so to about a third of its size. The provenance tag is kept."""
    picture = Image.open(png)
    metadata = PngInfo()
    metadata.add_text("Description", picture.info["Description"])
    # The default method would merge a rare colour, such as one small dot's, into a common one.
    reduced = picture.convert("RGB").quantize(method=Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
    content = io.BytesIO()
    reduced.save(content, "png", optimize=True, pnginfo=metadata)
    return content.getvalue()


def _is_a_papers_figure(table: str, record: Record) -> bool:
    """Whether a figure redraws a numbered figure of a paper, for the first configured model or for LLaMA-13b."""
    entry = Entry.of(table, record)
    return bool(entry.number) and (entry.id == entry.product.name or entry.subject in LLAMA_13B)


def _shows_published_data(record: Record) -> bool:
    """Whether a figure plots the authors' series or distributions themselves.

    Those have no licence, so they may not be redistributed. Losses and statistics computed from them are our own.
    """
    needs = find_product(record["params"]).needs
    if not isinstance(needs, RunNeeds) or needs.summarises:
        return False
    plots_raw_data = any(kind in needs.uses for kind in ("series", "pdfs", "baselines"))
    return plots_raw_data and any(run.get("origin") for run in record["params"]["evidence"]["runs"])


def _origin_table(records: dict[str, Record]) -> str:
    """Write the CSV table that counts the results by their stage, model, code and versions of packages."""
    columns = ("stage", "model", "model_commit", "dtype", "commit", "code", "python", *_PACKAGES)
    rows = []
    for record in records.values():
        job = record["run"]
        model = [record["facts"].get(name) for name in ("model", "commit", "dtype")]
        commit = job["commit"][:12] if job["commit"] else ""
        if job["uncommitted"]:
            commit += " with uncommitted changes"
        packages = [job["packages"][name] for name in _PACKAGES]
        row = [record["stage"], *model, commit, code_that_ran(record)[:12], job["python"], *packages]
        rows.append(["" if value is None else value for value in row])  # pandas would drop a row with None
    counts = pd.DataFrame(rows, columns=columns).groupby(list(columns)).size()
    return frame_csv(cells(counts.reset_index(name="tasks")))
