"""What a job asks a cluster for."""

import math
import os
import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from icldyn.cluster import slurm
from icldyn.cluster.site import LONGEST_MINUTES, USUAL_GPU_MEMORY_GB, USUAL_GPUS_PER_NODE, Site
from icldyn.errors import InputError

SAFETY = 2  # time asked for, over time estimated
WARNING_SECONDS = 60
NAMES = ("runtime", "mem_mb", "gpu")  # that any executor knows
SLURM_NAMES = ("slurm_account", "slurm_partition", "qos", "constraint", "gpu_model", "gres", "nodes", "slurm_extra")
# The options of sbatch, by the plugin's names for them.
_OPTIONS = {
    "runtime": "time",
    "mem_mb": "mem",
    "slurm_account": "account",
    "slurm_partition": "partition",
    "qos": "qos",
    "constraint": "constraint",
    "gres": "gres",
    "nodes": "nodes",
}

Resources = dict[str, Any]


def cluster() -> str:
    """The kind of cluster that the profile submits to, such as ``slurm``; empty for a local run.

    A Snakefile is read before its executor is known, so the profile says this in the environment.
    """
    return os.environ.get("ICLDYN_CLUSTER", "")


@dataclass(frozen=True)
class Needs:
    """What some work needs. ``start_up``, in seconds, is paid once in a job."""

    cpu_seconds: float = 0  # on one slow core, to set a time limit by
    gpu_seconds: float = 0  # if it gets GPUs; 0 if it uses none
    start_up: float = 30
    memory_mb: float = 3000
    gpu_memory_gb: float = 0
    disk_bytes: float = 0
    cores: int = 1
    saves: bool = False  # its state, when it is told to stop


def total(parts: Iterable[Needs]) -> Needs:
    """What one job needs to do these parts, one after another."""
    parts = list(parts) or [Needs()]
    return Needs(
        cpu_seconds=sum(part.cpu_seconds for part in parts),
        gpu_seconds=sum(part.gpu_seconds for part in parts),
        start_up=max(part.start_up for part in parts),
        memory_mb=max(part.memory_mb for part in parts),
        gpu_memory_gb=max(part.gpu_memory_gb for part in parts),
        disk_bytes=sum(part.disk_bytes for part in parts),
        cores=max(part.cores for part in parts),
        saves=any(part.saves for part in parts),
    )


class Requests:
    """Turns needs into a rule's resources. Unless ``on_slurm``, they are only those that any executor knows."""

    def __init__(self, site: Site, device: str, on_slurm: bool) -> None:
        self._site, self._device, self._on_slurm = site, device, on_slurm

    def for_rule(self, needs: Needs | Callable[[Any], Needs]) -> dict[str, Callable[[Any, int], Any]]:
        """Give each resource as a function of the wildcards and the attempt, as a rule takes it."""

        def resource(name: str) -> Callable[[Any, int], Any]:
            def value(wildcards: Any, attempt: int) -> Any:
                its_needs = needs(wildcards) if callable(needs) else needs
                return self.of(its_needs, attempt).get(name)

            return value

        return {name: resource(name) for name in (NAMES + SLURM_NAMES if self._on_slurm else NAMES)}

    def gpus(self, needs: Needs) -> int:
        """As many GPUs as the weights fill, on one node. A retry never asks for more."""
        if not needs.gpu_seconds or self._device == "cpu":
            return 0
        site = self._site
        if self._on_slurm:
            memory_gb, most = site.memory_of_gpu(), site.most_gpus()
        else:
            memory_gb, most = site.gpu_memory_gb or USUAL_GPU_MEMORY_GB, site.gpus_per_node or USUAL_GPUS_PER_NODE
        return min(math.ceil(needs.gpu_memory_gb / memory_gb), most)

    def of(self, needs: Needs, attempt: int = 1) -> Resources:
        """Size one attempt. A retry has twice the time and half as much memory again, if the site would accept it."""
        if attempt == 1:
            return self._resources(needs, 1, 1)
        longer, larger = 2 ** min(attempt - 1, 16), 1.5 ** min(attempt - 1, 2)
        for resources in (self._resources(needs, longer, larger), self._resources(needs, longer, 1)):
            if not self._on_slurm or not slurm.refusal(*sbatch_options(resources, needs.cores)):
                return resources
        return self.of(needs, attempt - 1)

    def _resources(self, needs: Needs, time_factor: float, memory_factor: float) -> Resources:
        site, gpus = self._site, self.gpus(needs)
        # Only device cuda rules out a fall back to the CPU.
        seconds = needs.start_up + (needs.gpu_seconds if gpus and self._device == "cuda" else needs.cpu_seconds)
        longest = site.longest(gpus > 0) if self._on_slurm else site.max_minutes or LONGEST_MINUTES
        minutes = min(math.ceil((10 + SAFETY * seconds / 60) * time_factor), longest)
        resources: Resources = {"runtime": minutes, "mem_mb": round(needs.memory_mb * memory_factor)}
        # SLURM may send the signal up to a minute early, which would leave a very short job no time at all.
        warning = [f"--signal=TERM@{WARNING_SECONDS}"] if needs.saves and minutes > 4 else []
        resources |= site.slurm_resources(gpus, *warning) if self._on_slurm else {"gpu": gpus}
        return {name: value for name, value in resources.items() if value}


def sbatch_options(resources: Mapping[str, Any], cores: int) -> list[str]:
    """Spell a job's resources as the SLURM plugin will."""
    options = [f"--{option}={resources[name]}" for name, option in _OPTIONS.items() if resources.get(name)]
    if resources.get("gpu"):
        typed = f"{resources['gpu_model']}:" if resources.get("gpu_model") else ""
        options.append(f"--gpus={typed}{resources['gpu']}")
    return [*options, f"--cpus-per-task={cores}", *shlex.split(resources.get("slurm_extra") or "")]


def refuse_unsubmittable(jobs: Iterable[Any]) -> None:
    """Stop if SLURM would refuse one of Snakemake's jobs. Finding that out later would use up its retries at once."""
    for job in jobs:
        options = sbatch_options(dict(job.resources.items()), job.threads)
        if reason := slurm.refusal(*options):
            raise InputError(
                f"SLURM would refuse the job {job.rule.name}: {reason}\nIt asks for {shlex.join(options)}. Put your "
                "cluster's settings in site.yaml"
            )
