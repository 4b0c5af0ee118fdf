"""Reading the records and manifests of earlier releases, which are converted to the current format in memory.

In format versions 1 and 2, a result's key was computed from its inputs' keys, not from their bytes, and the manifest
listed every key. In version 1, a file's name also ended in its key.
"""

import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from icldyn.store.hashes import hash_value
from icldyn.store.seals import VERSION, Record

OLD_FOLDERS = ("set_aside/", "ode/checkpoints/")  # only earlier releases wrote these
# In earlier releases, a table's row with one of these reductions has the wrong ``parts``: they belong to a median,
# and the row's number is a quartile or a logarithm.
REDUCTIONS_WITH_WRONG_PARTS = re.compile("(lower|upper) end of the interquartile range: |logarithm: median")
_RENAMED_STAGES = {"observe": "read_user_series", "predict": "extract_user_series", "assess": "score_user_series"}
_INPUT_SETTINGS = ("series", "observations", "pdfs", "weights")  # settings that held the path of an input

RecordFinder = Callable[[str], Record | None]  # takes a file's path, and gives its record


def is_earlier(record: Record) -> bool:
    """Whether a record has an earlier format version than this release writes."""
    return bool(record["version"] < VERSION)


def key_of(record: Record) -> str:
    """Compute the key of an earlier release's record, as that release did. The record must not be converted yet."""
    input_keys = {name: entry["key"] for name, entry in record["inputs"].items()}
    return hash_value([record["stage"], record["params"], hash_value(record["code"]["modules"]), input_keys])


def upgraded_record(record: Record) -> Record:
    """Give an earlier release's record the current fields and names.

    The record's key stands in for the hash of its settings, as it does in ``upgraded_manifest``.
    """
    params = {name: value for name, value in record["params"].items() if name not in _INPUT_SETTINGS}
    facts = record["facts"]
    if "checkpoint" in params:
        # The first release had neither setting. It ran no model's own code, and it accepted only tokenizers for which
        # "auto" chooses the paper's prompt format.
        params["checkpoint"] = {"trust_remote_code": False} | params["checkpoint"]
        params["reading"] = {"prompt_format": "auto"} | params["reading"]
        if facts.get("commit"):  # the revision in the settings may be a branch, or missing
            params["checkpoint"]["revision"] = facts["commit"]
    if "weights" in record["params"]:
        facts = facts | {"snapshot": PurePosixPath(record["params"]["weights"]).name}
    stage = _RENAMED_STAGES.get(record["stage"], record["stage"])
    return record | {"stage": stage, "params": params, "facts": facts, "settings": record["key"]}


def upgraded_manifest(manifest: Record, find_record: RecordFinder) -> Record:
    """Give an earlier release's manifest the current fields. What it lacks is taken from the records that it lists."""
    keys = manifest["keys"]
    current_records = []
    code: dict[str, str] = {}
    for path, key in keys.items():
        record = find_record(path)
        if record and record["key"] == key:
            current_records.append(record)
            code |= record["code"]["modules"]
    runs = manifest["runs"] if "runs" in manifest else _runs_in_records(current_records, find_record)
    return manifest | {"settings": keys, "code": code, "runs": runs, "started": 0}


def as_recorded(settings: dict[str, Any], record: Record) -> dict[str, Any]:
    """Give the current settings in the form that a record's release used, so that the two can be compared.

    Earlier releases had no hash of a user's trajectory among the settings.
    """
    if not is_earlier(record):
        return settings
    return {name: value for name, value in settings.items() if name != "trajectory"}


def label_of(record: Record) -> str:
    """Give the stem of a record's first file, such as ``ou-seed0``, without the key that version 1 appended."""
    first_output = next(iter(record["outputs"]))
    return PurePosixPath(first_output).stem.removesuffix(f"-{record['key'][:12]}")


def has_untried_precision(record: Record) -> bool:
    """Whether ``dtype: auto`` chose half precision without testing it first, as earlier releases did on a GPU."""
    facts = record["facts"]
    requested = record["params"].get("checkpoint", {}).get("dtype")
    return requested == "auto" and facts["dtype"] != "float32" and "precision_trial" not in facts


def has_unchecked_model(record: Record) -> bool:
    """Whether the model ran without the current checks of its weights, of its first token and of the fast path.

    A fast path is one of the ways to read a prompt in ``icldyn.llm.shortcuts``, such as tree attention.
    The releases that make those checks also record the model's architecture.
    """
    return "checkpoint" in record["params"] and "architecture" not in record["facts"]


def _runs_in_records(records: list[Record], find_record: RecordFinder) -> list[dict[str, Any]]:
    """Rebuild the manifest's list of runs. Version 1 listed runs only in the records of the tables that read them.

    A table lists only those files of a run that it uses, so the fields from all the tables are merged.
    """
    runs_by_pdfs: dict[str, dict[str, Any]] = {}
    for record in records:
        for run in record["params"].get("evidence", {}).get("runs", ()):
            fields = _input_files(run, find_record)
            fields |= {name: value for name, value in run.items() if value not in (None, {})}
            if "pdfs" in fields:
                runs_by_pdfs.setdefault(fields["pdfs"], {"tolerance": None}).update(fields)
    return list(runs_by_pdfs.values())


def _input_files(run: dict[str, Any], find_record: RecordFinder) -> dict[str, Any]:
    """Find the files that a run's losses, or else its PDFs, were made from. Each is named by its top folder."""
    record = find_record(run.get("losses") or run.get("pdfs") or "")
    return {path.partition("/")[0]: path for path in record["inputs"]} if record else {}
