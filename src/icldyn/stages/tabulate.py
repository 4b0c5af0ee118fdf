"""Stored arrays → a table of results."""

from pathlib import Path
from typing import TYPE_CHECKING

from icldyn.analysis.rebuild import ProductSettings, build_table
from icldyn.stages.shared.stage import Cost, Stage
from icldyn.store.atomic import write_text
from icldyn.store.formats.tables import VERSION
from icldyn.store.task import Facts, Task

if TYPE_CHECKING:
    from icldyn.planning.study import Study


def plan(study: "Study") -> None:
    from icldyn.planning.products import products

    for name, stem, task in products(study, figures=False):
        study.tables[name].append(study.plan.add(__name__, ["{table}.csv"], **task, table=stem))


def run(task: Task[ProductSettings], outdir: Path) -> Facts:
    table = build_table(task.params, outdir)
    write_text(outdir / task.path, table.csv())
    return {"table_version": VERSION, "value_column": table.value}


STAGE = Stage(
    plan,
    run,
    after=("score", "score_baselines", "law_ahead", "fit_surrogates", "score_user_series", "evaluate_hidden"),
    local=True,
    cost=lambda task, machine: Cost(disk_bytes=5e5),
)
