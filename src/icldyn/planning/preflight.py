"""Checks and downloads that need the models themselves. They run where Snakemake does, before any job starts."""

import json
import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download

from icldyn.errors import InputError
from icldyn.hardware import choose_device
from icldyn.llm.limits import check_context
from icldyn.llm.model import load_description, unavailable
from icldyn.store.atomic import write_text
from icldyn.store.model_files import PICKLED, SAFETENSORS, folder_hash, patterns
from icldyn.store.task import Task

log = logging.getLogger(__name__)


def preflight(tasks: list[Task], outdir: Path, local: bool) -> None:
    """Check every model that these tasks need before downloading any weights. ``local``: the jobs will run here."""
    by_model: dict[str, list[Task]] = {}
    for task in tasks:
        if "checkpoint" in task.params:
            by_model.setdefault(task.options["name"], []).append(task)
    checks: list[Callable[[], object]] = [partial(choose_device, tasks[0].options["device"])] if local else []
    problems = []
    for check in checks + [partial(_check_lengths, own) for own in by_model.values()]:
        try:
            check()
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))
    for first, *_ in by_model.values():
        write_text(
            outdir / first.options["fetched"], json.dumps(fetch(first.options["id"], first.params["checkpoint"]))
        )


def _check_lengths(tasks: list[Task]) -> None:
    name, identity = str(Path(tasks[0].options["id"]).expanduser()), tasks[0].params["checkpoint"]
    config, tokens = load_description(name, identity.get("revision"), identity.get("trust_remote_code", False))
    for task in tasks:
        reading, states = task.params["reading"], task.options["states"]
        spelling = tokens.spelling(reading.get("digits", 1), reading["prompt_format"], "n_states" in reading)
        if task.stage == "extract_user_series":  # it reads a long series in stretches
            continue
        try:
            check_context(config, name, spelling, states)
        except InputError as error:
            raise InputError(f"{error}. Lower dynamics.states; this is {task.params['series']}.") from None


def fetch(name: str, identity: dict[str, Any]) -> dict[str, Any]:
    """The folder that holds a checkpoint, downloaded if need be, so that jobs can work offline."""
    with_code = identity.get("trust_remote_code", False)
    if "weights_sha256" in identity:
        folder, commit = Path(name).expanduser().resolve(), None
    else:
        log.info("Fetching %s, unless it is cached", name)
        folder = _snapshot(name, identity["revision"], patterns(SAFETENSORS, with_code))
        if not any(folder.glob(SAFETENSORS)):
            folder = _snapshot(name, identity["revision"], patterns(PICKLED, with_code))
        commit = folder.name
    if not any(folder.glob(SAFETENSORS)) and not any(folder.glob(PICKLED)):
        raise InputError(f"{name} has no weights: neither {SAFETENSORS} nor {PICKLED}")
    return {
        "folder": str(folder),
        "commit": commit,
        "weights_sha256": identity.get("weights_sha256") or folder_hash(folder, with_code),
    }


def _snapshot(name: str, revision: str | None, files: list[str]) -> Path:
    try:
        return Path(str(snapshot_download(name, revision=revision, allow_patterns=files)))
    except (OSError, ValueError) as error:
        raise unavailable(name, revision, error) from error
