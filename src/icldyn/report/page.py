"""The report: one page, and a script of rows per table that the page loads only when a number is clicked.

They are scripts and not JSON because a page opened from a file may load the one and not fetch the other.
"""

import json
from pathlib import Path, PurePosixPath
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from icldyn.analysis.rebuild import find_product
from icldyn.report.graph import stage_graph
from icldyn.store.formats.tables import Row, number
from icldyn.store.lineage import ancestry, describe, makers, sources_of, value_of
from icldyn.store.records import ResultsFolder

PAGE = "report/index.html"
VERDICTS = ("claims/dynamics.csv", "claims/ode.csv", "claims/ode_controls.csv")


def is_traced(table: str) -> bool:
    """A table with a row per state is too long for a page, and is only offered for download."""
    return table != "losses.csv" and not table.startswith("data/predictions")


def data_path(table: str) -> str:
    return f"report/data/{table.removesuffix('.csv').replace('/', '.')}.js"


def data_script(results: ResultsFolder, table: str, rows: list[Row]) -> str:
    """A table's rows with their sources, where they lie in the picture, and every task above them."""
    record = results.record(table)
    tasks = {
        path: {"stage": task["stage"], "about": describe(task), "inputs": list(task["inputs"])}
        for path, task in ancestry(results, [table]).items()
    }
    columns = [name for name in rows[0] if name not in ("sources", "parts")] if rows else []
    data = {
        "columns": columns,
        "rows": [[row[name] for name in columns] for row in rows],
        "values": [value_of(row, record) for row in rows],
        "sources": [[list(source.values()) for source in sources_of(row)] for row in rows],
        "geometry": record["facts"].get("geometry"),
        "makers": makers(results, record),
        "tasks": tasks,
    }
    return f"icldynLoaded({json.dumps(table)}, {json.dumps(data, separators=(',', ':'))});\n"


def _short(text: str) -> str:
    value = number(text)
    return text if value is None else f"{value:.3g}"


def page(results: ResultsFolder, preset: str, tables: list[str], rows: dict[str, list[Row]]) -> str:
    entries: list[dict[str, Any]] = []
    for table in tables:
        record = results.record(table)
        product = find_product(record["params"])
        entries.append(
            {
                "table": table,
                "id": PurePosixPath(table).stem if "{id}" in (product.path or "{id}") else product.name,
                "title": product.title,
                "caption": product.caption,
                "size": record["facts"].get("layout", {}).get("size"),
                "data": None if not is_traced(table) else Path(data_path(table)).relative_to("report").as_posix(),
                "rows": sorted(rows[table], key=lambda row: int(row["claim"])) if table in VERDICTS else None,
                "graph": stage_graph(ancestry(results, [table])),
            }
        )
    environment = Environment(loader=PackageLoader("icldyn.report"), autoescape=True, undefined=StrictUndefined)
    environment.filters["short"] = _short
    return environment.get_template("index.html").render(
        preset=preset,
        claims=sorted((entry for entry in entries if entry["rows"]), key=lambda entry: VERDICTS.index(entry["table"])),
        figures=[entry for entry in entries if entry["size"]],
        tables=[entry for entry in entries if not entry["size"] and not entry["rows"]],
    )
