"""A table's rows as a script, which the page loads only when it needs them.

They are scripts and not JSON because a page opened from a file may load the one and not fetch the other.
"""

import json
from collections import Counter
from typing import Any

from icldyn.store.formats.tables import Row, words_of
from icldyn.store.lineage import ancestry, describe, makers, seeds, sources_of, value_of
from icldyn.store.records import Record, ResultsFolder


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
        "valueColumn": record["facts"].get("value_column"),
        "sources": [[list(source.values()) for source in sources_of(row)] for row in rows],
        "makers": makers(results, record),
        "seeds": seeds(results, record),
        "tasks": tasks,
    }
    if "geometry" in record["facts"]:
        data |= {"panels": _panels(record), "words": {row["row"]: words_of(row) for row in rows if row["text"]}}
        data["legendBoxes"] = _legend_boxes(record, rows)
    return f"icldynLoaded({json.dumps(table)}, {json.dumps(data, separators=(',', ':'))});\n"


def _panels(record: Record) -> dict[str, dict[str, Any]]:
    """Each panel's place and labels. One that leaves an axis' label to its neighbour takes it from there."""
    panels = record["facts"]["layout"]["panels"]

    def label(panel: dict[str, Any], name: str, line: str) -> str:
        return next((other[name] for other in (panel, *panels) if other[name] and other[line] == panel[line]), name[0])

    return {
        panel["name"]: record["facts"]["geometry"][panel["name"]]
        | {"xlabel": label(panel, "xlabel", "column"), "ylabel": label(panel, "ylabel", "row")}
        | {name: panel[name] for name in ("colourbar", "titled", "styles")}
        for panel in panels
    }


def _legend_boxes(record: Record, rows: list[Row]) -> dict[str, list[float]]:
    """Where each row of a legend has its number. A series' rows follow its name, in their order."""
    boxes, written = {}, Counter[tuple[str, str]]()
    for row in (row for row in rows if row["kind"] == "legend"):
        legend = record["facts"]["geometry"][row["panel"]].get("legend") or {"numbers": []}
        start = written[row["panel"], row["series"]]
        stop = written[row["panel"], row["series"]] = start + len(words_of(row))
        first = start + len(row["text"].partition("{")[0])  # the words before it may hold numbers too
        found = [box for series, at, box in legend["numbers"] if series == row["series"] and first <= at < stop]
        if found and row["value"]:
            boxes[row["row"]] = found[0]
    return boxes
