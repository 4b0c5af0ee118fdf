"""Stored arrays → a figure's table → its pictures."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from icldyn.analysis.rebuild import ProductSettings, build_table, find_product
from icldyn.analysis.table import Figure
from icldyn.stages.shared.stage import Cost, Stage
from icldyn.store.atomic import write_bytes, write_text
from icldyn.store.formats.tables import VERSION, read_table
from icldyn.store.hashes import hash_file
from icldyn.store.stamp import stamp
from icldyn.store.task import Facts, Task

if TYPE_CHECKING:
    from icldyn.planning.study import Study


class Settings(ProductSettings):
    style: dict[str, Any]


def plan(study: "Study") -> None:
    from icldyn.planning.products import products

    if (style := study.config.figure_style.model_dump())["rc"]:
        from icldyn.figures.style import check_rc

        check_rc(style["rc"])
    for name, stem, task in products(study, figures=True):
        task["settings"]["style"] = style
        folder, slash, figure = stem.rpartition("/")
        outputs = [f"{folder}{slash}{{figure}}.{suffix}" for suffix in ("csv", "png", "pdf")]
        study.tables[name].append(study.plan.add(__name__, outputs, **task, rule="draw", figure=figure))


def run(task: Task[Settings], outdir: Path) -> Facts:
    from icldyn.figures import draw
    from icldyn.figures.geometry import geometry

    table_path, *pictures = (outdir / name for name in task.outputs)
    table = build_table(task.params, outdir)
    assert isinstance(table, Figure)
    write_text(table_path, table.csv())
    layout, style = table.layout(), task.params["style"]
    title = find_product(task.params).title if style["titles"] else ""
    width = style["width"] or (layout["size"][0] if style["rc"] else None)  # other fonts need another layout
    with draw.style(style["rc"]):
        figure = draw.draw(title, read_table(table_path), layout, width, style["notes"])
        layout["size"] = figure.get_size_inches().tolist()
        for picture in pictures:
            write_bytes(picture, draw.render(figure, picture.suffix[1:], stamp(hash_file(table_path))))
        return {"table_version": VERSION, "layout": layout, "geometry": geometry(figure, layout)}


STAGE = Stage(plan, run, after=("tabulate",), local=True, cost=lambda task, machine: Cost(disk_bytes=5e5))
