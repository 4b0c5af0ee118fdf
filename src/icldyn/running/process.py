"""The process that a rule starts. Its orders, a JSON file, hold its tasks and the other arguments of its function."""

import gc
import json
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from icldyn.errors import InputError
from icldyn.running import preparation
from icldyn.running.job import run_tasks
from icldyn.running.messages import show_log
from icldyn.store.lock import Identity, is_alive, registered_job, this_process
from icldyn.store.task import Task

log = logging.getLogger("icldyn")
FUNCTIONS: list[Callable[..., None]] = [
    run_tasks,
    preparation.check_device,
    preparation.fetch_weights,
    preparation.start,
]


def write_orders(file: Path, function: Callable[..., None], outdir: Path, tasks: list[Task], **arguments: Any) -> None:
    """They last for one run, so they need not survive a crash."""
    orders = {"function": function.__name__, "snakemake": this_process(), "outdir": str(outdir)}
    file.parent.mkdir(parents=True, exist_ok=True)
    file.unlink(missing_ok=True)  # a copy of the folder may share it
    file.write_text(json.dumps(orders | {"tasks": [*map(vars, tasks)], "arguments": arguments}))


def _end_with(snakemake: Identity) -> None:
    """A killed Snakemake cannot stop its jobs. On TERM a training saves its state first."""
    while is_alive(snakemake):
        time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGTERM)


def main(orders_file: str, log_file: str) -> None:
    gc.set_threshold(200_000)  # collecting while torch and transformers are imported would double that wait
    orders = json.loads(Path(orders_file).read_bytes())
    (function,) = (each for each in FUNCTIONS if each.__name__ == orders["function"])
    if function is run_tasks:  # the run has fetched all that they need, and a node may have no network
        os.environ["HF_HUB_OFFLINE"] = "1"
    show_log(log.name)
    threading.Thread(target=_end_with, args=(orders["snakemake"],), daemon=True).start()
    try:
        log.addHandler(logging.FileHandler(log_file, "w"))
        with registered_job(outdir := Path(orders["outdir"])):
            function(outdir, [Task(**fields) for fields in orders["tasks"]], **orders["arguments"])
        gc.freeze()  # nor is there any point in collecting on the way out
    except (InputError, OSError) as error:
        log.error("icldyn: %s", error)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception:
        log.exception("icldyn: the job failed")
        sys.exit(1)
