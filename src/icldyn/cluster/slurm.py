"""Asking SLURM about its nodes, its limits and its queue. A QOS (quality of service) is a named set of limits."""

import getpass
import os
import re
import subprocess
import time
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from icldyn.errors import InputError

# squeue is tried this often, with a pause that grows by this much each time.
ATTEMPTS = 3
PAUSE_SECONDS = 2


class NodeGpus(NamedTuple):
    """The GPUs of one type that a kind of node has."""

    gpu_type: str  # such as a100; empty if SLURM gives none
    gpus: int
    features: set[str]  # of the node


@cache
def ask(*command: str) -> str:
    """Run one of SLURM's queries, and return its output. That is empty if it fails, as with no SLURM or accounting."""
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=30).stdout
    except (OSError, subprocess.SubprocessError):
        return ""


def has_accounting() -> bool:
    """Tell whether the cluster keeps a database of its jobs."""
    return re.search(r"AccountingStorageType\s*=\s*\S*slurmdbd", ask("scontrol", "show", "config")) is not None


def queued(prefix: str) -> list[str]:
    """List the ids of this user's waiting and running jobs whose names begin with ``prefix``.

    A busy controller may not answer. That raises an error, so that it is never taken for an empty queue.
    """
    command = ["squeue", f"--user={getpass.getuser()}", "--noheader", "--format=%i %j"]
    for attempt in range(ATTEMPTS):
        time.sleep(PAUSE_SECONDS * attempt)
        squeue = subprocess.run(command, capture_output=True, text=True, check=False)
        if squeue.returncode == 0:
            jobs = (line.strip().partition(" ") for line in squeue.stdout.splitlines())
            return [job_id for job_id, _, name in jobs if name.startswith(prefix)]
    raise InputError(f"squeue failed ({squeue.stderr.strip()}), so the jobs named {prefix} may still be running")


@cache
def refusal(*options: str) -> str:
    """Return sbatch's reason for refusing a job with these options, or "" if it would accept it. No job is started."""
    command = ["sbatch", "--test-only", *options, "--wrap=true"]
    try:
        sbatch = subprocess.run(command, capture_output=True, text=True, check=False, env=submitting_environment())
    except OSError:
        return "there is no sbatch here. Run this on a login node, or leave out --profile slurm"
    if sbatch.returncode == 0:
        return ""
    reason = " ".join(sbatch.stderr.split())
    return reason if reason else f"sbatch exited with {sbatch.returncode}"


def submitting_environment() -> dict[str, str]:
    """Copy the environment without the variables of a surrounding SLURM job, which sbatch would take for requests."""
    return {name: value for name, value in os.environ.items() if not name.startswith("SLURM_") or name == "SLURM_CONF"}


def gpus_of_nodes(partitions: list[str]) -> list[NodeGpus]:
    """List the GPUs of each kind of node in these partitions or, if there are none, in the default partition."""
    nodes = []
    # A line is such as "short*|gpu:a100:4(S:0-1)|amd,gpu80g". The star marks the default partition.
    for line in ask("sinfo", "--noheader", "--exact", "--format=%P|%G|%f").splitlines():
        partition, gres, features = line.split("|", 2)
        is_chosen = partition.rstrip("*") in partitions if partitions else partition.endswith("*")
        if is_chosen:
            for gpu_type, count in re.findall(r"\bgpu:(?:([^:,(]+):)?(\d+)", gres):  # gpu:TYPE:COUNT, or gpu:COUNT
                nodes.append(NodeGpus(gpu_type, int(count), set(features.split(","))))
    return nodes


def time_limits(partitions: list[str], qos: str | None, account: str | None) -> Iterator[int]:
    """Yield every time limit, in minutes, on a job that may start in any of these partitions, or in the default one.

    Limits come from the partitions, from the user's associations with accounts, and from each QOS that may apply.
    """
    qos_names = [qos]
    for line in ask("scontrol", "--oneliner", "show", "partition").splitlines():
        fields = dict(re.findall(r"(\w+)=(\S*)", line))
        is_chosen = fields.get("PartitionName") in partitions if partitions else fields.get("Default") == "YES"
        if is_chosen:
            yield from _minutes(fields.get("MaxTime", ""))
            qos_names.append(fields.get("QoS"))

    if qos is None:  # a QOS that the job asks for overrides the association's QOS and its limit
        filters = [f"user={getpass.getuser()}"]
        if account:
            filters.append(f"account={account}")
        for line in _ask_accounting("assoc", *filters, "format=DefaultQOS,MaxWall"):
            default_qos, _, limit = line.partition("|")
            qos_names.append(default_qos if default_qos else "normal")
            yield from _minutes(limit)

    for name in set(qos_names) - {None, "N/A"}:
        for limit in _ask_accounting("qos", f"name={name}", "format=MaxWall"):
            yield from _minutes(limit)


def _ask_accounting(*arguments: str) -> list[str]:
    return ask("sacctmgr", "--noheader", "--parsable2", "show", *arguments).splitlines()


def _minutes(limit: str) -> Iterator[int]:
    """Yield the whole minutes of a limit such as 1-12:00:00, and at least 1. For UNLIMITED or "", yield nothing."""
    if match := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):\d+", limit.strip()):  # [days-][hours:]minutes:seconds
        days, hours, minutes = map(int, match.groups(default="0"))
        yield max((days * 24 + hours) * 60 + minutes, 1)
