"""How much time, memory and disk a job will take."""

import math
import platform
import shutil
from collections.abc import Iterable
from dataclasses import replace

import psutil

from icldyn.cluster.checks import stored_check
from icldyn.cluster.resources import Needs, total
from icldyn.cluster.site import Site
from icldyn.store.records import ResultsFolder
from icldyn.study import training_costs
from icldyn.study.model_work import ModelWork, all_model_work
from icldyn.study.ode import Evaluation, Training
from icldyn.study.study import Study

METHOD = """\
Extraction: 2 FLOPs a parameter for each token, half as much again for attention, and on a GPU 4 microseconds more.
  A state takes its own digits and comma and, at most, every branch; refining by mass takes fewer. Each step of a
  sampled path takes 30 ms a digit. Starting a job takes 9 s, and is assumed to read 2 bytes a parameter at 200 MB/s.
Training: 6 FLOPs a parameter for each token, and at least 5 ms a step. A CPU also pays for each step, layer and
  activation.
Rates: {rates}. A CPU core is assumed to reach {cpu:g} GFLOPS.
GPUs: 2 bytes a parameter (4 in float32), a tenth more, and 4 GB, over {memory:g} GB a GPU.
Disk: 48 bytes a refined node, 4 a parameter of each snapshot, 0.5 MB a table or figure and 0.1 MB any other file.
  Downloaded models take 2 bytes a parameter more, in the Hugging Face cache.\
"""
CORE_FLOPS = 80e9  # what a recent core reaches, counting work in this way
SLOW_CORE_FLOPS = 30e9  # low enough to set a time limit by
# Fitted to what benchmarks/gpu.py measured on an H100, counting work in this way.
H100_EXTRACTION_TFLOPS, H100_TRAINING_TFLOPS = 730, 53
# Seconds on an H100 that hardly depend on a model's size: for each token, for a small forward pass, and to start.
PER_TOKEN, PER_PASS, START_UP = 4e-6, 0.03, 9
LOADING_PER_BILLION = 10  # seconds; assumed, since it depends on the file system
LOADING_HERE = 4  # seconds, for torch and a small model
FLOAT32_SLOWDOWN = 12  # on a GPU, against half precision; assumed
JOINT_BRANCHES = 1000  # at most, in a joint law
TIME_SERIES_SECONDS = 0.3  # a state, for Chronos-2 on one slow core
LEAST_TIMED_SECONDS = 30  # shorter work is mostly start-up
SMALL_BILLIONS = 1
SHORT_WORK = Needs(cpu_seconds=120)  # such as one file of errors, or one network on one series


class Estimator:
    """Estimates for the GPU that ``icldyn check`` measured: on the ``site``'s nodes if ``remote``, or else here."""

    def __init__(self, study: Study, site: Site, remote: bool) -> None:
        self._study, self._site, self._remote = study, site, remote
        self._device = study.config.hardware.device
        self.work = {work.path: work for work in all_model_work(study)}
        gpu = (stored_check(site if remote else None) or {}).get("gpu")
        if site.gpu_tflops:
            extraction, source = site.gpu_tflops, "from site.yaml"
            training = extraction * H100_TRAINING_TFLOPS / H100_EXTRACTION_TFLOPS
        elif gpu:
            extraction, training, source = gpu["extraction_tflops"], gpu["training_tflops"], "as icldyn check measured"
        else:
            extraction, training, source = H100_EXTRACTION_TFLOPS, H100_TRAINING_TFLOPS, "as measured on an H100"
        self.rates = f"{extraction:.3g} TFLOPS in extraction and {training:.3g} in training, {source}"
        self._extraction_flops, self._training_flops = 1e12 * extraction, 1e12 * training

    def of_files(self, paths: Iterable[str]) -> Needs:
        """What one job needs to make these files of a model or a training."""
        return total(self.of_work(self.work[path]) for path in paths if path in self.work)

    def of_work(self, work: ModelWork) -> Needs:
        if not work.weights:
            return training_costs.needs(work.settings, self._training_flops)
        tokens, small_passes, disk_bytes = _size(work)
        billions = self._study.checkpoints.billions(work.weights.name)
        in_float32 = work.weights.identity["dtype"] == "float32"
        flops = 3e9 * billions * tokens
        gpu_flops = self._extraction_flops / (FLOAT32_SLOWDOWN if in_float32 else 1)
        weights_gb = billions * (4 if in_float32 else 2)
        # Weights stream to the GPUs, but a job that may fall back to the CPU holds them whole, in float32.
        host_gb = min(weights_gb, 48) if self._device == "cuda" else 5 * billions
        return Needs(
            cpu_seconds=flops / SLOW_CORE_FLOPS,
            gpu_seconds=flops / gpu_flops + PER_TOKEN * tokens + PER_PASS * small_passes,
            start_up=START_UP + LOADING_PER_BILLION * billions,
            memory_mb=4000 + 1000 * host_gb,
            gpu_memory_gb=1.1 * weights_gb + 4,
            disk_bytes=disk_bytes,
            cores=self._site.cpus,
        )

    def of_forecaster(self, name: str, numbers: list[int]) -> Needs:
        """What one job needs to run a network or an added forecaster on series of so many numbers."""
        if self._study.forecasters.files(name).weights:
            seconds = TIME_SERIES_SECONDS * sum(numbers)
            return Needs(cpu_seconds=seconds, gpu_seconds=seconds / 20, start_up=60, memory_mb=5000, gpu_memory_gb=4)
        starts = self._study.config.dynamics.baselines.authors_starts if name == "authors_network" else 1
        return Needs(cpu_seconds=sum(SHORT_WORK.cpu_seconds * starts * max(1, count / 1000) ** 2 for count in numbers))

    def of_evaluations(self, evaluations: list[Evaluation], training: Training | None = None) -> Needs:
        """What one job needs for these evaluations of a trained solver, or else of methods that need no training."""
        per_prompt = training_costs.seconds_per_prompt(training.settings) if training else 0.25
        prompts = sum(_prompts(each) for each in evaluations)
        return Needs(cpu_seconds=SHORT_WORK.cpu_seconds + per_prompt * prompts, memory_mb=4000)

    def threads(self, model: str, cores: int) -> int:
        """A language model's share of a node, or of this machine. Two small ones make better use of it than one."""
        if self._remote:
            return self._site.cpus
        is_small = self._study.checkpoints.billions(model) < SMALL_BILLIONS
        return math.ceil(cores / 2) if is_small and not self._expects_gpu() else cores

    def seconds(self, job: list[ModelWork], folder: ResultsFolder) -> tuple[float, str]:
        """Say how long one job's work will take, and on what that rests."""
        needs = self.of_files(work.path for work in job)
        timed, estimated = self._timed(job[0], folder)
        if timed >= LEAST_TIMED_SECONDS:
            return needs.cpu_seconds * timed / estimated, "as timed on this machine"
        if self._expects_gpu():
            return needs.start_up + needs.gpu_seconds, f"on a GPU of {self.rates}"
        if job[0].weights:
            seconds = needs.cpu_seconds * SLOW_CORE_FLOPS / (CORE_FLOPS * (psutil.cpu_count() or 1))
        else:
            seconds = training_costs.reference_seconds(job[0].settings) * training_costs.slowness()
        return LOADING_HERE + seconds, "on the CPU, from a count of its work"

    def _expects_gpu(self) -> bool:
        return self._device == "cuda" or (self._device == "auto" and bool(self._remote or shutil.which("nvidia-smi")))

    def _timed(self, like: ModelWork, folder: ResultsFolder) -> tuple[float, float]:
        """Sum the seconds that the same checkpoint, or any training, has taken on this machine, and their estimates."""
        timed = estimated = 0.0
        for work in self.work.values():
            record = folder.find(work.path) if work.weights == like.weights and not self._remote else None
            if not record or record["run"]["host"] != platform.node() or record["facts"].get("resumed_at"):
                continue
            series = folder.find(work.series) if work.series else None
            states = series["params"].get("states", work.states) if series else work.states
            timed += record["run"]["seconds"]
            estimated += self.of_work(replace(work, settings=record["params"], states=states)).cpu_seconds
        return timed, estimated


def _size(work: ModelWork) -> tuple[int, int, float]:
    """Count a language model's tokens and small forward passes for one file, and the file's bytes."""
    settings, digits = work.settings, work.settings["reading"].get("digits", 0)
    if "contexts" in settings:
        contexts = settings["contexts"]
        return (2 * sum(contexts) + JOINT_BRANCHES * len(contexts)) * (digits + 1), 0, 2e5
    if "paths" in settings:
        prompts = len(settings.get("origins", [0])) * work.variables
        states, drawn = min(work.states, settings.get("context", work.states)), settings["paths"] * settings["steps"]
        passes = prompts * settings["steps"] * max(digits, 1)
        return prompts * (states + drawn) * (digits + 1), passes, 80 * prompts * drawn
    numbers = work.states * work.variables
    nodes = numbers * (10 ** max(digits, 1) // 9)  # at most, in its trees
    return nodes + numbers, 0, 48 * nodes


def _prompts(evaluation: Evaluation) -> int:
    """Count the prompts that an evaluation solves. The controls solve each equation about six times."""
    suite = evaluation.settings["suite"]
    if "axes" in suite:
        return math.prod(points for *_, points in suite["axes"])
    equations: int = suite["count"] if "count" in suite else len(suite["listed"])
    return 6 * equations if evaluation.settings.get("controls") else equations
