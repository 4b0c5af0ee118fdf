"""Figures and tables → the HTML report and the files for a manuscript."""

from pathlib import Path

from icldyn.report import manuscript
from icldyn.report.page import PAGE, data_path, is_traced, page
from icldyn.report.rows import data_script
from icldyn.store.atomic import write_text
from icldyn.store.formats.tables import read_table
from icldyn.store.records import ResultsFolder
from icldyn.store.task import Facts, Task


def run(task: Task, outdir: Path) -> Facts:
    results, tables = ResultsFolder(outdir), task.params["tables"]
    rows = {table: read_table(outdir / table) for table in tables if is_traced(table)}
    target = (outdir / task.path).parents[PAGE.count("/")]
    for table, table_rows in rows.items():
        write_text(target / data_path(table), data_script(results, table, table_rows))
        if table in manuscript.TABLES:
            printed = manuscript.printed_rows(table, table_rows, results.record(table))
            write_text(target / manuscript.tex_path(table), manuscript.booktabs(table, printed))
    write_text(target / manuscript.NUMBERS, manuscript.numbers(rows))
    write_text(target / PAGE, page(results, task.params["preset"], tables, rows))
    return {}
