"""What a run does to the results folder before its first job and after its last."""

import gc
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from icldyn.errors import InputError
from icldyn.planning.copies import refuse_copies
from icldyn.planning.status import Status
from icldyn.store import clearing
from icldyn.store.memo import Memo
from icldyn.store.records import MANIFEST, write_sealed
from icldyn.store.releases import report_leftovers
from icldyn.store.task import MODEL_STAGES, READINGS, Task

# Takes the device's name, and whether the check may wait for a job in a queue.
DeviceCheck = Callable[[str, bool], None]


def say(*lines: str, prefix: str = "") -> None:
    for line in lines:
        print(prefix + line, file=sys.stderr, flush=True)


def show_log(name: str) -> None:
    logging.getLogger(name).setLevel(logging.INFO)
    logging.getLogger(name).addHandler(logging.StreamHandler())


@contextmanager
def plain_errors() -> Iterator[None]:
    """End with the message alone: Snakemake would bury it in a traceback."""
    try:
        yield
    except (InputError, OSError) as error:
        say(f"icldyn: {error}")
        raise SystemExit(1) from None


def refuse_overwrites(status: Status, tasks: list[Task], manifest: dict[str, Any]) -> None:
    folder = status.folder
    before = (folder.manifest or manifest)["config"].get("command")
    if before != manifest["config"].get("command"):
        owner = before or "the workflow"
        raise InputError(f"{folder.outdir / MANIFEST}, of {owner}, would be overwritten; choose another folder")
    sources = {Path(task.options["file"]) for task in status.plan.tasks.values() if "file" in task.options}
    clearing.refuse_foreign_files(folder, tasks, sources)


def check_local_device(name: str, may_queue: bool) -> None:
    if name == "cuda":  # each job warns if auto falls back
        from icldyn.hardware import choose_device

        choose_device(name)


def by_model(tasks: list[Task]) -> list[list[Task]]:
    """Those that run a pretrained model."""
    groups: dict[str, list[Task]] = {}
    for task in (task for task in tasks if "fetched" in task.options):
        groups.setdefault(task.options["name"], []).append(task)
    return list(groups.values())


def check_local_models(tasks: list[Task], memo: Memo) -> None:
    """For a dry run: what the preflight would refuse of the models that need no network."""

    def check(group: list[Task]) -> None:
        from icldyn.planning.preflight import check_lengths  # which needs torch

        check_lengths(group)

    for group in by_model([task for task in tasks if task.stage in READINGS]):
        identity = group[0].options["identity"]
        if "revision" not in identity and "revision" not in identity.get("tokenizer", {}):
            memo.passes([task.key for task in group], partial(check, group))


def launch(status: Status, needed: list[Task], manifest: dict[str, Any], check_device: DeviceCheck) -> list[str]:
    """After ``refuse_overwrites``. The models are checked before any change. Returns the seals of what is forced."""
    folder, cache, pending = status.folder, status.cache, status.pending(needed)
    models = [task for task in status.to_compute(pending) if task.stage in MODEL_STAGES]
    models += [task for task in status.may_compute(pending) if "fetched" in task.options and task.stage not in READINGS]
    if any("fetched" in task.options for task in models):
        gc.disable()  # collecting while torch and transformers are imported would double that wait
        from icldyn.planning.preflight import preflight

        gc.freeze()
        gc.enable()
        preflight(models, folder.outdir, check_device)
        refuse_copies(status.plan.tasks.values(), Memo(folder.outdir, in_results=True))
    elif models:
        check_device(models[0].options["device"], True)

    for task in status.plan.tasks.values():  # beyond the targets too, or tidy would take these for unused
        if task.stage in MODEL_STAGES and (stored := status.of(task.path).stored):
            held = cache.find(task.stage, task.key)
            if not held or held.record["inputs"] != stored.record["inputs"]:
                cache.add(stored)
    leftovers = list(report_leftovers(folder))
    say(*clearing.set_aside(folder.outdir, leftovers, "is left from an earlier report"), prefix="icldyn: ")
    say(*clearing.secure_outputs(folder, pending), prefix="icldyn: ")
    if not folder.manifest:
        say(*clearing.set_aside(folder.outdir, [MANIFEST], "is damaged"), prefix="icldyn: ")
    keys = {path: task.key for path, task in status.plan.tasks.items()}
    write_sealed(folder.outdir / MANIFEST, "manifest", manifest | {"keys": keys, "requested": [t.path for t in needed]})
    say(*clearing.withdraw_stale(folder.outdir), prefix="icldyn: ")
    replaced = [cache.find(task.stage, task.key) for task in pending if task.path in status.forced]
    return [entry.record["seal"] for entry in replaced if entry]
