"""``icldyn why``: tracing one number of a figure or table back to the seeds.

``why`` finds the table and the row, and returns the answer as a JSON value. ``as_text`` prints that answer as a tree.

In this module a *series* is a line or another set of points in a figure, and not a time series. A row's ``sources``
name the stored numbers behind it, and its ``reduction`` says in words how they were combined.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from icldyn.errors import InputError
from icldyn.store.cache import Cache
from icldyn.store.formats.tables import Row, number, read_table
from icldyn.store.hashes import hash_file, hash_with_lf
from icldyn.store.lineage import describe, makers, seeds, sources_of
from icldyn.store.naming import named, unquoted
from icldyn.store.provenance_tag import tagged_table_hash
from icldyn.store.records import ResultsFolder, hash_of, is_table

Tree = tuple[str, list["Tree"]]  # a line of text, and the branches below it
_TRACE_COLUMNS = ("row", "reduction", "sources", "parts")  # every table has these, and they are shown apart
_TABLE_PATTERNS = ("*.csv", "claims/*.csv", "data/*.csv", "figures/*.csv")  # in a results folder
_PICTURE_STARTS = (b"\x89PNG", b"%PDF", b"\xff\xd8")  # the first bytes of a PNG, a PDF and a JPEG


def why(
    file: Path, folder: Path | None, row: int | None, series: str | None, x: float | None, panel: str | None
) -> dict[str, Any]:
    """Trace one row of a table, or the whole table if no row is chosen.

    ``file`` is a table or a picture, and ``folder`` is its results folder, if that is known. The row is chosen by its
    number, or in a figure as the point of ``series`` that is nearest to ``x``.
    """
    results, table = locate(file, folder)
    rows = [unquoted(stored) for stored in read_table(results.outdir / table)]
    return explain(results, table, rows, select(rows, row, series, x, panel))


def locate(file: Path, folder: Path | None = None) -> tuple[ResultsFolder, str]:
    """Find the results folder behind a picture or a CSV file, and the table's path in that folder.

    The table is recognised by its hash, so a renamed copy is found too. With no ``folder``, this searches the folders
    that contain the file, the working folder, and the folders in results/.
    """
    candidates = [folder] if folder else [*file.resolve().parents, Path(), *sorted(Path("results").glob("*"))]
    folders = [ResultsFolder.existing(candidate) for candidate in candidates if (candidate / "records").is_dir()]
    hashes = _possible_table_hashes(file)
    for results in folders:
        if table := _find_table(results, file, hashes):
            return results, table
    _refuse_replaced_table(file, folders, hashes)
    searched = ", ".join(str(results.outdir) for results in folders) if folders else "no results folder found"
    raise InputError(f"no table matches {file} (searched: {searched}). Name its results folder with --results.")


def _possible_table_hashes(file: Path) -> set[str]:
    """Give the hash in a picture's provenance tag, or the hashes of a CSV file with either kind of line ending."""
    if not file.is_file():
        raise InputError(f"there is no file {file}")
    if not file.read_bytes().startswith(_PICTURE_STARTS):
        return {hash_file(file), hash_with_lf(file)}
    table_hash = tagged_table_hash(file)
    if table_hash is None:
        raise InputError(
            f"{file} has no provenance tag to name its table: icldyn did not draw it, or another program has saved it "
            "since. Give the original picture, or the figure's CSV file"
        )
    return {table_hash}


def _find_table(results: ResultsFolder, file: Path, hashes: set[str]) -> str | None:
    """Find the table that is ``file`` itself, or was made with one of these hashes. Stop if it has been edited."""
    for pattern in _TABLE_PATTERNS:
        for table in sorted(results.outdir.glob(pattern)):
            name = table.relative_to(results.outdir).as_posix()
            record = results.find(name)
            if record and (hash_of(record) in hashes or table.resolve() == file.resolve()):
                if not results.matches(name, hash_of(record)):
                    raise InputError(f"{table} was changed after it was made; run icldyn audit {results.outdir}")
                return name
    return None


def _refuse_replaced_table(file: Path, folders: list[ResultsFolder], hashes: set[str]) -> None:
    """Stop if the file's table has been replaced or deleted, and only a cache still holds it."""
    for results in folders:
        for entry in Cache(results.outdir).entries():
            if is_table(entry.record) and hash_of(entry.record) in hashes:
                raise InputError(
                    f"{file} is stale, or its table was deleted. That table was made on "
                    f"{entry.record['run']['finished']}, and {results.outdir} now holds it only in its cache. Run the "
                    "workflow again, with the settings that you want"
                )


def select(rows: list[Row], row: int | None, series: str | None, x: float | None, panel: str | None) -> Row | None:
    """Pick the row that the command's options ask for. Returns None if they ask for no row."""
    if row is not None:
        if not 0 <= row < len(rows):
            raise InputError(f"there is no row {row}: the table has rows 0 to {len(rows) - 1}")
        return rows[row]
    if series is None and x is None and panel is None:
        return None
    if series is None or x is None or "series" not in rows[0] or "x" not in rows[0]:
        raise InputError("give --row, or for a figure both --series and --x")
    points = [point for point in rows if point["x"] and not point["kind"].startswith("band")]
    points = _narrow(points, "series", series)
    points = _narrow(points, "panel", panel)
    return min(points, key=lambda point: abs(float(point["x"]) - x))


def _narrow(points: list[Row], column: str, wanted: str | None) -> list[Row]:
    """Keep the points that have the wanted name in this column. No name is needed if they all have the same one."""
    names = list(dict.fromkeys(point[column] for point in points))
    if wanted is None and len(names) <= 1:
        return points
    if wanted not in names:
        raise InputError(f"--{column} must be one of: {'; '.join(names)}")
    return [point for point in points if point[column] == wanted]


def explain(results: ResultsFolder, table: str, rows: list[Row], row: Row | None) -> dict[str, Any]:
    """Trace one row, or the whole table if ``row`` is None. This is what ``icldyn why --json`` prints.

    ``files`` are those that the numbers were computed from. ``stages`` has the records of the table, of those files,
    and of all that they were made from. Paths are relative to the results folder.
    """
    record = results.record(table)
    result_of_file = makers(results, record)
    answer: dict[str, Any] = {
        "table": table,
        "table_sha256": record["outputs"][table],
        "rows": len(rows),
        "stale": results.staleness(table),
    }
    if row:
        sources = sources_of(row)
        seed_of_result = seeds(results, record)
        for source in sources:
            source["seed"] = seed_of_result[result_of_file[source["file"]]]
        answer["row"] = int(row["row"])
        answer |= named(row, record)._asdict()
        answer |= {"reduction": row["reduction"], "cells": _filled_cells(row), "sources": sources}
        files = list(dict.fromkeys(source["file"] for source in sources))
    else:
        answer["series"] = _row_ranges(rows)
        files = list(record["inputs"])
    # The table's own record is shortened. In full, it lists every run that the table uses, and a figure's layout.
    short_record = record | {"params": {"settings": record["params"]["settings"]}, "facts": {}}
    ancestors = results.ancestry([result_of_file[file] for file in files])
    return answer | {"files": files, "stages": {table: short_record, **ancestors}}


def _filled_cells(row: Row) -> dict[str, float | str]:
    """Give the cells of a row that are not blank, with numbers as numbers."""
    cells: dict[str, float | str] = {}
    for column, text in row.items():
        if text and column not in _TRACE_COLUMNS:
            value = number(text)
            cells[column] = text if value is None else value
    return cells


def _row_ranges(rows: list[Row]) -> dict[str, list[int]]:
    """Find the first and the last row of each series of a figure. A plain table has no series."""
    ranges: dict[str, list[int]] = {}
    for index, row in enumerate(rows):
        if row.get("panel"):
            name = f"{row['panel']} / {row['series']}"
            first = ranges[name][0] if name in ranges else index
            ranges[name] = [first, index]
    return ranges


def finite(value: Any) -> Any:
    """Replace each infinity and NaN in an answer by its text, since JSON has neither."""
    if isinstance(value, dict):
        return {key: finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [finite(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def as_text(answer: dict[str, Any]) -> str:
    """Write the answer of ``why`` as a tree: the number, its sources, and then each stage that led to it."""
    title, branches = _row_tree(answer) if "row" in answer else _table_tree(answer)
    descriptions_by_stage: dict[str, dict[str, dict[str, str]]] = defaultdict(dict)
    for path, record in answer["stages"].items():
        descriptions_by_stage[record["stage"]][path] = describe(record)
    branches += [_stage_tree(stage, descriptions) for stage, descriptions in descriptions_by_stage.items()]
    lines = [title, *_draw_branches(branches, indent="")]
    if answer["stale"]:
        lines.insert(0, f"Warning: {answer['table']} is stale: {answer['stale']}.")
    return "\n".join(lines)


def _row_tree(answer: dict[str, Any]) -> Tree:
    title = f"{answer['table']}, row {answer['row']}: {answer['quantity']}: {_value_text(answer['value'])}"
    cells = ", ".join(f"{column}={_value_text(value)}" for column, value in answer["cells"].items())
    place: Tree = (f"the row's cells: {cells}", [])
    if answer["context"]:
        place = (answer["context"], [place])
    sources: list[Tree] = [(_source_text(source), []) for source in answer["sources"]]
    return title, [place, (f"how it was computed: {answer['reduction']}", sources)]


def _table_tree(answer: dict[str, Any]) -> Tree:
    title = f"{answer['table']}: {answer['rows']} rows. To trace one number, add --row N, or --series NAME --x X."
    return title, [(f"{name}: rows {first} to {last}", []) for name, (first, last) in answer["series"].items()]


def _value_text(value: float | str | None) -> str:
    if value is None:
        return "no number"
    return f"{value:.9g}" if isinstance(value, float) else str(value)


def _source_text(source: dict[str, Any]) -> str:
    """Write a source as ``seed 0: file dataset[index] → value (share of the sum)``, leaving out what is not known."""
    text = f"{source['file']} {source['dataset']}[{source['index']}]"
    if source["seed"] is not None:
        text = f"seed {source['seed']}: {text}"
    if source["value"] is not None:
        text += f" → {source['value']:.6g}"
    if source["share"] is not None:
        text += f" ({source['share']:.0%} of the sum)"
    return text


def _stage_tree(stage: str, descriptions: dict[str, dict[str, str]]) -> Tree:
    """Show what all the results of one stage have in common, and then each result with what sets it apart."""
    first, *others = descriptions.values()
    common = {label: text for label, text in first.items() if all(other.get(label) == text for other in others)}
    lines = [f"{label}: {text}" for label, text in common.items()]
    for path, phrases in descriptions.items():
        particulars = [f"{label}: {text}" for label, text in phrases.items() if label not in common]
        lines.append("; ".join([f"made {path}", *particulars]))
    return f"stage {stage}", [(line, []) for line in lines]


def _draw_branches(branches: list[Tree], indent: str) -> Iterator[str]:
    for index, (text, sub_branches) in enumerate(branches):
        is_last = index == len(branches) - 1
        yield f"{indent}{'└─' if is_last else '├─'} {text}"
        yield from _draw_branches(sub_branches, indent + ("   " if is_last else "│  "))
