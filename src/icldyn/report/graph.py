"""The graph of stages above a figure, laid out left to right."""

from collections import Counter
from graphlib import TopologicalSorter
from typing import Any

from icldyn.store.seals import Record

COLUMN, ROW = 170, 46  # pixels


def stage_graph(records: dict[str, Record]) -> dict[str, Any]:
    """Place a node for each stage, with its number of results, and join them. ``records`` is a whole ancestry."""
    counts = Counter(record["stage"] for record in records.values())
    above: dict[str, set[str]] = {stage: set() for stage in counts}
    for record in records.values():
        above[record["stage"]] |= {records[path]["stage"] for path in record["inputs"]}
    depth: dict[str, int] = {}
    for stage in TopologicalSorter(above).static_order():
        depth[stage] = max((depth[other] + 1 for other in above[stage]), default=0)
    taken, nodes = Counter[int](), {}
    for stage in sorted(depth, key=lambda name: (depth[name], name)):
        # Odd columns sit half a row lower, so that an edge that skips a column passes between its boxes.
        nodes[stage] = {
            "x": depth[stage] * COLUMN,
            "y": ROW * (taken[depth[stage]] + depth[stage] % 2 * 0.6),
            "results": counts[stage],
        }
        taken[depth[stage]] += 1
    return {
        "nodes": nodes,
        "edges": [(nodes[other], nodes[stage]) for stage in nodes for other in sorted(above[stage])],
        "width": COLUMN * (max(depth.values()) + 1),
        "height": max(node["y"] for node in nodes.values()) + 30,
    }
