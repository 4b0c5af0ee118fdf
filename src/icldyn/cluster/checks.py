"""The reports of ``icldyn check``: storing one for each environment, showing one, and getting one from a SLURM job.

The tests themselves are in ``check_device``, which imports torch.
"""

import json
import math
import platform
import secrets
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from icldyn.cluster.site import Site
from icldyn.cluster.slurm import queued, submitting_environment
from icldyn.errors import InputError
from icldyn.store.atomic import write_text
from icldyn.store.hashes import hash_value
from icldyn.store.workflow_run import NOTES

# What the check's job asks for.
MINUTES = 15
MEMORY_MB = 8000

LATENCY_SECONDS = 60  # that a shared file system may take to show a file that a node has written
# While the job runs, each pause between two looks at the queue is longer than the last.
FIRST_PAUSE_SECONDS = 1.0
PAUSE_GROWTH = 1.1
LONGEST_PAUSE_SECONDS = 20

Check = dict[str, Any]  # a report of ``check_device``. Its "verdicts" has each test's (status, description)


def _report_file(site: Site | None) -> Path:
    """Name the file, in the user's cache, that holds the report on this environment.

    An environment is the installed packages together with the nodes that the site's settings choose. With no site, it
    is those packages on this host.
    """
    nodes = [site.placement(on_gpu=True), site.gpu_option(1), site.sbatch_args] if site else platform.node()
    versions = [metadata.version(name) for name in ("icldyn", "torch", "transformers")]
    return user_cache_path("icldyn") / f"check-{hash_value([sys.prefix, versions, nodes])[:16]}.json"


def stored_check(site: Site | None) -> Check | None:
    """Read the report on this environment, if there is a readable one."""
    with suppress(OSError, ValueError, metadata.PackageNotFoundError):
        return dict(json.loads(_report_file(site).read_bytes()))
    return None


def store_check(check: Check, site: Site | None) -> None:
    """Store a report, for later estimates of time and memory. A failed check deletes the stored report instead."""
    with suppress(OSError, metadata.PackageNotFoundError):
        if has_failed(check):
            _report_file(site).unlink(missing_ok=True)
        else:
            write_text(_report_file(site), json.dumps(check))


def checked_site(site: Site) -> Site:
    """Set the site's ``gpu_memory_gb`` to what ``icldyn check`` found, unless the site's own value is less."""
    check = stored_check(site)
    if not check or not check.get("gpu"):
        return site
    memory_gb = math.ceil(check["gpu"]["memory_gb"])
    if site.gpu_memory_gb:
        memory_gb = min(site.gpu_memory_gb, memory_gb)
    return site.model_copy(update={"gpu_memory_gb": memory_gb})


def has_failed(check: Check) -> bool:
    return any(status == "failed" for status, _ in check["verdicts"].values())


def describe_check(check: Check) -> list[str]:
    """Write a report as lines for the terminal."""
    versions = ", ".join(f"{name} {version}" for name, version in check["versions"].items())
    tests = [f"  {status:<7}{name}: {description}" for name, (status, description) in check["verdicts"].items()]
    return [f"On {check['host']} ({check['device']}), with {versions}:", *tests]


def check_as_job(site: Site, device: str, compile_mode: str, announce: Callable[[str], None]) -> Check:
    """Submit the check to the nodes that the models' jobs use, and wait for its report.

    ``announce`` is called with the job's name before the job is submitted.
    """
    if not shutil.which("sbatch"):
        raise InputError("there is no sbatch here. Run this on a login node, or leave out --profile slurm")
    name = f"icldyn-check-{secrets.token_hex(4)}"
    # NOTES is a folder under the working directory, which the nodes must be able to write to.
    report = NOTES.absolute() / f"{name}.json"
    log = NOTES.absolute() / f"{name}.log"
    options = _sbatch_options(site, name, log)
    command = shlex.join([sys.executable, "-m", "icldyn.cluster.check_device", device, compile_mode, str(report)])
    report.parent.mkdir(parents=True, exist_ok=True)

    announce(name)
    submission = subprocess.run(
        ["sbatch", "--parsable", "--export=ALL", *options, f"--wrap=HF_HUB_OFFLINE=1 {command}"],
        env=submitting_environment(),
        capture_output=True,
        text=True,
        check=False,
    )
    if submission.returncode:
        raise InputError(
            f"SLURM refused a GPU job ({submission.stderr.strip()}). Put your cluster's settings in site.yaml"
        )
    try:
        _wait_for_report(name, report)
    finally:
        if not report.exists():  # as after Ctrl-C
            subprocess.run(["scancel", f"--name={name}"], check=False)

    if not report.exists():
        last_lines = log.read_text().strip().splitlines()[-3:] if log.exists() else ["it wrote no log"]
        raise InputError(
            f"the check's job ended with no result; see {log}. The nodes must see this folder and {sys.prefix}.\n  "
            + "\n  ".join(last_lines)
        )
    return dict(json.loads(report.read_bytes()))


def _sbatch_options(site: Site, name: str, log: Path) -> list[str]:
    """List the options of the check's job, which takes one GPU."""
    gpu_option, gpu_value = site.gpu_option(1)
    options = {
        "job-name": name,
        "output": log,
        "time": min(MINUTES, site.time_limit(on_gpu=True)),
        "nodes": 1,
        "mem": MEMORY_MB,
        "cpus-per-task": site.cpus,
        **site.placement(on_gpu=True),
        gpu_option: gpu_value,
    }
    return [*(f"--{option}={value}" for option, value in options.items()), *site.sbatch_args]


def _wait_for_report(name: str, report: Path) -> None:
    """Wait until the report exists, or until ``LATENCY_SECONDS`` after the job has left the queue."""
    pause = FIRST_PAUSE_SECONDS
    deadline = math.inf  # while the job is in the queue
    while not report.exists() and time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(PAUSE_GROWTH * pause, LONGEST_PAUSE_SECONDS)
        with suppress(InputError):  # squeue has failed, and may answer next time
            if deadline == math.inf and not queued(name):
                pause = FIRST_PAUSE_SECONDS
                deadline = time.monotonic() + LATENCY_SECONDS
