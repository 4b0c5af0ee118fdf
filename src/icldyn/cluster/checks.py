"""What ``icldyn check`` found for each environment, and running it as a job."""

import json
import math
import os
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
from icldyn.cluster.slurm import queued
from icldyn.errors import InputError
from icldyn.store.atomic import write_text
from icldyn.store.hashes import hash_value
from icldyn.store.memo import SCRATCH

MINUTES, MEMORY_MB = 15, 8000
LATENCY_SECONDS = 60  # that a shared file system may take to show a node's file
CURE = "To run without a GPU, set hardware.device to cpu. To try again once it is mended: icldyn check --profile slurm"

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


def store_check(check: Check, site: Site | None) -> None:
    """One that failed is forgotten, so that the next run checks again."""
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


def check_as_job(
    site: Site, device: str, compile_mode: str, announce: Callable[[str], None], prefix: str = "icldyn"
) -> Check:
    """Submit it as the models' jobs are, and wait. ``announce`` is given the job's name first."""
    if not shutil.which("sbatch"):
        raise InputError("there is no sbatch here. Run this on a login node, or leave out --profile slurm")
    name = f"{prefix}-check-{secrets.token_hex(4)}"
    result, log = (SCRATCH.absolute() / f"{name}.{suffix}" for suffix in ("json", "log"))
    options: dict[str, Any] = {"job-name": name, "output": log, "time": min(MINUTES, site.longest(True)), "nodes": 1}
    options |= {"mem": MEMORY_MB, "cpus-per-task": site.cpus, **site.placement(True), **dict([site.gpu_option(1)])}
    command = shlex.join([sys.executable, "-m", "icldyn.stages.shared.check_device", device, compile_mode, str(result)])
    words = [*(f"--{option}={value}" for option, value in options.items()), *site.sbatch_args]
    result.parent.mkdir(parents=True, exist_ok=True)
    announce(name)
    environment = {
        key: value for key, value in os.environ.items() if not key.startswith("SLURM_") or key == "SLURM_CONF"
    }
    submitted = subprocess.run(
        ["sbatch", "--parsable", "--export=ALL", *words, f"--wrap=HF_HUB_OFFLINE=1 {command}"],
        env=environment,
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


def check_cluster_once(site: Site, device: str, compiling: bool, prefix: str, say: Callable[[str], None]) -> None:
    """For a run, before it downloads anything. A check that fell back to the CPU does not vouch for ``cuda``."""

    def announce(name: str) -> None:
        say(f"icldyn: first the job {name} checks a GPU node, once for this environment. It may wait in the queue")

    if not (check := stored_check(site)) or (device == "cuda" and not check["gpu"]):
        check = check_as_job(site, device, "auto" if compiling else "never", announce, prefix)
        store_check(check, site)
        say("\n".join(describe_check(check)))
        if has_failed(check):
            raise InputError(f"a GPU node failed its check, as above. {CURE}")
    elif not check["gpu"]:
        say(f"Warning: when it was checked, {check['verdicts']['device'][1]}")
