"""The graph of the stages behind a figure or table, laid out from left to right."""

from collections import Counter
from graphlib import TopologicalSorter
from typing import Any

from icldyn.store.seals import Record

COLUMN_PIXELS = 170
ROW_PIXELS = 46
LAST_ROW_PIXELS = 30  # a box and its margin
STAGGER = 0.6  # odd columns sit lower by this share of a row, so that an edge that skips one passes between its boxes


def stage_graph(records: dict[str, Record]) -> dict[str, Any]:
    """Place a node for each stage, with its number of results, and an edge from each stage that it reads.

    ``records`` must include the records of all their own inputs.
    """
    counts = Counter(record["stage"] for record in records.values())
    inputs_of: dict[str, set[str]] = {stage: set() for stage in counts}
    for record in records.values():
        inputs_of[record["stage"]] |= {records[path]["stage"] for path in record["inputs"]}
    column_of: dict[str, int] = {}
    for stage in TopologicalSorter(inputs_of).static_order():
        column_of[stage] = max((column_of[earlier] + 1 for earlier in inputs_of[stage]), default=0)

    nodes = {}
    rows_taken = Counter[int]()
    for stage in sorted(column_of, key=lambda name: (column_of[name], name)):
        column = column_of[stage]
        row = rows_taken[column] + (STAGGER if column % 2 else 0.0)
        nodes[stage] = {"x": column * COLUMN_PIXELS, "y": row * ROW_PIXELS, "results": counts[stage]}
        rows_taken[column] += 1
    return {
        "nodes": nodes,
        "edges": [(nodes[earlier], nodes[stage]) for stage in nodes for earlier in sorted(inputs_of[stage])],
        "width": COLUMN_PIXELS * (max(column_of.values()) + 1),
        "height": max(node["y"] for node in nodes.values()) + LAST_ROW_PIXELS,
    }
