"""The records and manifests of earlier releases, turned into today's form as they are read.

In versions 1 and 2, a key was planned from the inputs' keys, and the manifest listed every key. In version 1, files
also carried their keys in their names.
"""

import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from icldyn.store.hashes import hash_value
from icldyn.store.seals import VERSION, Record

FOLDERS = ("set_aside/", "ode/checkpoints/")  # that only earlier releases wrote
# Earlier releases stored, under these reductions, the parts of a median that is not the row's number.
OTHERS_PARTS = re.compile("(lower|upper) end of the interquartile range: |logarithm: median")
_STAGES = {"observe": "read_user_series", "predict": "extract_user_series", "assess": "score_user_series"}
_NAMED_INPUTS = ("series", "observations", "pdfs", "weights")  # among the settings

Finder = Callable[[str], Record | None]  # gives a file's record


def is_earlier(record: Record) -> bool:
    return bool(record["version"] < VERSION)


def key_of(record: Record) -> str:
    """The key that follows from a record as it is stored."""
    above = {name: entry["key"] for name, entry in record["inputs"].items()}
    return hash_value([record["stage"], record["params"], hash_value(record["code"]["modules"]), above])


def upgraded_record(record: Record) -> Record:
    """Give a record today's fields and names. Its key stands for the hash of its settings, as in its manifest."""
    params = {name: value for name, value in record["params"].items() if name not in _NAMED_INPUTS}
    facts = record["facts"]
    if "checkpoint" in params:
        # The first release ran no model's own code, and took only tokenizers for which auto is the paper's format.
        params["checkpoint"] = {"trust_remote_code": False} | params["checkpoint"]
        params["reading"] = {"prompt_format": "auto"} | params["reading"]
    if "checkpoint" in params and facts.get("commit"):  # it may have named a branch, or nothing
        params["checkpoint"] = params["checkpoint"] | {"revision": facts["commit"]}
    if "weights" in record["params"]:
        facts = facts | {"snapshot": PurePosixPath(record["params"]["weights"]).name}
    stage = _STAGES.get(record["stage"], record["stage"])
    return record | {"stage": stage, "params": params, "facts": facts, "settings": record["key"]}


def upgraded_manifest(manifest: Record, find: Finder) -> Record:
    keys = manifest["keys"]
    current = [record for path, key in keys.items() if (record := find(path)) and record["key"] == key]
    code = {module: hashed for record in current for module, hashed in record["code"]["modules"].items()}
    runs = manifest["runs"] if "runs" in manifest else _runs_behind(current, find)
    return manifest | {"settings": keys, "code": code, "runs": runs, "started": 0}


def as_recorded(settings: dict[str, Any], record: Record) -> dict[str, Any]:
    """Give today's settings as this record would have them. Earlier releases did not hash a user's trajectory."""
    if not is_earlier(record):
        return settings
    return {name: value for name, value in settings.items() if name != "trajectory"}


def label_of(record: Record) -> str:
    """The stem of a record's first file, without the key that version 1 put in it."""
    return PurePosixPath(next(iter(record["outputs"]))).stem.removesuffix(f"-{record['key'][:12]}")


def has_untried_precision(record: Record) -> bool:
    """Whether ``dtype: auto`` took half precision without a trial, as earlier releases did on a GPU."""
    facts, asked = record["facts"], record["params"].get("checkpoint", {}).get("dtype")
    return asked == "auto" and facts["dtype"] != "float32" and "precision_trial" not in facts


def has_unchecked_model(record: Record) -> bool:
    """Whether a release ran the model without today's checks of its weights, its first token and the fast path."""
    return "checkpoint" in record["params"] and "architecture" not in record["facts"]


def _runs_behind(records: list[Record], find: Finder) -> list[dict[str, Any]]:
    """Collect the fields of each run. Version 1 lists runs only in the records of the tables that read them."""
    runs: dict[str, dict[str, Any]] = {}
    for record in records:
        for run in record["params"].get("evidence", {}).get("runs", ()):
            below = find(run.get("losses") or run.get("pdfs") or "")
            files = {path.partition("/")[0]: path for path in below["inputs"]} if below else {}
            fields = files | {name: value for name, value in run.items() if value not in (None, {})}
            if "pdfs" in fields:
                runs[fields["pdfs"]] = {"tolerance": None} | runs.get(fields["pdfs"], {}) | fields
    return list(runs.values())
