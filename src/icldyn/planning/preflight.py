"""Checks and downloads that need the models themselves. They run where Snakemake does, before any job starts."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

from icldyn.errors import InputError
from icldyn.hardware import choose_device
from icldyn.llm.limits import check_context
from icldyn.llm.model import load_description
from icldyn.stages.fetch import fetch
from icldyn.store.atomic import write_text
from icldyn.store.task import Task


def preflight(tasks: list[Task], outdir: Path, local: bool) -> None:
    """Check every model that these tasks need before downloading any weights. ``local``: the jobs will run here."""
    by_model: dict[str, list[Task]] = {}
    for task in tasks:
        if "checkpoint" in task.params:
            by_model.setdefault(task.options["name"], []).append(task)
    checks: list[Callable[[], object]] = [partial(choose_device, tasks[0].options["device"])] if local else []
    problems = []
    for check in checks + [partial(_check_lengths, group) for group in by_model.values()]:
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
