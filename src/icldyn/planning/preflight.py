"""Checks and downloads that need the models themselves. They run where Snakemake does, before any job starts."""

import json
from functools import partial
from pathlib import Path
from typing import Any

from icldyn.errors import InputError
from icldyn.forecasters.trial import try_forecaster
from icldyn.hub import commit_of, is_commit
from icldyn.llm.limits import check_context
from icldyn.llm.model import load_description
from icldyn.planning.launch import DeviceCheck, by_model, say
from icldyn.stages.fetch import fetch
from icldyn.store.atomic import write_text
from icldyn.store.memo import Memo
from icldyn.store.task import READINGS, Task


def preflight(tasks: list[Task], outdir: Path, check_device: DeviceCheck) -> None:
    """The quick checks first, then the device's, which may wait in a queue, and the downloads last."""
    problems, memo = [], Memo(outdir, in_results=True)
    for group in by_model(tasks):
        try:
            _check_pinned(group[0].options["identity"])
            if group[0].stage in READINGS:
                check_lengths(group)
        except InputError as error:
            problems.append(str(error))
    try:
        check_device(tasks[0].options["device"], not problems)
    except InputError as error:
        problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))
    for first, *_ in by_model(tasks):
        options = first.options
        say(f"icldyn: fetching {options['id']}, unless it is at hand")
        fetched = fetch(options["id"], options["identity"], memo.file_hash, options["source"].tokenizer)
        if first.stage not in READINGS:
            memo.passes([fetched["weights_sha256"], first.code], partial(_try_time_series_model, options, fetched))
        write_text(outdir / options["fetched"], json.dumps(fetched))


def _check_pinned(identity: dict[str, Any]) -> None:
    """Nothing is computed under a key that names a branch."""
    for known, file in ((identity, "config.json"), (identity.get("tokenizer", {}), "tokenizer_config.json")):
        if "revision" in known and not is_commit(known["revision"]):
            commit_of(known["id"], known["revision"], True, file)  # which says why, if it fails again
            raise InputError(f"the hub did not say in time which commit of {known['id']} is meant; run again")


def _try_time_series_model(options: dict[str, Any], fetched: dict[str, Any]) -> None:
    from icldyn.forecasters.time_series import Chronos

    config, place = Path(fetched["folder"]) / "config.json", f"dynamics.forecasters.{options['name']}"
    if not config.exists() or "quantiles" not in json.loads(config.read_bytes()).get("chronos_config", {}):
        raise InputError(
            f"{place}: {options['id']} is not a Chronos model that gives quantiles. A language model belongs in "
            "dynamics.checkpoints; for any other, write a file that calls it"
        )
    try:
        try_forecaster(partial(Chronos, fetched["folder"], "cpu"), chain=False)
    except InputError as error:
        raise InputError(f"{place}: {options['id']} cannot be used: {error}") from error


def check_lengths(tasks: list[Task]) -> None:
    """Of one model's prompts, and that its tokenizer can write them."""
    config, tokens = load_description(source := tasks[0].options["source"])
    for task in tasks:
        reading, states = task.params["reading"], task.options["states"]
        spelling = tokens.spelling(reading.get("digits", 1), reading["prompt_format"], "n_states" in reading)
        if task.stage.endswith("_user_series"):  # it reads as much of a long series as fits
            continue
        try:
            check_context(config, source.name, spelling, states)
        except InputError as error:
            raise InputError(f"{error}. Lower dynamics.states; this is {task.params['series']}.") from None
