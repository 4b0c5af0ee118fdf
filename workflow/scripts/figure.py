"""Stored arrays → a figure's table → its pictures."""

from functools import partial
from pathlib import Path
from typing import Any

from icldyn.analysis.rebuild import build_table, find_product
from icldyn.analysis.table import Figure
from icldyn.store.atomic import write_bytes, write_text
from icldyn.store.formats.tables import VERSION, read_table
from icldyn.store.hashes import hash_file
from icldyn.store.job import job_of
from icldyn.store.records import Facts
from icldyn.store.stamp import stamp


def figure(outdir: Path, arrays: list[Path], table_file: Path, pictures: list[Path], **settings: Any) -> Facts:
    """The builder finds the ``arrays`` by the paths in its evidence, as it does in the audit."""
    from icldyn.figures import draw  # Matplotlib is imported only if the cache lacks the figure
    from icldyn.figures.geometry import geometry

    table = build_table(settings, outdir)
    assert isinstance(table, Figure)
    write_text(table_file, table.csv())

    layout, style = table.layout(), settings["style"]
    title = find_product(settings).title if style["titles"] else ""
    width = style["width"] or (layout["size"][0] if style["rc"] else None)  # other fonts need another layout
    with draw.style(style["rc"]):
        drawn = draw.draw(title, read_table(table_file), layout, width, style["notes"])
        layout["size"] = drawn.get_size_inches().tolist()
        for picture in pictures:
            write_bytes(picture, draw.render(drawn, picture.suffix[1:], stamp(hash_file(table_file))))
        return {"table_version": VERSION, "layout": layout, "geometry": geometry(drawn, layout)}


if __name__ == "__main__":
    with job_of(snakemake) as job:
        job.make(
            partial(figure, job.outdir),
            reads=[snakemake.input.arrays],
            writes=[snakemake.output.table, [snakemake.output.png, snakemake.output.pdf]],
            settings=snakemake.params.settings | {"evidence": snakemake.params.evidence},
        )
