"""Stored arrays → a figure's table → its pictures."""

from pathlib import Path

from icldyn.analysis.rebuild import build_table, find_product
from icldyn.analysis.table import Figure
from icldyn.figures import draw
from icldyn.figures.geometry import geometry
from icldyn.store.atomic import write_bytes, write_text
from icldyn.store.formats.tables import VERSION, read_table
from icldyn.store.hashes import hash_file
from icldyn.store.stamp import stamp
from icldyn.store.task import Facts, Task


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
    return {"table_version": VERSION, "layout": layout, "geometry": geometry(figure, layout)}
