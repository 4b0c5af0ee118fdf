"""What a job asks a cluster for."""

import math
from pathlib import Path
from typing import Any

from icldyn.cluster.site import LONGEST_MINUTES
from icldyn.planning.estimates import Estimator
from icldyn.store.formats.weights import saved_step
from icldyn.store.records import ResultsFolder
from icldyn.store.task import TRAININGS, Task, checkpoint_path

SAFETY = 2  # time asked for, over time estimated
WARNING_SECONDS = 60


class Request:
    """One job's resources. Each retry doubles the time and, for the first few, adds half to the memory.

    Unless ``slurm``, they are only those that any executor knows, and SLURM is asked nothing.
    """

    NAMES = ("runtime", "mem_mb", "gpu")
    SLURM_NAMES = ("slurm_account", "slurm_partition", "qos", "constraint", "gpu_model", "gres", "nodes", "slurm_extra")

    def __init__(self, tasks: list[Task], estimator: Estimator, outdir: Path, slurm: bool = True) -> None:
        self._tasks, self._estimator, self._outdir, self._slurm = tasks, estimator, outdir, slurm
        self._needs, self._device = estimator.needs(tasks), estimator.config.hardware.device
        self._on_gpu = self._needs.gpu_seconds > 0 and self._device != "cpu"
        self._seals: set[str] = set()
        self._progress, self._progressed_at = self._measure_progress(), 1

    def gpus(self, attempt: int) -> int:
        return self._estimator.gpus(self._needs.gpu_memory_gb * self._growth(attempt) ** 0.5) if self._on_gpu else 0

    def resources(self, attempt: int) -> dict[str, Any]:
        site = self._estimator.site
        # Only device cuda rules out a fall back to the CPU.
        seconds = self._needs.gpu_seconds if self._on_gpu and self._device == "cuda" else self._needs.cpu_seconds
        longest = site.longest(self._on_gpu) if self._slurm else site.max_minutes or LONGEST_MINUTES
        minutes = min(math.ceil((10 + SAFETY * seconds / 60) * 2 ** min(attempt - 1, 16)), longest)
        request: dict[str, Any] = {"runtime": minutes, "mem_mb": round(self._needs.memory_mb * self._growth(attempt))}
        # SLURM may send the signal up to a minute early, which would leave a very short job no time at all.
        warning = [f"--signal=TERM@{WARNING_SECONDS}"] * (self._tasks[0].stage in TRAININGS and minutes > 4)
        request |= site.slurm_resources(self.gpus(attempt), *warning) if self._slurm else {"gpu": self.gpus(attempt)}
        return {name: value for name, value in request.items() if value}

    def _growth(self, attempt: int) -> float:
        return 1.5 ** min(attempt - self._progressed_at, 2)

    def last_attempt_after_progress(self, attempt: int) -> int:
        """Called as each attempt is submitted: the latest one that began further on than the one before it."""
        if (progress := self._measure_progress()) > self._progress:
            self._progress, self._progressed_at = progress, attempt
        return self._progressed_at

    def _measure_progress(self) -> int:
        steps = [saved_step(self._outdir / checkpoint_path(task)) for task in self._tasks if task.stage in TRAININGS]
        records = map(ResultsFolder(self._outdir).find, (task.path for task in self._tasks))
        seals = {record["seal"] for record in records if record}
        self._seals |= seals  # a forced task replaces its record, and adds none
        return sum(steps) + len(self._seals)
