"""From the estimated needs of a job to the resources that it asks a cluster for."""

import math
import os
import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from icldyn.cluster import slurm
from icldyn.cluster.site import DEFAULT_GPU_MEMORY_GB, DEFAULT_GPUS_PER_NODE, DEFAULT_TIME_LIMIT, Site
from icldyn.errors import InputError

# A job asks for TIME_MARGIN times its estimated time, plus SPARE_MINUTES.
TIME_MARGIN = 2
SPARE_MINUTES = 10
# Each retry multiplies the time and the memory by these factors. MOST_…_INCREASES limits how many retries do so.
RETRY_TIME_FACTOR = 2
MOST_TIME_INCREASES = 16
RETRY_MEMORY_FACTOR = 1.5
MOST_MEMORY_INCREASES = 2
# A job that saves its state is sent TERM this long before its time limit. SLURM may send the signal a further minute
# early, which would leave a very short job no time to work, so such a job is sent none.
WARNING_SECONDS = 60
FEWEST_MINUTES_FOR_WARNING = 5

# The names of the resources that every executor knows, and of those that only Snakemake's SLURM plugin knows.
GENERIC_NAMES = ("runtime", "mem_mb", "gpu")
SLURM_NAMES = ("slurm_account", "slurm_partition", "qos", "constraint", "gpu_model", "gres", "nodes", "slurm_extra")
# The option of sbatch that the plugin makes of each resource.
_SBATCH_OPTIONS = {
    "runtime": "time",
    "mem_mb": "mem",
    "slurm_account": "account",
    "slurm_partition": "partition",
    "qos": "qos",
    "constraint": "constraint",
    "gres": "gres",
    "nodes": "nodes",
}

Resources = dict[str, Any]  # a job's resources, by Snakemake's names


def cluster() -> str:
    """Return the kind of cluster that jobs are submitted to, such as ``slurm``. It is empty if they run locally.

    A Snakefile is read before its executor is known, so the profile sets this in the environment.
    """
    return os.environ.get("ICLDYN_CLUSTER", "")


@dataclass(frozen=True)
class Needs:
    """The estimated time, memory and disk of some work. The two times are alternatives, and are never added."""

    cpu_seconds: float = 0  # on one slow core, so that it is safe as a time limit
    gpu_seconds: float = 0  # on GPUs; 0 if the work uses none
    start_up: float = 30  # seconds, paid once in a job however much work it has
    memory_mb: float = 3000
    gpu_memory_gb: float = 0  # over all of its GPUs
    disk_bytes: float = 0
    cores: int = 1
    saves: bool = False  # whether it saves its state when it is told to stop


def combined_needs(parts: Iterable[Needs]) -> Needs:
    """Combine the needs of several pieces of work that one job does in turn."""
    parts = list(parts)
    if not parts:
        return Needs()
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
    """Turns needs into Snakemake's resources. Unless ``on_slurm``, they are generic, and SLURM is never called."""

    def __init__(self, site: Site, device: str, on_slurm: bool) -> None:
        self._site = site
        self._device = device
        self._on_slurm = on_slurm

    def for_rule(self, needs: Needs | Callable[[Any], Needs]) -> dict[str, Callable[[Any, int], Any]]:
        """Make a rule's ``resources``, each as a function of the job's wildcards and its attempt.

        ``needs`` may be a function of the wildcards too.
        """

        def resource(name: str) -> Callable[[Any, int], Any]:
            def value(wildcards: Any, attempt: int) -> Any:
                job_needs = needs(wildcards) if callable(needs) else needs
                return self.of(job_needs, attempt).get(name)

            return value

        names = GENERIC_NAMES + SLURM_NAMES if self._on_slurm else GENERIC_NAMES
        return {name: resource(name) for name in names}

    def gpus(self, needs: Needs) -> int:
        """Count the GPUs that the work's memory fills, up to those of one node. A retry never asks for more."""
        if not needs.gpu_seconds or self._device == "cpu":
            return 0
        site = self._site
        if self._on_slurm:
            memory_gb = site.memory_of_gpu()
            most_gpus = site.most_gpus()
        else:
            memory_gb = site.gpu_memory_gb if site.gpu_memory_gb else DEFAULT_GPU_MEMORY_GB
            most_gpus = site.gpus_per_node if site.gpus_per_node else DEFAULT_GPUS_PER_NODE
        return min(math.ceil(needs.gpu_memory_gb / memory_gb), most_gpus)

    def of(self, needs: Needs, attempt: int = 1) -> Resources:
        """Choose the resources of one attempt at a job, counting from 1.

        A retry asks for more time and more memory. If SLURM would refuse that, it asks only for more time. If SLURM
        would refuse that too, it repeats the request of the attempt before.
        """
        if attempt == 1:
            return self._resources(needs, time_factor=1, memory_factor=1)
        retries = attempt - 1
        time_factor = RETRY_TIME_FACTOR ** min(retries, MOST_TIME_INCREASES)
        for memory_factor in (RETRY_MEMORY_FACTOR ** min(retries, MOST_MEMORY_INCREASES), 1):
            resources = self._resources(needs, time_factor, memory_factor)
            if not self._on_slurm or not slurm.refusal(*sbatch_options(resources, needs.cores)):
                return resources
        return self.of(needs, attempt - 1)

    def _resources(self, needs: Needs, time_factor: float, memory_factor: float) -> Resources:
        gpus = self.gpus(needs)
        # With the device auto, a job may fall back to the CPU, and must then have the time that a CPU needs.
        is_surely_on_gpu = gpus > 0 and self._device == "cuda"
        seconds = needs.start_up + (needs.gpu_seconds if is_surely_on_gpu else needs.cpu_seconds)
        minutes = math.ceil((SPARE_MINUTES + TIME_MARGIN * seconds / 60) * time_factor)
        minutes = min(minutes, self._time_limit(on_gpu=gpus > 0))

        resources: Resources = {"runtime": minutes, "mem_mb": round(needs.memory_mb * memory_factor)}
        if not self._on_slurm:
            resources["gpu"] = gpus
        elif needs.saves and minutes >= FEWEST_MINUTES_FOR_WARNING:
            resources |= self._site.slurm_resources(gpus, f"--signal=TERM@{WARNING_SECONDS}")
        else:
            resources |= self._site.slurm_resources(gpus)
        return {name: value for name, value in resources.items() if value}

    def _time_limit(self, on_gpu: bool) -> int:
        if self._on_slurm:
            return self._site.time_limit(on_gpu)
        return self._site.max_minutes if self._site.max_minutes else DEFAULT_TIME_LIMIT


def sbatch_options(resources: Mapping[str, Any], cores: int) -> list[str]:
    """Convert a job's resources to the options that the SLURM plugin will give to sbatch."""
    options = [f"--{option}={resources[name]}" for name, option in _SBATCH_OPTIONS.items() if resources.get(name)]
    if resources.get("gpu"):
        model_prefix = f"{resources['gpu_model']}:" if resources.get("gpu_model") else ""
        options.append(f"--gpus={model_prefix}{resources['gpu']}")
    options.append(f"--cpus-per-task={cores}")
    if resources.get("slurm_extra"):
        options += shlex.split(resources["slurm_extra"])
    return options


def refuse_unsubmittable(jobs: Iterable[Any]) -> None:
    """Raise an error if SLURM would refuse one of Snakemake's jobs. Submitting it would only use up its retries."""
    for job in jobs:
        options = sbatch_options(dict(job.resources.items()), job.threads)
        if reason := slurm.refusal(*options):
            raise InputError(
                f"SLURM would refuse the job {job.rule.name}: {reason}\nIt asks for {shlex.join(options)}. Put your "
                "cluster's settings in site.yaml"
            )
