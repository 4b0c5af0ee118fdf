"""Figures and tables → the HTML report and the files for a manuscript."""

from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from icldyn.analysis.rebuild import open_evidence
from icldyn.locations import PACKAGE
from icldyn.report import manuscript
from icldyn.report.page import PAGE, data_path, is_traced, page
from icldyn.report.rows import data_script
from icldyn.stages.shared.stage import Stage
from icldyn.store.atomic import write_text
from icldyn.store.formats.tables import read_table
from icldyn.store.hashes import hash_file
from icldyn.store.records import ResultsFolder
from icldyn.store.task import Facts, Task

if TYPE_CHECKING:
    from icldyn.planning.study import Study


class Settings(TypedDict):
    preset: str
    tables: list[str]
    templates: dict[str, str]  # their hashes


def plan(study: "Study") -> None:
    if study.alone:
        return
    left = study.on_request()
    tables = [path for name in study.selected() if name not in left for path in study.tables[name]]
    outputs = [
        PAGE,
        manuscript.NUMBERS,
        *(manuscript.tex_path(table) for table in tables if table in manuscript.TABLES),
    ]
    outputs += [data_path(table) for table in tables if is_traced(table)]
    templates = {path.name: hash_file(path) for path in (PACKAGE / "report" / "templates").iterdir()}
    settings = Settings(preset=study.config.preset, tables=tables, templates=templates)
    study.report = study.plan.add(__name__, outputs, settings, tables, rule="write_report")


def run(task: Task[Settings], outdir: Path) -> Facts:
    results, tables = ResultsFolder(outdir), task.params["tables"]
    rows = {table: read_table(outdir / table) for table in tables if is_traced(table)}
    target = (outdir / task.path).parents[PAGE.count("/")]
    for table, table_rows in rows.items():
        write_text(target / data_path(table), data_script(results, table, table_rows))
        if table in manuscript.TABLES:
            evidence = open_evidence(results.record(table)["params"], outdir)
            printed = manuscript.printed_rows(table, table_rows, evidence)
            write_text(target / manuscript.tex_path(table), manuscript.booktabs(table, printed))
    write_text(target / manuscript.NUMBERS, manuscript.numbers(rows))
    write_text(target / PAGE, page(results, task.params["preset"], tables, rows))
    return {}


# It quotes other tasks' records, which its key does not cover. So it is made afresh, in a second.
STAGE = Stage(plan, run, after=("figure",), local=True, cached=False)
