"""The report's one page, and which tables have a script of rows beside it."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from icldyn.analysis.digits import rounded
from icldyn.report import outline, scale, verdicts
from icldyn.report.entries import Entry
from icldyn.report.graph import stage_graph
from icldyn.store.formats.tables import Row
from icldyn.store.records import ResultsFolder

PAGE = "report/index.html"


def is_traced(table: str) -> bool:
    """A table with a row per state is too long for a page, and is only offered for download."""
    return table != "losses.csv" and not table.startswith("data/predictions")


def data_path(table: str) -> str:
    return f"report/data/{table.removesuffix('.csv').replace('/', '.')}.js"


def page(results: ResultsFolder, preset: str, tables: list[str], rows: dict[str, list[Row]]) -> str:
    entries = [Entry.of(table, results.record(table)) for table in tables]
    copies = outline.by_product(entries)
    papers, ours = (verdicts.grids(products, copies, rows) for products in (verdicts.PAPERS, verdicts.OURS))
    leading = {outline.MAIN_FIGURE, *(grid.entry.product.name for grid in papers + ours)}
    environment = Environment(
        loader=PackageLoader("icldyn.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["rounded"] = rounded
    environment.globals |= {
        "graph_of": lambda table: stage_graph(results.ancestry([table])),
        "script_of": lambda table: data_path(table).removeprefix("report/") if is_traced(table) else None,
        "companions": lambda entry: [
            members[0]
            for members in copies.values()
            if not entry.size and members[0].size and members[0].product.comes_with == entry.product.name
        ],
        "standing": scale.standing,
    }
    return environment.get_template("index.html").render(
        preset=preset,
        readers=scale.readers(entries),
        data_files=scale.data_files(entries),
        solvers=scale.solvers(entries),
        papers=papers,
        ours=ours,
        main_figure=copies.get(outline.MAIN_FIGURE),
        chapters=outline.chapters([members for name, members in copies.items() if name not in leading]),
    )
