"""Filling in the report's one page, and naming the scripts of rows that lie beside it."""

from functools import partial

from jinja2 import Environment, PackageLoader, StrictUndefined

from icldyn.analysis.digits import rounded
from icldyn.report import better_model, outline, scale, verdicts
from icldyn.report.entries import Entry
from icldyn.report.forecasters import described_forecasters
from icldyn.report.graph import stage_graph
from icldyn.store.formats.tables import Row
from icldyn.store.records import ResultsFolder

PAGE = "report/index.html"


def is_traced(table: str) -> bool:
    """Say whether the page can list and trace a table's rows. A table with a row per state is only a download."""
    return table != "losses.csv" and not table.startswith("data/predictions")


def data_path(table: str) -> str:
    """Give the path of the script that holds a table's rows."""
    return f"report/data/{table.removesuffix('.csv').replace('/', '.')}.js"


def page(results: ResultsFolder, preset: str, tables: list[str], rows: dict[str, list[Row]]) -> str:
    """Write the page's HTML. ``tables`` are the paths of its tables, and ``rows`` has their rows by path."""
    entries = [Entry.of(table, results.record(table)) for table in tables]
    copies = outline.by_product(entries)
    papers_grids = verdicts.grids(verdicts.PAPERS, copies, rows)
    our_grids = verdicts.grids(verdicts.OURS, copies, rows)
    shown_at_top = {outline.MAIN_FIGURE, *(grid.entry.product.name for grid in papers_grids + our_grids)}
    comparisons = []
    for entry in copies.get(better_model.PRODUCT, ()):
        comparisons += better_model.model_comparisons(entry, rows.get(entry.table, []))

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
        "figures_of": partial(_figures_of, copies),
        "relation_to_paper": scale.relation_to_paper,
    }
    return environment.get_template("index.html").render(
        preset=preset,
        language_models=scale.model_scales(entries),
        data_files=scale.data_files(entries),
        solvers=scale.solvers(entries),
        studies={entry.product.study for entry in entries},
        forecasters=described_forecasters(entries),
        papers=papers_grids,
        ours=our_grids,
        main_figure=copies.get(outline.MAIN_FIGURE),
        comparisons=comparisons,
        chain_sizes_figure=copies.get(better_model.CHAIN_SIZES_FIGURE),
        chapters=outline.chapters([members for name, members in copies.items() if name not in shown_at_top]),
    )


def _figures_of(copies: dict[str, outline.Copies], entry: Entry) -> list[Entry]:
    """List the figures that are made along with a plain table, so that its caption can link to them."""
    if entry.size:  # a figure
        return []
    firsts = [members[0] for members in copies.values()]
    return [figure for figure in firsts if figure.size and figure.product.comes_with == entry.product.name]
