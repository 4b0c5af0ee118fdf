"""Running one Snakemake job: the tasks behind its markers."""

import argparse
import gc
import json
import logging
import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

from icldyn.errors import InputError
from icldyn.planning.plan import JOBS
from icldyn.store.atomic import write_text
from icldyn.store.code import code_version
from icldyn.store.environment import describe_run
from icldyn.store.records import ResultsFolder
from icldyn.store.task import Task

log = logging.getLogger("icldyn")

SLOW_STAGES = ("extract", "extract_user_series", "train")


def orders_path(outdir: Path, marker: str | Path) -> Path:
    """Where the tasks behind a marker are written down for its job."""
    marker = Path(marker)
    return outdir / JOBS / marker.parent.name / f"{marker.stem}.json"


def read_orders(outdir: Path, marker: str) -> list[Task]:
    return [Task(**fields) for fields in json.loads(orders_path(outdir, marker).read_bytes())]


def run_tasks(tasks: list[Task], outdir: Path) -> None:
    """Run those that are not already done, recording each as it ends, so that a killed job loses only one."""
    results = ResultsFolder(outdir)
    pending = [task for task in tasks if not results.is_current(task)]
    for number, task in enumerate(pending, 1):
        if code_version(task.modules) != task.code:
            raise InputError(f"the code of the stage {task.stage} changed after the run began; run the workflow again")
        if task.stage in SLOW_STAGES:
            log.info("%s %d/%d: %s", task.stage, number, len(pending), task.path)
        started = time.monotonic()
        facts: dict[str, Any] = import_module(f"icldyn.stages.{task.stage}").run(task, outdir)
        results.write_record(task, facts, describe_run(time.monotonic() - started, facts.pop("device", "cpu")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--outdir", type=Path, required=True)
    parser.add_argument("--log", type=Path)
    parser.add_argument("--preflight", choices=("local", "cluster"), help="only check and fetch what the tasks need")
    parser.add_argument("markers", nargs="+")
    arguments = parser.parse_args()
    gc.set_threshold(200_000)  # collecting while torch and transformers are imported would double that wait
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())
    try:
        if arguments.log:
            log.addHandler(logging.FileHandler(arguments.log))
        tasks = [task for marker in arguments.markers for task in read_orders(arguments.outdir, marker)]
        if arguments.preflight:
            import_module("icldyn.planning.preflight").preflight(
                tasks, arguments.outdir, arguments.preflight == "local"
            )
            return
        run_tasks(tasks, arguments.outdir)
        for marker in arguments.markers:
            write_text(Path(marker), "")
        gc.freeze()  # nor is there any point in collecting on the way out
    except (InputError, OSError) as error:
        log.error("icldyn: %s", error)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception:
        log.exception("icldyn: the job failed")
        sys.exit(1)
