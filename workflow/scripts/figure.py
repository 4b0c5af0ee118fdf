"""Build a figure's table from stored arrays, and draw its pictures from that table alone."""

from functools import partial
from pathlib import Path
from typing import Any

from icldyn.analysis.rebuild import build_table, find_product
from icldyn.analysis.table import Figure
from icldyn.store.atomic import write_bytes, write_text
from icldyn.store.formats.tables import VERSION, read_table
from icldyn.store.hashes import hash_file
from icldyn.store.job import job_of
from icldyn.store.provenance_tag import provenance_tag
from icldyn.store.records import Facts


def figure(outdir: Path, arrays: list[Path], table_file: Path, pictures: list[Path], **settings: Any) -> Facts:
    """Write the table and the pictures. The facts say how the figure is laid out, which the report needs.

    ``arrays`` is not used. The builder opens those files by their paths in ``settings["evidence"]``, as it does in
    ``icldyn audit``, which recomputes every table.
    """
    from icldyn.figures import draw  # Matplotlib is imported only on a cache miss
    from icldyn.figures.geometry import geometry

    table = build_table(settings, outdir)
    assert isinstance(table, Figure)
    write_text(table_file, table.csv())

    layout = table.layout()
    style = settings["style"]
    title = find_product(settings).title if style["titles"] else ""
    width = style["width"] if style["width"] else None
    if width is None and style["rc"]:
        # The user's Matplotlib settings may change the fonts. Giving a width makes the figure be laid out anew.
        width = layout["size"][0]
    with draw.style(style["rc"]):
        drawn = draw.draw(title, read_table(table_file), layout, width, style["notes"])
        layout["size"] = drawn.get_size_inches().tolist()
        tag = provenance_tag(hash_file(table_file))
        for picture in pictures:
            write_bytes(picture, draw.render(drawn, picture.suffix.removeprefix("."), tag))
        return {"table_version": VERSION, "layout": layout, "geometry": geometry(drawn, layout)}


if __name__ == "__main__":
    with job_of(snakemake) as job:
        job.make(
            partial(figure, job.outdir),
            reads=[snakemake.input.arrays],
            writes=[snakemake.output.table, [snakemake.output.png, snakemake.output.pdf]],
            settings=snakemake.params.settings | {"evidence": snakemake.params.evidence},
        )
