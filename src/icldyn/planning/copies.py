"""Members of a sweep that have the same weights. Some published revisions are copies, and would draw a flat curve."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from icldyn.errors import InputError
from icldyn.hub import is_commit
from icldyn.store.memo import Memo
from icldyn.store.model_files import files_hash, loaded_weights
from icldyn.store.task import Task


def refuse_copies(tasks: Iterable[Task], memo: Memo) -> None:
    """Among the members whose weights are at hand, or once were."""
    members = {task.options["name"]: task.options for task in tasks if task.options.get("sweep")}
    firsts: dict[tuple[str, str], str] = {}
    for name, options in sorted(members.items()):
        sweep, tensors = options["sweep"], memo.answer([options["identity"], "tensors"], partial(_hash, options, memo))
        if tensors and (first := firsts.setdefault((sweep, tensors), name)) != name:
            raise InputError(
                f"{first} and {name}, of the sweep {sweep}, have the same weights, so they are one measurement. Leave "
                "one of them out"
            )


def _hash(options: dict[str, Any], memo: Memo) -> str | None:
    if "file" in options:
        folder = Path(options["file"])
    else:
        from huggingface_hub import try_to_load_from_cache

        name, revision = options["source"]["name"], options["source"]["revision"]
        cached = is_commit(revision) and try_to_load_from_cache(name, "config.json", revision=revision)
        if not isinstance(cached, str):
            return None
        folder = Path(cached).parent
    return files_hash(weights, memo.file_hash) if (weights := loaded_weights(folder)) else None
