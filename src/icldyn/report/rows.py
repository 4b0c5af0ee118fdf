"""A table's rows as a script, which the page loads only when it needs them.

They are scripts and not JSON, because a page that was opened from a file may load scripts but may not fetch data.
"""

import json
from collections import Counter
from typing import Any

from icldyn.dynamics.systems import SYSTEMS
from icldyn.report.credits import Credits
from icldyn.store.formats.tables import Row, displayed_text
from icldyn.store.lineage import describe, makers, seeds, sources_of
from icldyn.store.naming import named, unquoted
from icldyn.store.records import ResultsFolder
from icldyn.store.seals import Record


def data_script(results: ResultsFolder, table: str, rows: list[Row]) -> str:
    """Write the script that gives the page a table's rows, with all that the page shows of each."""
    record = results.record(table)
    rows = [unquoted(row) for row in rows]
    columns = [name for name in rows[0] if name not in ("sources", "parts")] if rows else []
    sources = [sources_of(row) for row in rows]
    datasets = dict.fromkeys((source["file"], source["dataset"]) for of_row in sources for source in of_row)
    credits_ = Credits(results, record)
    data = {
        "columns": columns,
        # These three have an item for each row.
        "rows": [[row[name] for name in columns] for row in rows],
        "named": [named(row, record) for row in rows],  # [quantity, value, context] of the main number
        "sources": [[list(source.values()) for source in of_row] for of_row in sources],
        "credits": {f"{file}#{dataset}": credits_.of(file, dataset) for file, dataset in datasets},
        "makers": makers(results, record),  # for each source file, the key of its record in "records"
        "seeds": seeds(results, record),
        "records": {path: _summary(ancestor) for path, ancestor in results.ancestry([table]).items()},
        "titles": titles(record),
    }
    if "geometry" in record["facts"]:  # it is a figure
        data |= {"panels": _panels(record), "legendBoxes": _legend_boxes(record, rows)}
    return f"icldynLoaded({json.dumps(table)}, {json.dumps(data, separators=(',', ':'))});\n"


def _summary(record: Record) -> dict[str, Any]:
    """Say what the page shows of a record."""
    return {"stage": record["stage"], "about": describe(record), "inputs": list(record["inputs"])}


def titles(record: Record) -> dict[str, str]:
    """Map the name of each system and forecaster in a table to what the figures call it."""
    evidence = record["params"]["evidence"]
    systems = {}
    for run in evidence.get("runs", ()):
        systems[run["system"]] = run["title"] if run.get("title") else SYSTEMS[run["system"]].title
    forecasters = {name: look[0] for name, look in evidence.get("looks", {}).items()}
    return systems | forecasters


def _panels(record: Record) -> dict[str, dict[str, Any]]:
    """Give each panel's place in the picture, and the styles of its series."""
    geometry = record["facts"]["geometry"]
    panels = record["facts"]["layout"]["panels"]
    return {panel["name"]: geometry[panel["name"]] | {"styles": panel["styles"]} for panel in panels}


def _legend_boxes(record: Record, rows: list[Row]) -> dict[str, list[float]]:
    """Find the box of each number that a row puts in a legend, by the row's index.

    A legend's entry is the series' name and then the words of its rows, in their order. The geometry lists each number
    of the entry by its offset after the name, so this counts how many characters each row takes.
    """
    boxes = {}
    written = Counter[tuple[str, str]]()  # characters so far, by panel and series
    for row in rows:
        if row["kind"] != "legend":
            continue
        start = written[row["panel"], row["series"]]
        stop = start + len(displayed_text(row))
        written[row["panel"], row["series"]] = stop
        legend = record["facts"]["geometry"][row["panel"]].get("legend")
        if not legend or not row["value"]:
            continue
        value_start = start + len(row["text"].partition("{")[0])  # the words before the value may hold numbers too
        for series, offset, box in legend["numbers"]:
            if series == row["series"] and value_start <= offset < stop:
                boxes[row["row"]] = box
                break
    return boxes
