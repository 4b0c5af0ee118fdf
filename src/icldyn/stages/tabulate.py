"""Stored arrays → a table of results."""

from pathlib import Path

from icldyn.analysis.rebuild import build_table
from icldyn.store.atomic import write_text
from icldyn.store.formats.tables import VERSION
from icldyn.store.task import Facts, Task


def run(task: Task, outdir: Path) -> Facts:
    table = build_table(task.params, outdir)
    write_text(outdir / task.path, table.csv())
    return {"table_version": VERSION, "value_column": table.value}
