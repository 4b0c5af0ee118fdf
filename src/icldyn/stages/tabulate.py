"""Stored arrays → a table of results."""

from pathlib import Path

from icldyn.atomic import write_text
from icldyn.figures.rebuild import build_table
from icldyn.formats.tables import VERSION
from icldyn.task import Facts, Task


def run(task: Task, outdir: Path) -> Facts:
    table = build_table(task.params, outdir)
    write_text(outdir / task.path, table.csv())
    return {"table_version": VERSION, "value_column": table.value}
