"""How much time, memory and disk a job will take, from what each stage says of its tasks."""

import math
import platform
import shutil
from pathlib import Path

import psutil

from icldyn.cluster.checks import stored_check
from icldyn.cluster.resources import Needs, Request
from icldyn.cluster.site import Site, load_site
from icldyn.planning.checkpoints import Checkpoints
from icldyn.stages.shared.readings import SLOW_CORE_FLOPS
from icldyn.stages.shared.stage import Cost, stage_behind, stage_named
from icldyn.store.records import Record, ResultsFolder
from icldyn.store.task import Task

METHOD = """\
Extraction: 2 FLOPs a parameter for each token, half as much again for attention, and on a GPU 4 microseconds more.
  A state takes its own digits and comma and, at most, every branch; refining by mass takes fewer. Each step of a
  sampled path takes 30 ms a digit. Starting, once for each system, takes 9 s, and is assumed to read 2 bytes a
  parameter at 200 MB/s.
Training: 6 FLOPs a parameter for each token, and at least 5 ms a step. A CPU also pays for each step, layer and
  activation.
Rates: {rates}. A CPU core is assumed to reach {cpu:g} GFLOPS.
GPUs: 2 bytes a parameter (4 in float32), a tenth more, and 4 GB, over {memory:g} GB a GPU.
Disk: 48 bytes a refined node, 400 a state of a forecast, 4 a parameter of each snapshot, 0.5 MB a figure and 0.1 MB
  any other file. Downloaded models take 2 bytes a parameter more, in the Hugging Face cache.\
"""
CORE_FLOPS = 80e9  # what a recent core reaches, counting work in this way
# Fitted to what benchmarks/gpu.py measured on an H100, counting work in this way.
H100_EXTRACTION_TFLOPS, H100_TRAINING_TFLOPS = 730, 53
LEAST_TIMED_SECONDS = 30  # shorter work is mostly start-up
LOADING_SECONDS = 4  # of torch and a small model


class Estimator:
    """With the GPU that ``icldyn check`` measured: on the site's nodes if ``remote``, and otherwise here."""

    def __init__(self, checkpoints: Checkpoints, remote: bool, site: Site | None = None) -> None:
        self.site = site = site or load_site(overridden=remote)
        self.config, self.billions, self.remote = checkpoints.config, checkpoints.billions, remote
        gpu = (stored_check(site if remote else None) or {}).get("gpu")
        self._gpu_memory_gb = min(site.gpu_memory_gb, math.ceil(gpu["memory_gb"]) if gpu else math.inf)
        if site.gpu_tflops:
            extraction, source = site.gpu_tflops, "from site.yaml"
            training = extraction * H100_TRAINING_TFLOPS / H100_EXTRACTION_TFLOPS
        elif gpu:
            extraction, training, source = gpu["extraction_tflops"], gpu["training_tflops"], "as icldyn check measured"
        else:
            extraction, training, source = H100_EXTRACTION_TFLOPS, H100_TRAINING_TFLOPS, "as measured on an H100"
        self._rates = f"{extraction:.3g} TFLOPS in extraction and {training:.3g} in training, {source}"
        self.extraction_flops: float = 1e12 * extraction
        self.training_flops: float = 1e12 * training
        self.cpu_flops = CORE_FLOPS * (site.cpus if remote else psutil.cpu_count() or 1)
        self.on_cuda = self.config.hardware.device == "cuda"

    @property
    def method(self) -> str:
        return METHOD.format(rates=self._rates, cpu=SLOW_CORE_FLOPS / 1e9, memory=self._gpu_memory_gb)

    def cost(self, task: Task) -> Cost:
        return stage_named(task.stage).cost(task, self)

    def needs(self, jobs: list[list[Task]]) -> Needs:
        """Of these jobs, one after another."""
        by_job = [list(map(self.cost, tasks)) or [Cost(0)] for tasks in jobs]
        costs, start_up = [cost for job in by_job for cost in job], sum(job[0].start_up for job in by_job)
        on_gpu, on_cpu = sum(cost.gpu_seconds for cost in costs), sum(cost.cpu_seconds for cost in costs)
        gpus = max(cost.gpu_memory_gb for cost in costs) / self._gpu_memory_gb
        saves = any(model and model.saved_steps for model in (stage_named(t.stage).model for job in jobs for t in job))
        return Needs(
            on_gpu and start_up + on_gpu, start_up + on_cpu, max(cost.memory_mb for cost in costs), gpus, saves
        )

    def request(self, jobs: list[list[Task]], outdir: Path, slurm: bool = True) -> Request:
        tasks, seals = [task for job in jobs for task in job], set[str]()

        def progress() -> int:
            records = map(ResultsFolder(outdir).find, (task.path for task in tasks))
            seals.update(record["seal"] for record in records if record)  # a forced task replaces its record
            models = ((task, stage_named(task.stage).model) for task in tasks)
            return len(seals) + sum(
                model.saved_steps(task, outdir) for task, model in models if model and model.saved_steps
            )

        return Request(self.needs(jobs), self.site, self.config.hardware.device, progress, slurm)

    def seconds(self, jobs: list[list[Task]], earlier: list[Record]) -> tuple[float, str]:
        """How long one model will take, and on what that rests."""
        first, costs, device = (
            jobs[0][0],
            [self.cost(task) for job in jobs for task in job],
            self.config.hardware.device,
        )
        model, seconds, done = stage_named(first.stage).model, 0.0, 0.0
        for record in (record for record in earlier if record["run"]["host"] == platform.node() and not self.remote):
            other = stage_behind(record).model
            if model and other and other.timed is model.timed and (work := model.timed(first, record)):
                seconds, done = seconds + record["run"]["seconds"], done + work
        if seconds >= LEAST_TIMED_SECONDS:
            return seconds * sum(cost.work for cost in costs) / done, "as timed on this machine"
        if device == "cuda" or (device == "auto" and (self.remote or shutil.which("nvidia-smi"))):
            return self.needs(jobs).gpu_seconds, f"on a GPU of {self._rates}"
        return LOADING_SECONDS * len(jobs) + sum(
            cost.seconds_here for cost in costs
        ), "on the CPU, from a count of its work"
