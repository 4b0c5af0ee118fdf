"""``icldyn why``: where one number came from."""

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
from icldyn.store.records import ResultsFolder, hash_of, is_table
from icldyn.store.stamp import read_stamp

Tree = tuple[str, list["Tree"]]
_TRACE = ("row", "reduction", "sources", "parts")


def locate(file: Path, folder: Path | None = None) -> tuple[ResultsFolder, str]:
    """Find the results folder and the table behind a picture or CSV file. A renamed copy is found by its content."""
    candidates = [folder] if folder else [*file.resolve().parents, Path(), *sorted(Path("results").glob("*"))]
    folders = [ResultsFolder.existing(candidate) for candidate in candidates if (candidate / "records").is_dir()]
    if not file.is_file():
        raise InputError(f"there is no file {file}")
    picture = file.read_bytes().startswith((b"\x89PNG", b"%PDF", b"\xff\xd8"))
    stamped = read_stamp(file) if picture else None
    if picture and stamped is None:
        raise InputError(
            f"{file} carries no table's hash: icldyn did not draw it, or another program has saved it since"
        )
    wanted = {stamped} if picture else {hash_file(file), hash_with_lf(file)}
    for results in folders:
        for table in sorted(results.outdir.glob("*.csv")) + sorted(results.outdir.glob("[cdf]*/*.csv")):
            name = table.relative_to(results.outdir).as_posix()
            record = results.find(name)
            if record and (hash_of(record) in wanted or table.resolve() == file.resolve()):
                if not results.matches(name, hash_of(record)):
                    raise InputError(f"{table} was changed after it was made; run icldyn audit {results.outdir}")
                return results, name
    _refuse_replaced(file, folders, wanted)
    searched = ", ".join(str(results.outdir) for results in folders) or "no results folder found"
    raise InputError(f"no table matches {file} (searched: {searched}). Name its results folder with --results.")


def _refuse_replaced(file: Path, folders: list[ResultsFolder], hashes: set[Any]) -> None:
    """Stop if the file is of a table that only a cache still holds."""
    for results in folders:
        for entry in Cache(results.outdir).entries():
            if is_table(entry.record) and hash_of(entry.record) in hashes:
                raise InputError(
                    f"{file} is stale, or its table was deleted. {results.outdir} holds the version of "
                    f"{entry.record['run']['finished']} only in its cache; run the workflow again, with the settings "
                    "that you want"
                )


def select(rows: list[Row], row: int | None, series: str | None, x: float | None, panel: str | None) -> Row | None:
    """The row asked for; None if none was. With ``x``, the series' point nearest to it."""
    if row is not None:
        if not 0 <= row < len(rows):
            raise InputError(f"there is no row {row}: the table has rows 0 to {len(rows) - 1}")
        return rows[row]
    if series is None and x is None and panel is None:
        return None
    if series is None or x is None or "series" not in rows[0] or "x" not in rows[0]:
        raise InputError("give --row, or for a figure both --series and --x")
    points = [point for point in rows if point["x"] and not point["kind"].startswith("band")]
    for column, wanted in (("series", series), ("panel", panel)):
        names = list(dict.fromkeys(point[column] for point in points))
        if wanted not in names and (wanted is not None or len(names) > 1):
            raise InputError(f"--{column} must be one of: {'; '.join(names)}")
        points = [point for point in points if wanted in (None, point[column])]
    return min(points, key=lambda point: abs(float(point["x"]) - x))


def explain(results: ResultsFolder, table: str, rows: list[Row], row: Row | None) -> dict[str, Any]:
    """A row's lineage or, with no row, the whole table's. Paths are relative to the results folder."""
    record = results.record(table)
    sources = sources_of(row) if row else []
    files = list(dict.fromkeys(source["file"] for source in sources)) if row else list(record["inputs"])
    made_by = makers(results, record)
    stages = results.ancestry([made_by[file] for file in files])
    seed_of = seeds(results, record)
    for source in sources:
        source["seed"] = seed_of[made_by[source["file"]]]
    answer: dict[str, Any] = {"table": table, "table_sha256": record["outputs"][table], "rows": len(rows)}
    answer["stale"] = results.staleness(table)
    if row:
        cells = {
            name: text if number(text) is None else number(text) for name, text in row.items() if name not in _TRACE
        }
        answer |= {"row": int(row["row"]), **named(row, record)._asdict(), "reduction": row["reduction"]}
        answer |= {"cells": {name: value for name, value in cells.items() if value != ""}, "sources": sources}
    else:
        answer["series"] = _extents(rows)
    record = record | {"params": {"settings": record["params"]["settings"]}, "facts": {}}
    return answer | {"files": files, "stages": {table: record, **stages}}


def _extents(rows: list[Row]) -> dict[str, list[int]]:
    """The first and last row of each series of a figure."""
    extents: dict[str, list[int]] = {}
    for index, row in enumerate(rows):
        if row.get("panel"):
            extents.setdefault(f"{row['panel']} / {row['series']}", [index, index])[1] = index
    return extents


def finite(value: Any) -> Any:
    """For JSON, which has no infinity or NaN: those become text."""
    if isinstance(value, dict):
        return {key: finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [finite(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def as_text(answer: dict[str, Any]) -> str:
    if "row" in answer:
        title = f"{answer['table']}, row {answer['row']}: {answer['quantity']}: {_shown(answer['value'])}"
        cells = ", ".join(f"{name}={_shown(value)}" for name, value in answer["cells"].items())
        branches: list[Tree] = [
            (answer["context"], [(cells, [])]) if answer["context"] else (cells, []),
            (answer["reduction"], [(_source(source), []) for source in answer["sources"]]),
        ]
    else:
        title = f"{answer['table']}: {answer['rows']} rows. Ask about one with --row N, or --series NAME --x X."
        branches = [(f"{name}: rows {first} to {last}", []) for name, (first, last) in answer["series"].items()]
    by_stage: dict[str, dict[str, dict[str, str]]] = defaultdict(dict)
    for path, record in answer["stages"].items():
        by_stage[record["stage"]][path] = describe(record)
    warning = [f"Warning: {answer['table']} is stale: {answer['stale']}."] if answer["stale"] else []
    return "\n".join([*warning, title, *_lines(branches + [_stage(*entry) for entry in by_stage.items()], "")])


def _shown(value: Any) -> str:
    return f"{value:.9g}" if isinstance(value, float) else "no number" if value is None else str(value)


def _source(source: dict[str, Any]) -> str:
    seed = "" if source["seed"] is None else f"seed {source['seed']}: "
    value = "" if source["value"] is None else f" → {source['value']:.6g}"
    share = "" if source["share"] is None else f" ({source['share']:.0%} of the sum)"
    return f"{seed}{source['file']} {source['dataset']}[{source['index']}]{value}{share}"


def _stage(stage: str, descriptions: dict[str, dict[str, str]]) -> Tree:
    """Show what a stage's records have in common, and then each record with what is its own."""
    first, *others = descriptions.values()
    common = {name: text for name, text in first.items() if all(other.get(name) == text for other in others)}
    lines = [f"{name}: {text}" for name, text in common.items()]
    for path, phrases in descriptions.items():
        lines.append("; ".join([path, *(f"{name}: {text}" for name, text in phrases.items() if name not in common)]))
    return f"stage {stage}", [(line, []) for line in lines]


def _lines(branches: list[Tree], indent: str) -> Iterator[str]:
    for index, (text, below) in enumerate(branches):
        last = index == len(branches) - 1
        yield f"{indent}{'└─' if last else '├─'} {text}"
        yield from _lines(below, indent + ("   " if last else "│  "))


def why(
    file: Path, folder: Path | None, row: int | None, series: str | None, x: float | None, panel: str | None
) -> dict[str, Any]:
    results, table = locate(file, folder)
    rows = [*map(unquoted, read_table(results.outdir / table))]
    return explain(results, table, rows, select(rows, row, series, x, panel))
