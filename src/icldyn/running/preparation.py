"""What is done before any task: the rules ``check_device``, ``fetch_weights`` and ``start``."""

import json
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from icldyn.errors import InputError
from icldyn.hub import commit_of, is_commit
from icldyn.planning.copies import refuse_copies
from icldyn.running.messages import say
from icldyn.stages.shared import clearing
from icldyn.stages.shared.stage import stage_named
from icldyn.store.atomic import write_text
from icldyn.store.memo import Memo
from icldyn.store.records import MANIFEST, ResultsFolder, write_sealed
from icldyn.store.releases import report_leftovers
from icldyn.store.task import Task


def by_model(tasks: Iterable[Task]) -> dict[str, list[Task]]:
    """Those that run a pretrained model, by the file in which ``fetch_weights`` says where it lies."""
    groups: dict[str, list[Task]] = {}
    for task in (task for task in tasks if "fetched" in task.options):
        groups.setdefault(task.options["fetched"], []).append(task)
    return groups


def one_of_each_model(tasks: Iterable[Task]) -> list[Task]:
    return [first for first, *_ in by_model(tasks).values()]


def _repositories(identity: dict[str, Any]) -> list[tuple[dict[str, Any], str]]:
    """The parts of a checkpoint that are on the hub, each with a file that it must have."""
    parts = [(identity, "config.json"), (identity.get("base", {}), "config.json")]
    parts.append((identity.get("tokenizer", {}), "tokenizer_config.json"))
    return [(known, file) for known, file in parts if "revision" in known]


def _check_model(tasks: list[Task], memo: Memo) -> None:
    def check() -> None:
        for task in tasks:
            if (model := stage_named(task.stage).model) and model.check:
                model.check(task)

    identity = tasks[0].options["identity"]
    for known, file in _repositories(identity):
        if not is_commit(known["revision"]):  # nothing is computed under a branch's name
            commit_of(known["id"], known["revision"], True, file)  # which says why, if it fails again
            raise InputError(f"the hub did not say in time which commit of {known['id']} is meant; run again")
    memo.passes([task.key for task in tasks], check)


def check_local_models(tasks: list[Task], memo: Memo) -> None:
    """For a dry run: what ``check_device`` would refuse of the models that need no network."""
    for group in by_model(tasks).values():
        if not _repositories(group[0].options["identity"]):
            _check_model(group, memo)


def check_device(
    outdir: Path, tasks: list[Task], executor: str = "local", compiling: bool = True, job_prefix: str = ""
) -> None:
    """For these tasks of models. The quick checks come first, since that of a node may wait in the queue."""
    problems, device = [], tasks[0].options["device"] if tasks else "cpu"
    for group in by_model(tasks).values():
        try:
            _check_model(group, Memo(outdir, in_results=True))
        except InputError as error:
            problems.append(str(error))
    try:
        if executor == "slurm" and device != "cpu" and not problems:
            from icldyn.cluster.checks import check_cluster_once
            from icldyn.cluster.site import load_site

            check_cluster_once(load_site(), device, compiling, job_prefix, say)
        elif executor == "local" and device == "cuda":  # each job warns if auto falls back
            from icldyn.hardware import choose_device

            choose_device(device)
    except InputError as error:
        problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))


def fetch_weights(outdir: Path, tasks: list[Task]) -> None:
    """Of the first task's model. The others are one task of each model, to compare the members of sweeps."""
    from icldyn.stages.shared.fetch import fetch

    if not tasks:  # --omit-from has left out its jobs
        return
    first, options, memo = tasks[0], tasks[0].options, Memo(outdir, in_results=True)
    say(f"icldyn: fetching {options['id']}, unless it is at hand")
    fetched = fetch(options["id"], options["identity"], memo.file_hash, options["source"]["tokenizer"])
    if not stage_named(first.stage).model:
        memo.passes([fetched["weights_sha256"], first.code], partial(_try_time_series_model, options, fetched))
    refuse_copies(tasks, memo)
    write_text(outdir / options["fetched"], json.dumps(fetched))


def _try_time_series_model(options: dict[str, Any], fetched: dict[str, Any]) -> None:
    from icldyn.forecasters.time_series import Chronos
    from icldyn.forecasters.trial import try_forecaster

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


def start(outdir: Path, tasks: list[Task], manifest: dict[str, Any], outlook: Iterable[str] = ()) -> None:
    """Make these tasks' files safe to delete, write the manifest, and withdraw what it outdates."""
    say(*outlook)
    folder = ResultsFolder(outdir)
    leftovers = list(report_leftovers(folder))
    say(*clearing.set_aside(outdir, leftovers, "is left from an earlier report"), prefix="icldyn: ")
    say(*clearing.secure_outputs(folder, tasks), prefix="icldyn: ")
    if not folder.manifest:
        say(*clearing.set_aside(outdir, [MANIFEST], "is damaged"), prefix="icldyn: ")
    write_sealed(outdir / MANIFEST, "manifest", manifest)
    say(*clearing.withdraw_stale(outdir), prefix="icldyn: ")
