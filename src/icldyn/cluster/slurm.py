"""Asking SLURM about its limits and its queue."""

import getpass
import os
import re
import subprocess
import time
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from icldyn.errors import InputError

ATTEMPTS, PAUSE_SECONDS = 3, 2


class NodeGpus(NamedTuple):
    """The GPUs of one type that a kind of node has, and the node's features."""

    kind: str
    number: int
    features: set[str]


@cache
def ask(*command: str) -> str:
    """What a command prints; nothing, where there is no SLURM or no accounting."""
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=30).stdout
    except (OSError, subprocess.SubprocessError):
        return ""


def queued(name: str) -> list[str]:
    """The ids of this user's jobs whose names begin so. A busy controller may not answer, which is not none."""
    command = ["squeue", f"--user={getpass.getuser()}", "--noheader", "--format=%i %j"]
    for attempt in range(ATTEMPTS):
        time.sleep(PAUSE_SECONDS * attempt)
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode == 0:
            jobs = (line.strip().partition(" ") for line in done.stdout.splitlines())
            return [number for number, _, full_name in jobs if full_name.startswith(name)]
    raise InputError(f"squeue failed ({done.stderr.strip()}), so the jobs named {name} may still be running")


@cache
def refusal(*options: str) -> str:
    """Ask sbatch whether it would take a job with these options. Empty if it would, and otherwise its reason."""
    command = ["sbatch", "--test-only", *options, "--wrap=true"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=False, env=submitting_environment())
    except OSError:
        return "there is no sbatch here. Run this on a login node, or leave out --profile slurm"
    if done.returncode == 0:
        return ""
    return " ".join(done.stderr.split()) or f"sbatch exited with {done.returncode}"


def submitting_environment() -> dict[str, str]:
    """This process's environment, without what a surrounding job has set, which sbatch would take for requests."""
    return {name: value for name, value in os.environ.items() if not name.startswith("SLURM_") or name == "SLURM_CONF"}


def gpus_of_nodes(partitions: list[str]) -> list[NodeGpus]:
    """List the GPUs of each kind of node in these partitions, or else in the default one."""
    found = []
    for line in ask("sinfo", "--noheader", "--exact", "--format=%P|%G|%f").splitlines():
        partition, gres, features = line.split("|", 2)
        if partition.rstrip("*") in partitions or (not partitions and partition.endswith("*")):
            gpus = re.findall(r"\bgpu:(?:([^:,(]+):)?(\d+)", gres)
            found += [NodeGpus(kind, int(number), set(features.split(","))) for kind, number in gpus]
    return found


def time_limits(partitions: list[str], qos: str | None, account: str | None) -> Iterator[int]:
    """In minutes, every limit on a job that may start in any of these partitions, or else in the default one."""
    services = [qos]
    for line in ask("scontrol", "--oneliner", "show", "partition").splitlines():
        fields = dict(re.findall(r"(\w+)=(\S*)", line))
        if fields.get("PartitionName") in partitions or (not partitions and fields.get("Default") == "YES"):
            yield from _minutes(fields.get("MaxTime", ""))
            services.append(fields.get("QoS"))
    chosen = [f"user={getpass.getuser()}", *([f"account={account}"] if account else [])]
    for line in _accounting("assoc", *chosen, "format=DefaultQOS,MaxWall"):
        default, _, limit = line.partition("|")
        if qos is None:  # a QOS that is asked for overrides the association's limit
            services.append(default or "normal")
            yield from _minutes(limit)
    for service in set(services) - {None, "N/A"}:
        for limit in _accounting("qos", f"name={service}", "format=MaxWall"):
            yield from _minutes(limit)


def _accounting(*words: str) -> list[str]:
    return ask("sacctmgr", "--noheader", "--parsable2", "show", *words).splitlines()


def _minutes(limit: str) -> Iterator[int]:
    """Read a time limit such as 1-12:00:00. Yield nothing if there is no limit."""
    if match := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):\d+", limit.strip()):
        days, hours, minutes = (int(part or 0) for part in match.groups())
        yield max((days * 24 + hours) * 60 + minutes, 1)
