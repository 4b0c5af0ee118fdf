"""Stored arrays → a figure's table → its pictures."""

from pathlib import Path

from icldyn.atomic import write_bytes, write_text
from icldyn.figures import draw
from icldyn.figures.rebuild import build_table, find_product
from icldyn.figures.table import Figure
from icldyn.formats.tables import VERSION, read_table
from icldyn.provenance.hashes import hash_file
from icldyn.provenance.stamp import stamp
from icldyn.task import Facts, Task


def run(task: Task, outdir: Path) -> Facts:
    table_path, *pictures = (outdir / name for name in task.outputs)
    table = build_table(task.params, outdir)
    assert isinstance(table, Figure)
    write_text(table_path, table.csv())
    layout = table.layout()
    with draw.style():
        figure = draw.draw(find_product(task.params).title, read_table(table_path), layout)
        for picture in pictures:
            write_bytes(picture, draw.render(figure, picture.suffix[1:], stamp(hash_file(table_path))))
    return {"table_version": VERSION, "layout": layout, "geometry": draw.geometry(figure, layout)}
