"""From a table's row back to the seeds."""

import json
from typing import Any

from icldyn.store.earlier import OTHERS_PARTS
from icldyn.store.formats.tables import Row
from icldyn.store.records import ResultsFolder
from icldyn.store.seals import Record

PROMPT_SHOWN = 36


def sources_of(row: Row) -> list[dict[str, Any]]:
    """Each source, with what it gives by itself and, in a mean, its share of the sum."""
    entries = [entry for entry in row["sources"].split(";") if entry]
    parts = [float(part) for part in row["parts"].strip("[]").split(";") if part]
    parts = [] if OTHERS_PARTS.match(row["reduction"]) else parts
    total = sum(parts) if row["reduction"].startswith("mean") and all(part >= 0 for part in parts) else 0
    sources = []
    for index, entry in enumerate(entries):
        file, _, place = entry.partition("#")
        dataset, _, where = place.removesuffix("]").partition("[")
        part = parts[index] if index < len(parts) else None
        share = part / total if total and part is not None else None
        sources.append({"file": file, "dataset": dataset, "index": where, "value": part, "share": share})
    return sources


def makers(results: ResultsFolder, record: Record) -> dict[str, str]:
    """Map each file that a record's job could read to the first output of the record that made it."""
    return {name: path for path in record["inputs"] for name in results.record(path)["outputs"]}


def seeds(results: ResultsFolder, record: Record) -> dict[str, int | None]:
    """For each input of a table, the seed of the series or the training behind it.

    The authors' files were not simulated here, so only the table's own list of runs has their seeds.
    """
    listed = {
        path: run["seed"]
        for run in record["params"]["evidence"].get("runs", ())
        for path in (
            *run.values(),
            *(path for files in run.values() if isinstance(files, dict) for path in files.values()),
        )
        if isinstance(path, str) and path not in _shared_by_seeds(run)
    }

    def seed(path: str) -> int | None:
        above = (each["params"] for each in results.ancestry([path]).values())
        found = {params["seed"] for params in above if "seed" in params}
        return found.pop() if len(found) == 1 else None

    return {path: listed[path] if path in listed else seed(path) for path in record["inputs"]}


def _shared_by_seeds(run: Record) -> tuple[str | None, ...]:
    """List those of a run's files that hold every seed of its system."""
    return run.get("surrogates"), run.get("extra_stages", {}).get("answer_losses")


def code_that_ran(record: Record) -> str:
    """The version of the code that computed a result. For a kept one, that is not the code in its key."""
    return str(record.get("kept", {}).get("made_by", record["code"])["version"])


def describe(record: Record) -> dict[str, str]:
    """Describe a record in labelled phrases, as ``why`` and the report show them."""
    hidden = ("evidence", "module", "layout", "geometry", "table_version", "value_column", "tables", "sources")
    known = {name: value for name, value in (record["params"] | record["facts"]).items() if name not in hidden}
    known |= {"replay": None, "gave": None, "opened": ", ".join(list(known.get("opened", ()))[1:]) or None}
    if len(known.get("prompt", "")) > PROMPT_SHOWN:
        known["prompt"] = known["prompt"][:PROMPT_SHOWN] + "…"
    run, packages, kept = record["run"], record["run"]["packages"], record.get("kept")
    code = code_that_ran(record)[:12]
    if run["commit"]:
        code += f", commit {run['commit'][:10]}"
    if run["uncommitted"]:
        code += " with uncommitted changes"
    return {
        **{
            name: _phrase(value)
            for name, value in known.items()
            if value not in (None, {}, []) and not _names_input(value, record)
        },
        "code": code,
        **({"kept": f"across a change of code, to {kept['accepted_under'][:12]}, on {kept['when']}"} if kept else {}),
        "environment": ", ".join(
            [f"Python {run['python']}", *(f"{name} {packages[name]}" for name in ("numpy", "torch", "transformers"))]
        ),
        "device": f"{run['device']} on {run['host']}",
        "job": f"SLURM {run['slurm_job_id']}, node {run['slurm_node']}" if run["slurm_job_id"] else "local",
    }


def _names_input(value: Any, record: Record) -> bool:
    values = value.values() if isinstance(value, dict) else [value]
    return all(isinstance(item, str) and item in record["inputs"] for item in values)


def _phrase(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(
            f"{k} ({_phrase(v)})" if isinstance(v, dict) else f"{k}={_phrase(v)}" for k, v in value.items()
        )
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
