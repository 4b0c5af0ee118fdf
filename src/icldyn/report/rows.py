"""A table's rows as a script, which the page loads only when it needs them.

They are scripts and not JSON because a page opened from a file may load the one and not fetch the other.
"""

import json
from collections import Counter
from typing import Any

from icldyn.dynamics.systems import SYSTEMS
from icldyn.store.formats.tables import Row, words_of
from icldyn.store.lineage import describe, makers, seeds, sources_of
from icldyn.store.naming import named, unquoted
from icldyn.store.records import ResultsFolder
from icldyn.store.seals import Record


def data_script(results: ResultsFolder, table: str, rows: list[Row]) -> str:
    """Write a table's rows with their sources, their places in the picture, and every record above them."""
    record, rows = results.record(table), [*map(unquoted, rows)]
    columns = [name for name in rows[0] if name not in ("sources", "parts")] if rows else []
    data = {
        "columns": columns,
        "rows": [[row[name] for name in columns] for row in rows],
        "named": [named(row, record) for row in rows],
        "sources": [[list(source.values()) for source in sources_of(row)] for row in rows],
        "makers": makers(results, record),
        "seeds": seeds(results, record),
        "records": {path: _summary(above) for path, above in results.ancestry([table]).items()},
        "titles": _titles(record),
    }
    if "geometry" in record["facts"]:
        data |= {"panels": _panels(record), "legendBoxes": _legend_boxes(record, rows)}
    return f"icldynLoaded({json.dumps(table)}, {json.dumps(data, separators=(',', ':'))});\n"


def _summary(record: Record) -> dict[str, Any]:
    """Say what the page shows of a record."""
    return {
        "stage": record["stage"],
        "about": describe(record),
        "inputs": list(record["inputs"]),
        "model": _model(record),
    }


def _model(record: Record) -> str:
    """Name the checkpoint that a stage ran, with its revision, and an adapter's base."""
    facts = record["facts"]
    if "weights_sha256" not in facts or "model" not in facts:
        return ""
    parts = [facts, facts["base"]] if "base" in facts else [facts]
    return ", over ".join(
        f"{part['model']} at revision {part.get('commit') or part['weights_sha256']}" for part in parts
    )


def _titles(record: Record) -> dict[str, str]:
    """What figures call each system and forecaster."""
    evidence = record["params"]["evidence"]
    systems = {run["system"]: run.get("title") or SYSTEMS[run["system"]].title for run in evidence.get("runs", ())}
    return systems | {name: look[0] for name, look in evidence.get("looks", {}).items()}


def _panels(record: Record) -> dict[str, dict[str, Any]]:
    """Each panel's place, and its series' styles."""
    geometry, panels = record["facts"]["geometry"], record["facts"]["layout"]["panels"]
    return {panel["name"]: geometry[panel["name"]] | {"styles": panel["styles"]} for panel in panels}


def _legend_boxes(record: Record, rows: list[Row]) -> dict[str, list[float]]:
    """Where each row of a legend has its number. A series' rows follow its name, in their order."""
    boxes, written = {}, Counter[tuple[str, str]]()
    for row in (row for row in rows if row["kind"] == "legend"):
        legend = record["facts"]["geometry"][row["panel"]].get("legend") or {"numbers": []}
        start = written[row["panel"], row["series"]]
        stop = start + len(words_of(row))
        written[row["panel"], row["series"]] = stop
        first = start + len(row["text"].partition("{")[0])  # the words before it may hold numbers too
        found = [box for series, at, box in legend["numbers"] if series == row["series"] and first <= at < stop]
        if found and row["value"]:
            boxes[row["row"]] = found[0]
    return boxes
