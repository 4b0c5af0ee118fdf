"""What a job asks SLURM for, and how often it is resubmitted."""

import math
from pathlib import Path
from typing import Any

from icldyn.cluster.site import Site
from icldyn.config.schema import Config
from icldyn.planning.estimates import needs
from icldyn.store.formats.weights import saved_step
from icldyn.store.records import ResultsFolder
from icldyn.store.task import Task, checkpoint_path

SAFETY = 2  # time asked for, over time estimated
WARNING_SECONDS = 60


class Request:
    """One job's resources. Each retry doubles the time and, for the first few, adds half to the memory."""

    NAMES = ("runtime", "mem_mb", "slurm_account", "slurm_partition", "gpu", "gpu_model", "nodes", "slurm_extra")

    def __init__(self, tasks: list[Task], config: Config, site: Site, outdir: Path) -> None:
        self._tasks, self._site, self._outdir = tasks, site, outdir
        self._needs, self._device = needs(tasks, config, site), config.hardware.device
        self._on_gpu = self._needs.gpu_seconds > 0 and self._device != "cpu"
        self._partition = site.gpu_partition if self._on_gpu else site.cpu_partition
        self._seals: set[str] = set()
        self._progress, self._progressed_at = self._measure_progress(), 1

    def resources(self, attempt: int) -> dict[str, Any]:
        site, growth = self._site, 1.5 ** min(attempt - self._progressed_at, 2)
        # Only device cuda rules out a fall back to the CPU.
        seconds = self._needs.gpu_seconds if self._on_gpu and self._device == "cuda" else self._needs.cpu_seconds
        minutes = min(
            math.ceil((10 + SAFETY * seconds / 60) * 2 ** min(attempt - 1, 16)), site.longest(self._partition)
        )
        request = {
            "runtime": minutes,
            "mem_mb": round(self._needs.memory_mb * growth),
            "slurm_account": site.account,
            "slurm_partition": self._partition,
        }
        if self._on_gpu:
            request |= {"gpu": self._needs.gpus(site, growth**0.5), "gpu_model": site.gpu_model, "nodes": 1}
        # SLURM may send the signal up to a minute early, which would leave a very short job no time at all.
        if self._tasks[0].stage == "train" and minutes > 4:
            request["slurm_extra"] = f"--signal=TERM@{WARNING_SECONDS}"
        return {name: value for name, value in request.items() if value is not None}

    def last_attempt_after_progress(self, attempt: int) -> int:
        """Called as each attempt is submitted: the latest one that began further on than the one before it."""
        if (progress := self._measure_progress()) > self._progress:
            self._progress, self._progressed_at = progress, attempt
        return self._progressed_at

    def _measure_progress(self) -> int:
        steps = [saved_step(self._outdir / checkpoint_path(task)) for task in self._tasks if task.stage == "train"]
        records = map(ResultsFolder(self._outdir).find, (task.path for task in self._tasks))
        seals = {record["seal"] for record in records if record}
        self._seals |= seals  # a forced task replaces its record, and adds none
        return sum(steps) + len(self._seals)
