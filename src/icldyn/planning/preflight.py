"""Checks and downloads that need the models themselves. They run where Snakemake does, before any job starts."""

import json
from functools import partial
from pathlib import Path

from icldyn.errors import InputError
from icldyn.llm.limits import check_context
from icldyn.llm.model import load_description
from icldyn.planning.launch import DeviceCheck, say
from icldyn.planning.summary import same_weights
from icldyn.stages.fetch import fetch
from icldyn.store.atomic import write_text
from icldyn.store.memo import Memo
from icldyn.store.model_files import content_hash
from icldyn.store.task import READINGS, Task


def preflight(tasks: list[Task], outdir: Path, check_device: DeviceCheck) -> None:
    """The quick checks first, then the device's, which may wait in a queue, and the downloads last."""
    by_model: dict[str, list[Task]] = {}
    for task in (task for task in tasks if "fetched" in task.options):
        by_model.setdefault(task.options["name"], []).append(task)
    problems = []
    for group in (group for group in by_model.values() if group[0].stage in READINGS):
        try:
            _check_lengths(group)
        except InputError as error:
            problems.append(str(error))
    try:
        check_device(tasks[0].options["device"], not problems)
    except InputError as error:
        problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))
    hasher, hashes = partial(Memo(outdir, in_results=True).about_file, version="sha256", compute=content_hash), {}
    for name, (first, *_) in by_model.items():
        say(f"icldyn: fetching {first.options['id']}, unless it is at hand")
        fetched = fetch(first.options["id"], first.options["identity"], hasher)
        if first.stage not in READINGS:
            _check_time_series_model(name, first.options["id"], Path(fetched["folder"]))
        write_text(outdir / first.options["fetched"], json.dumps(fetched))
        hashes[name] = (first.options["sweep"], fetched["tensors_sha256"])
    say(*same_weights(hashes))


def _check_time_series_model(name: str, model: str, folder: Path) -> None:
    if not (folder / "config.json").exists() or "quantiles" not in json.loads(
        (folder / "config.json").read_bytes()
    ).get("chronos_config", {}):
        raise InputError(
            f"dynamics.forecasters.{name}: {model} is not a Chronos-Bolt or Chronos-2 model. A language model "
            "belongs in dynamics.checkpoints; for any other, write a file that calls it"
        )


def _check_lengths(tasks: list[Task]) -> None:
    name, identity = str(Path(tasks[0].options["id"]).expanduser()), tasks[0].params["checkpoint"]
    config, tokens = load_description(name, identity.get("revision"), identity.get("trust_remote_code", False))
    for task in tasks:
        reading, states = task.params["reading"], task.options["states"]
        spelling = tokens.spelling(reading.get("digits", 1), reading["prompt_format"], "n_states" in reading)
        if task.stage.endswith("_user_series"):  # it reads as much of a long series as fits
            continue
        try:
            check_context(config, name, spelling, states)
        except InputError as error:
            raise InputError(f"{error}. Lower dynamics.states; this is {task.params['series']}.") from None
