"""Tracing a table's row back through the records to the seeds. ``icldyn why`` and the report both show this."""

import json
from typing import Any

from icldyn.store.earlier import REDUCTIONS_WITH_WRONG_PARTS
from icldyn.store.formats.tables import Row
from icldyn.store.records import ResultsFolder
from icldyn.store.seals import Record

PROMPT_CHARACTERS_SHOWN = 36
# Settings and facts that are too long to show, or that only the code reads.
_NOT_SHOWN = (
    *("evidence", "module", "layout", "geometry", "table_version", "value_column", "tables"),
    *("sources", "replay", "gave"),  # of a user's code
)


def sources_of(row: Row) -> list[dict[str, Any]]:
    """Parse a row's ``sources``, which are written ``file#dataset[index]`` and separated by semicolons.

    The row's ``parts`` list what each source gives by itself, and its ``reduction`` says in words how the row's number
    was computed. Each source gets its part as ``value``. If the row is a mean of values that are not negative, each
    source gets its ``share`` of their sum too. Either is None where it is not known.
    """
    entries = [entry for entry in row["sources"].split(";") if entry]
    values = [float(part) for part in row["parts"].strip("[]").split(";") if part]
    if REDUCTIONS_WITH_WRONG_PARTS.match(row["reduction"]):
        values = []
    has_shares = row["reduction"].startswith("mean") and all(value >= 0 for value in values)
    total = sum(values) if has_shares else 0
    sources = []
    for position, entry in enumerate(entries):
        file, _, place = entry.partition("#")
        dataset, _, index = place.removesuffix("]").partition("[")
        value = values[position] if position < len(values) else None
        share = value / total if total and value is not None else None
        sources.append({"file": file, "dataset": dataset, "index": index, "value": value, "share": share})
    return sources


def makers(results: ResultsFolder, record: Record) -> dict[str, str]:
    """Map each file that a record's job could read to the path by which that file's own record is known.

    The two differ if a result has several files. A training's log, for example, is in the record of its weights.
    """
    return {name: path for path in record["inputs"] for name in results.record(path)["outputs"]}


def seeds(results: ResultsFolder, record: Record) -> dict[str, int | None]:
    """Find, for each input of a table, the seed of the series or training behind it. None means no single seed.

    The table's own list of runs is looked at first, since no other record has the seeds of the authors' files.
    """
    listed: dict[str, int] = {}
    for run in record["params"]["evidence"].get("runs", ()):
        listed |= dict.fromkeys(_files_of_one_seed(run), run["seed"])
    return {path: listed[path] if path in listed else _recorded_seed(results, path) for path in record["inputs"]}


def _files_of_one_seed(run: dict[str, Any]) -> list[str]:
    """List the text among a run's fields, which includes its files. Files that hold all the seeds are left out."""
    shared = (run.get("surrogates"), run.get("extra_stages", {}).get("answer_losses"))
    values = []
    for field in run.values():
        values += list(field.values()) if isinstance(field, dict) else [field]
    return [value for value in values if isinstance(value, str) and value not in shared]


def _recorded_seed(results: ResultsFolder, path: str) -> int | None:
    """Find the seed in the settings of a file and of all that it was made from, if they have exactly one."""
    records = results.ancestry([path]).values()
    recorded = {record["params"]["seed"] for record in records if "seed" in record["params"]}
    return recorded.pop() if len(recorded) == 1 else None


def code_that_ran(record: Record) -> str:
    """Give the version of the code that computed a result.

    If ``icldyn keep`` has accepted the result under newer code, this is not the version in the result's key.
    """
    code = record["kept"]["made_by"] if "kept" in record else record["code"]
    return str(code["version"])


def describe(record: Record) -> dict[str, str]:
    """Describe a record for a reader, as phrases by their labels: its settings and facts, its code, and its machine."""
    phrases = _settings_and_facts(record)
    job = record["run"]

    phrases["code"] = f"hash {code_that_ran(record)[:12]}"
    if job["commit"]:
        phrases["code"] += f", commit {job['commit'][:10]}"
    if job["uncommitted"]:
        phrases["code"] += " with uncommitted changes"
    if kept := record.get("kept"):
        phrases["kept"] = (
            f"across a change of code. On {kept['when']}, icldyn keep accepted it for the code with the hash "
            f"{kept['accepted_under'][:12]}"
        )

    packages = [f"{name} {job['packages'][name]}" for name in ("numpy", "torch", "transformers")]
    phrases["environment"] = ", ".join([f"Python {job['python']}", *packages])
    phrases["device"] = f"{job['device']} on {job['host']}"
    phrases["job"] = f"SLURM {job['slurm_job_id']}, node {job['slurm_node']}" if job["slurm_job_id"] else "local"
    return phrases


def _settings_and_facts(record: Record) -> dict[str, str]:
    """Give a phrase for each setting and fact that is worth showing."""
    fields = {name: value for name, value in (record["params"] | record["facts"]).items() if name not in _NOT_SHOWN}
    if "opened" in fields:
        other_files = list(fields["opened"])[1:]  # the first is the user's file itself, which has its own field
        fields["opened"] = ", ".join(other_files) if other_files else None
    if len(fields.get("prompt", "")) > PROMPT_CHARACTERS_SHOWN:
        fields["prompt"] = fields["prompt"][:PROMPT_CHARACTERS_SHOWN] + "…"
    return {
        name: _phrase(value)
        for name, value in fields.items()
        if value not in (None, {}, []) and not _only_names_inputs(value, record)
    }


def _only_names_inputs(value: Any, record: Record) -> bool:
    """Whether a setting holds nothing but paths of the record's inputs, which are shown anyway."""
    items = value.values() if isinstance(value, dict) else [value]
    return all(isinstance(item, str) and item in record["inputs"] for item in items)


def _phrase(value: Any) -> str:
    """Write a JSON value compactly: ``{"a": 1, "b": {"c": "x"}}`` becomes ``a=1, b (c=x)``."""
    if isinstance(value, dict):
        return ", ".join(
            f"{name} ({_phrase(item)})" if isinstance(item, dict) else f"{name}={_phrase(item)}"
            for name, item in value.items()
        )
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
