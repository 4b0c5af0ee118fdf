"""What a job asks SLURM for, and how often it is resubmitted."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from icldyn.cluster.site import Site
from icldyn.config.schema import Config
from icldyn.planning.estimates import needs
from icldyn.planning.plan import Batch
from icldyn.store.formats.weights import saved_step
from icldyn.store.records import record_path

SAFETY = 2  # time asked for, over time estimated
WARNING_SECONDS = 60


class Request:
    """One job's resources. Each retry doubles the time and, for the first few, adds half to the memory."""

    def __init__(self, batches: list[Batch], config: Config, site: Site, outdir: Path) -> None:
        self._batches, self._site, self._outdir = batches, site, outdir
        self._needs, self._device = needs(batches, config, site), config.hardware.device
        self._on_gpu = self._needs.gpu_seconds > 0 and self._device != "cpu"
        self._partition = site.gpu_partition if self._on_gpu else site.cpu_partition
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
        if self._batches[0].rule == "train" and minutes > 4:
            request["slurm_extra"] = f"--signal=TERM@{WARNING_SECONDS}"
        return {name: value for name, value in request.items() if value is not None}

    def last_attempt_after_progress(self, attempt: int) -> int:
        """Called as each attempt is submitted: the latest one that began further on than the one before it."""
        if (progress := self._measure_progress()) > self._progress:
            self._progress, self._progressed_at = progress, attempt
        return self._progressed_at

    def _measure_progress(self) -> int:
        tasks = [task for batch in self._batches for task in batch.tasks]
        steps = [
            saved_step(self._outdir / task.options["checkpoint"].format(key=task.key))
            for task in tasks
            if task.stage == "train"
        ]
        return sum(steps) + sum((self._outdir / record_path(task.path)).exists() for task in tasks)


def rule_resources(workflow: Any, rule: str, requests: dict[str, Request]) -> dict[str, Any]:
    """A rule's ``resources``, as functions of the attempt. ``requests`` are by the wildcard ``batch``, if any."""

    def resource(name: str) -> Callable[..., Any]:
        def value(wildcards: Any, attempt: int) -> Any:
            request, own = requests[wildcards.get("batch", "")], workflow.get_rule(rule)
            # Snakemake counts every failure against the retries. Count only those since the job last got further.
            allowed = request.last_attempt_after_progress(attempt) - 1 + workflow.execution_settings.retries
            own.restart_times = max(own.restart_times, allowed)
            return request.resources(attempt)[name]

        return value

    return {name: resource(name) for name in next(iter(requests.values())).resources(1)}
