"""What ``icldyn check`` found for each environment, and running it as a job."""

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

MINUTES, MEMORY_MB = 15, 8000
LATENCY_SECONDS = 60  # that a shared file system may take to show a node's file

Check = dict[str, Any]


def _note(site: Site | None) -> Path:
    """An environment is these packages, on this host or on the nodes that the site's settings choose."""
    nodes = [site.placement(True), site.gpu_option(1), site.sbatch_args] if site else platform.node()
    versions = [metadata.version(name) for name in ("icldyn", "torch", "transformers")]
    return user_cache_path("icldyn") / f"check-{hash_value([sys.prefix, versions, nodes])[:16]}.json"


def stored_check(site: Site | None) -> Check | None:
    with suppress(OSError, ValueError, metadata.PackageNotFoundError):
        return dict(json.loads(_note(site).read_bytes()))
    return None


def checked_site(site: Site) -> Site:
    """Give the site the memory that ``icldyn check`` found on its GPUs, unless its own file gives less."""
    gpu = (stored_check(site) or {}).get("gpu")
    if not gpu:
        return site
    return site.model_copy(update={"gpu_memory_gb": min(site.gpu_memory_gb or math.inf, math.ceil(gpu["memory_gb"]))})


def store_check(check: Check, site: Site | None) -> None:
    """Note a check for the estimates. One that failed is forgotten."""
    with suppress(OSError, metadata.PackageNotFoundError):
        if has_failed(check):
            _note(site).unlink(missing_ok=True)
        else:
            write_text(_note(site), json.dumps(check))


def has_failed(check: Check) -> bool:
    return any(outcome == "failed" for outcome, _ in check["verdicts"].values())


def describe_check(check: Check) -> list[str]:
    versions = ", ".join(f"{name} {version}" for name, version in check["versions"].items())
    verdicts = [f"  {outcome:<7}{name}: {words}" for name, (outcome, words) in check["verdicts"].items()]
    return [f"On {check['host']} ({check['device']}), with {versions}:", *verdicts]


def check_as_job(site: Site, device: str, compile_mode: str, announce: Callable[[str], None]) -> Check:
    """Submit it as the models' jobs are, and wait. ``announce`` is given the job's name first."""
    if not shutil.which("sbatch"):
        raise InputError("there is no sbatch here. Run this on a login node, or leave out --profile slurm")
    name = f"icldyn-check-{secrets.token_hex(4)}"
    result, log = (NOTES.absolute() / f"{name}.{suffix}" for suffix in ("json", "log"))
    options: dict[str, Any] = {"job-name": name, "output": log, "time": min(MINUTES, site.longest(True)), "nodes": 1}
    options |= {"mem": MEMORY_MB, "cpus-per-task": site.cpus, **site.placement(True), **dict([site.gpu_option(1)])}
    command = shlex.join([sys.executable, "-m", "icldyn.cluster.check_device", device, compile_mode, str(result)])
    words = [*(f"--{option}={value}" for option, value in options.items()), *site.sbatch_args]
    result.parent.mkdir(parents=True, exist_ok=True)
    announce(name)
    submitted = subprocess.run(
        ["sbatch", "--parsable", "--export=ALL", *words, f"--wrap=HF_HUB_OFFLINE=1 {command}"],
        env=submitting_environment(),
        capture_output=True,
        text=True,
        check=False,
    )
    if submitted.returncode:
        raise InputError(
            f"SLURM refused a GPU job ({submitted.stderr.strip()}). Put your cluster's settings in site.yaml"
        )
    try:
        _wait(name, result)
    finally:
        if not result.exists():
            subprocess.run(["scancel", f"--name={name}"], check=False)
    if not result.exists():
        last = log.read_text().strip().splitlines()[-3:] if log.exists() else ["it wrote no log"]
        raise InputError(
            f"the check's job ended with no result; see {log}. The nodes must see this folder and {sys.prefix}.\n  "
            + "\n  ".join(last)
        )
    return dict(json.loads(result.read_bytes()))


def _wait(name: str, result: Path) -> None:
    pause, deadline = 1.0, math.inf
    while not result.exists() and time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(1.1 * pause, 20)
        with suppress(InputError):  # squeue may answer next time
            if deadline == math.inf and not queued(name):
                pause, deadline = 1.0, time.monotonic() + LATENCY_SECONDS
