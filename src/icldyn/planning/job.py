"""Running one job: taking from the cache what it holds, and computing the rest."""

import gc
import json
import logging
import os
import shutil
import signal
import sys
import threading
import time
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from icldyn.errors import InputError
from icldyn.planning.status import holds
from icldyn.planning.watch import watched
from icldyn.store.cache import UNCACHED, Cache, Stored
from icldyn.store.code import code_version
from icldyn.store.environment import describe_run
from icldyn.store.hashes import hash_file
from icldyn.store.lock import Identity, is_alive, registered_job
from icldyn.store.records import ResultsFolder, hash_of, new_record
from icldyn.store.task import MODEL_STAGES, Task

log = logging.getLogger("icldyn")


@dataclass(frozen=True)
class Orders:
    outdir: Path
    tasks: list[Task]
    disregarded: list[str]  # seals of what is forced to be computed again. A retry takes what replaced them
    snakemake: Identity | None = None


def run_tasks(orders: Orders) -> None:
    """Each is stored as it ends, so that a killed job loses only one."""
    cache = Cache(orders.outdir)
    for number, task in enumerate(orders.tasks, 1):
        inputs, entry = _input_hashes(task, orders.outdir), cache.find(task.stage, task.key)
        if not entry or not holds(entry.record, task, inputs) or entry.record["seal"] in orders.disregarded:
            if task.stage in MODEL_STAGES:
                log.info("%s %d/%d: %s", task.stage, number, len(orders.tasks), task.path)
            entry = _compute(task, inputs, cache)
        cache.place(entry, task)
        shutil.rmtree(cache.workspace(task), ignore_errors=True)


def _input_hashes(task: Task, outdir: Path) -> dict[str, str]:
    folder = ResultsFolder(outdir)
    for name, key in task.inputs.items():
        if folder.record(name)["key"] != key or not folder.matches(name, hash_of(folder.record(name))):
            raise InputError(f"{name} changed after the run began; run the workflow again")
    return {name: hash_of(folder.record(name)) for name in task.inputs}


def _compute(task: Task, inputs: dict[str, str], cache: Cache) -> Stored:
    if code_version(task.modules) != task.code:
        raise InputError(f"the code of the stage {task.stage} changed after the run began; run the workflow again")
    files = [cache.workspace(task).absolute() / name for name in task.outputs]
    stage, started = import_module(f"icldyn.stages.{task.stage}"), time.monotonic()
    with watched(task, cache.outdir) as read:
        facts: dict[str, Any] = stage.run(replace(task, outputs=list(map(str, files))), cache.outdir)
    run = describe_run(time.monotonic() - started, facts.pop("device", "cpu"))
    made = Stored(new_record(task, inputs, map(hash_file, files), facts | read, run), files)
    return made if task.stage in UNCACHED else cache.add(made)


def _end_with(snakemake: Identity) -> None:
    """A killed Snakemake cannot stop its jobs. On TERM a training saves its state first."""
    while is_alive(snakemake):
        time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGTERM)


def run_job(snakemake: Any, *stages: str) -> None:
    """For a rule's script, which names the modules of ``icldyn.stages`` that do its work."""
    orders: Orders = snakemake.params.orders
    os.environ["HF_HUB_OFFLINE"] = "1"  # the run has fetched all that its jobs need, and a node may have no network
    gc.set_threshold(200_000)  # collecting while torch and transformers are imported would double that wait
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())
    threading.Thread(target=_end_with, args=(orders.snakemake,), daemon=True).start()
    try:
        Path(snakemake.log[0]).write_text(f"config: {json.dumps(snakemake.params.config)}\n")
        log.addHandler(logging.FileHandler(snakemake.log[0]))
        assert {task.stage for task in orders.tasks} <= set(stages)
        with registered_job(orders.outdir):
            run_tasks(orders)
        gc.freeze()  # nor is there any point in collecting on the way out
    except (InputError, OSError) as error:
        log.error("icldyn: %s", error)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception:
        log.exception("icldyn: the job failed")
        sys.exit(1)
