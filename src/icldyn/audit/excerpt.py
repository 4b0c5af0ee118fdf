"""The part of a results folder that is small, and free, enough to keep in a repository."""

import io
from collections.abc import Iterator, Sequence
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
from icldyn.report.page import PAGE, is_traced
from icldyn.store.atomic import write_bytes
from icldyn.store.formats.frames import cells, frame_csv, read_frame
from icldyn.store.lineage import ancestry, code_that_ran
from icldyn.store.records import Record, is_figure

MOST_BYTES = 15_000_000
ORIGIN = "origin.csv"


def write_excerpt(outdir: Path, target: Path, further: Sequence[Path] = ()) -> int:
    """Replace an earlier excerpt in ``target``, if the results pass the audit. Returns its size in bytes.

    Each of the ``further`` results folders gets a folder of its own name there.
    """
    if target.exists() and any(target.iterdir()) and not (target / ORIGIN).exists():
        raise InputError(f"{target} holds something other than an excerpt")
    files = dict(_files(outdir))
    files |= {f"{folder.name}/{name}": content for folder in further for name, content in _files(folder)}
    if (size := sum(map(len, files.values()))) > MOST_BYTES:
        raise InputError(f"the excerpt would take {size / 1e6:.1f} MB, and the limit is {MOST_BYTES / 1e6:.0f}")
    for name, content in files.items():
        write_bytes(target / name, content)
    for path in [*target.rglob("*.csv"), *target.rglob("*.png")]:
        if path.relative_to(target).as_posix() not in files:
            path.unlink()
    return size


def _files(outdir: Path) -> Iterator[tuple[str, bytes]]:
    audit = Audit(outdir)
    if problems := audit.run().problems:
        raise InputError(f"{outdir} fails its audit: {next(iter(problems))}")
    results = audit.results
    tables = list(filter(is_traced, results.record(PAGE)["params"]["tables"]))
    yield ORIGIN, _origin(ancestry(results, tables)).encode()
    for table in tables:
        record, path = results.record(table), outdir / table
        if not is_figure(record):
            yield table, path.read_bytes()
        elif not (_shows_published_data(record) or _is_minor_copy(table, record)):
            # The rows' traces would be nine tenths of the size, and name files that are not here.
            yield table, frame_csv(read_frame(path, as_text=True)[list(FIGURE_COLUMNS)]).encode()
            yield table.removesuffix(".csv") + ".png", _in_fewer_colours(path.with_suffix(".png"))


def _in_fewer_colours(png: Path) -> bytes:
    """A third of the size, with the same stamp."""
    picture, text, saved = Image.open(png), PngInfo(), io.BytesIO()
    text.add_text("Description", picture.info["Description"])
    # The default method would merge a rare colour, such as one small dot's, into a common one.
    fewer = picture.convert("RGB").quantize(method=Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
    fewer.save(saved, "png", optimize=True, pnginfo=text)
    return saved.getvalue()


def _is_minor_copy(table: str, record: Record) -> bool:
    """A figure's copy for a model that is neither the first nor the paper's. Figures of all models show that one."""
    product = find_product(record["params"])
    if getattr(product.needs, "scope", None) != "each" or table == f"figures/{product.name}.csv":
        return False
    return record["params"]["evidence"]["runs"][0]["model"] not in LLAMA_13B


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
        commit = (run["commit"] or "")[:12] + " with uncommitted changes" * bool(run["uncommitted"])
        packages = [run["packages"][name] or "" for name in columns[-3:]]
        rows.append([record["stage"], *model, commit, code_that_ran(record)[:12], run["python"], *packages])
    counts = pd.DataFrame(rows, columns=columns).groupby(list(columns)).size()
    return frame_csv(cells(counts.reset_index(name="tasks")))
