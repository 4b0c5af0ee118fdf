"""What a job asks a cluster for."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from icldyn.cluster.site import LONGEST_MINUTES, Site

SAFETY = 2  # time asked for, over time estimated
WARNING_SECONDS = 60


@dataclass(frozen=True)
class Needs:
    gpu_seconds: float  # if it gets GPUs; 0 for a job that uses none
    cpu_seconds: float  # on one core
    memory_mb: float
    gpus: float  # that its weights would fill
    saves: bool  # its state, when it is told to stop


class Request:
    """One job's resources. Each retry doubles the time and, for the first few, adds half to the memory.

    ``progress`` gives a number that grows as the job gets further. Unless ``slurm``, the resources are only those that
    any executor knows, and SLURM is asked nothing.
    """

    NAMES = ("runtime", "mem_mb", "gpu")
    SLURM_NAMES = ("slurm_account", "slurm_partition", "qos", "constraint", "gpu_model", "gres", "nodes", "slurm_extra")

    def __init__(self, needs: Needs, site: Site, device: str, progress: Callable[[], int], slurm: bool = True) -> None:
        self.needs, self._site, self._device, self._measure, self._slurm = needs, site, device, progress, slurm
        self._on_gpu = needs.gpu_seconds > 0 and device != "cpu"
        self._progress, self._progressed_at, self._attempt = progress(), 1, 1

    def gpus(self, attempt: int) -> int:
        filled = math.ceil(self.needs.gpus * self._growth(attempt) ** 0.5)
        return min(filled, self._site.gpus_per_node) if self._on_gpu else 0

    def resources(self, attempt: int) -> dict[str, Any]:
        site = self._site
        # Only device cuda rules out a fall back to the CPU.
        seconds = self.needs.gpu_seconds if self._on_gpu and self._device == "cuda" else self.needs.cpu_seconds
        longest = site.longest(self._on_gpu) if self._slurm else site.max_minutes or LONGEST_MINUTES
        minutes = min(math.ceil((10 + SAFETY * seconds / 60) * 2 ** min(attempt - 1, 16)), longest)
        request: dict[str, Any] = {"runtime": minutes, "mem_mb": round(self.needs.memory_mb * self._growth(attempt))}
        # SLURM may send the signal up to a minute early, which would leave a very short job no time at all.
        warning = [f"--signal=TERM@{WARNING_SECONDS}"] * (self.needs.saves and minutes > 4)
        request |= site.slurm_resources(self.gpus(attempt), *warning) if self._slurm else {"gpu": self.gpus(attempt)}
        return {name: value for name, value in request.items() if value}

    def _growth(self, attempt: int) -> float:
        return 1.5 ** min(attempt - self._progressed_at, 2)

    def last_attempt_after_progress(self, attempt: int) -> int:
        """Called as each attempt is submitted: the latest one that began further on than the one before it."""
        if attempt > self._attempt and (progress := self._measure()) > self._progress:
            self._progress, self._progressed_at = progress, attempt
        self._attempt = attempt
        return self._progressed_at
