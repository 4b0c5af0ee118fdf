"""Estimates of the time, memory and disk that a job will take. ``METHOD`` explains them to the user."""

import math
import platform
import shutil
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import psutil

from icldyn.cluster.checks import stored_check
from icldyn.cluster.resources import Needs, combined_needs
from icldyn.cluster.site import Site
from icldyn.store.records import ResultsFolder
from icldyn.study import training_costs
from icldyn.study.model_work import ModelWork, all_model_work
from icldyn.study.ode import Evaluation, Training
from icldyn.study.study import Study

METHOD = """\
Extraction: each token takes 3 FLOPs per parameter, of which 1 is for attention. On a GPU it takes 4 microseconds more.
  A state is counted as its digits, its comma and every branch of its tree of digits. Refining by mass takes fewer.
  Each step of a sampled path takes 30 ms per digit.
  Starting a job takes 9 s, and loading the model is assumed to read 2 bytes per parameter at 200 MB/s.
Training: each token takes 6 FLOPs per parameter, and a step takes at least 5 ms.
  On a CPU there is also an overhead for each step, layer and activation.
Rates: {rates}. A CPU core is assumed to reach {cpu:g} GFLOPS.
GPUs: a model needs 2 bytes per parameter (4 in float32), plus 10%, plus 4 GB. Each GPU has {memory:g} GB.
Disk: 48 bytes per refined bin, 4 bytes per parameter of each snapshot, 0.5 MB per table or figure, and 0.1 MB per
  other file. A downloaded model takes 2 bytes per parameter in the Hugging Face cache.\
"""

# Speeds, in the FLOPs that METHOD counts.
FLOPS_PER_PARAMETER = 3  # for each token
CORE_FLOPS = 80e9  # what a recent core reaches
SLOW_CORE_FLOPS = 30e9  # low enough to set a time limit by
H100_EXTRACTION_TFLOPS = 730  # these two are fitted to what benchmarks/gpu.py measured
H100_TRAINING_TFLOPS = 53
FLOAT32_SLOWDOWN = 12  # on a GPU, against half precision; assumed

# Times on an H100 that hardly depend on a model's size.
SECONDS_PER_TOKEN = 4e-6
SECONDS_PER_SAMPLING_PASS = 0.03
START_UP_SECONDS = 9

LOADING_SECONDS_PER_BILLION = 10  # assumed, since it depends on the file system
LOCAL_START_UP_SECONDS = 4  # to import torch and load a small model
TIME_SERIES_SECONDS = 0.3  # for each value, as Chronos-2 takes on one slow core
TIME_SERIES_GPU_SPEED_UP = 20
UNTRAINED_SECONDS_PER_PROMPT = 0.25  # for an ODE solver that needs no training
LEAST_TIMED_SECONDS = 30  # earlier work that took less was mostly start-up, and says little about speed

# Memory
BASE_MEMORY_MB = 4000  # of a job that runs a model, apart from the weights
MOST_STREAMING_GB = 48  # of the host's memory, while weights are streamed to the GPUs
CPU_GB_PER_BILLION = 5  # float32 weights, and a quarter more
GPU_MEMORY_MARGIN = 1.1
GPU_WORKING_GB = 4

# Sizes of work
JOINT_BRANCHES = 1000  # the most in the tree of digits of a joint law
JOINT_FILE_BYTES = 2e5
BYTES_PER_SAMPLED_VALUE = 80
BYTES_PER_NODE = 48  # of a tree of digits
PROMPTS_PER_CONTROLLED_EQUATION = 6  # the controls solve each equation about this many times

SMALL_MODEL_BILLIONS = 1
SHORT_WORK = Needs(cpu_seconds=120)  # such as one file of errors, or one network on a series of 1,000 values


class WorkSize(NamedTuple):
    """How much a language model has to do for one file."""

    tokens: int
    sampling_passes: int  # forward passes so small that they take a fixed time
    disk_bytes: float


class Estimator:
    """Estimates what jobs need, on the nodes of ``site`` if ``remote`` is set, and otherwise on this machine.

    The GPU's speed comes from ``site.yaml``, or else from what ``icldyn check`` measured, or else is that of an H100.
    """

    def __init__(self, study: Study, site: Site, remote: bool) -> None:
        self._study = study
        self._site = site
        self._remote = remote
        self._device = study.config.hardware.device
        self.work = {work.path: work for work in all_model_work(study)}
        extraction, training, source = _gpu_tflops(site, remote)
        self.rates = f"{extraction:.3g} TFLOPS in extraction and {training:.3g} in training, {source}"
        self._extraction_flops = 1e12 * extraction
        self._training_flops = 1e12 * training

    def of_files(self, paths: Iterable[str]) -> Needs:
        """Estimate what one job needs to make these files of a language model or a training."""
        return combined_needs(self.of_work(self.work[path]) for path in paths if path in self.work)

    def of_work(self, work: ModelWork) -> Needs:
        """Estimate what it takes to make one file of a language model or a training."""
        if not work.weights:
            return training_costs.training_needs(work.settings, self._training_flops)
        size = _work_size(work)
        billions = self._study.checkpoints.billions(work.weights.name)
        flops = FLOPS_PER_PARAMETER * 1e9 * billions * size.tokens
        if work.weights.identity["dtype"] == "float32":
            weights_gb, gpu_flops = 4 * billions, self._extraction_flops / FLOAT32_SLOWDOWN
        else:
            weights_gb, gpu_flops = 2 * billions, self._extraction_flops
        overhead_seconds = SECONDS_PER_TOKEN * size.tokens + SECONDS_PER_SAMPLING_PASS * size.sampling_passes
        # Weights stream to the GPUs, but a job that may fall back to the CPU holds them whole, in float32.
        host_gb = min(weights_gb, MOST_STREAMING_GB) if self._device == "cuda" else CPU_GB_PER_BILLION * billions
        return Needs(
            cpu_seconds=flops / SLOW_CORE_FLOPS,
            gpu_seconds=flops / gpu_flops + overhead_seconds,
            start_up=START_UP_SECONDS + LOADING_SECONDS_PER_BILLION * billions,
            memory_mb=BASE_MEMORY_MB + 1000 * host_gb,
            gpu_memory_gb=GPU_MEMORY_MARGIN * weights_gb + GPU_WORKING_GB,
            disk_bytes=size.disk_bytes,
            cores=self._site.cpus,
        )

    def of_forecaster(self, name: str, lengths: list[int]) -> Needs:
        """Estimate what one job needs to run a neural baseline or an added forecaster on series of these lengths.

        A length is a count of values: states times variables.
        """
        if self._study.forecasters.files(name).weights:  # a pretrained time-series model
            seconds = TIME_SERIES_SECONDS * sum(lengths)
            gpu_seconds = seconds / TIME_SERIES_GPU_SPEED_UP
            return Needs(cpu_seconds=seconds, gpu_seconds=gpu_seconds, start_up=60, memory_mb=5000, gpu_memory_gb=4)
        starts = self._study.config.dynamics.baselines.authors_starts if name == "authors_network" else 1
        # Each prediction may go through the whole past, so beyond 1,000 values the time grows as the length squared.
        factors = [max(1, length / 1000) ** 2 for length in lengths]
        return Needs(cpu_seconds=sum(SHORT_WORK.cpu_seconds * starts * factor for factor in factors))

    def of_evaluations(self, evaluations: list[Evaluation], training: Training | None = None) -> Needs:
        """Estimate what one job needs for these evaluations of the solver of ``training``, or of untrained methods."""
        per_prompt = training_costs.seconds_per_prompt(training.settings) if training else UNTRAINED_SECONDS_PER_PROMPT
        prompts = sum(_count_prompts(evaluation) for evaluation in evaluations)
        return Needs(cpu_seconds=SHORT_WORK.cpu_seconds + per_prompt * prompts, memory_mb=BASE_MEMORY_MB)

    def threads(self, model: str, cores: int) -> int:
        """Choose the number of threads of a language model's job.

        On this machine's CPU a small model gets half the cores, since two such jobs use them better than one does.
        """
        if self._remote:
            return self._site.cpus
        is_small = self._study.checkpoints.billions(model) < SMALL_MODEL_BILLIONS
        return math.ceil(cores / 2) if is_small and not self._expects_gpu() else cores

    def seconds(self, job: list[ModelWork], folder: ResultsFolder) -> tuple[float, str]:
        """Estimate how long one job's work will take, and say in words what the estimate is based on."""
        needs = self.of_files(work.path for work in job)
        measured, estimated = self._earlier_seconds(job[0], folder)
        if measured >= LEAST_TIMED_SECONDS:
            return needs.cpu_seconds * measured / estimated, "as timed on this machine"
        if self._expects_gpu():
            return needs.start_up + needs.gpu_seconds, f"on a GPU of {self.rates}"
        if job[0].weights:
            cores = psutil.cpu_count()
            machine_flops = CORE_FLOPS * cores if cores else CORE_FLOPS
            seconds = needs.cpu_seconds * SLOW_CORE_FLOPS / machine_flops
        else:
            seconds = training_costs.reference_seconds(job[0].settings) * training_costs.slowness()
        return LOCAL_START_UP_SECONDS + seconds, "on the CPU, estimated from the number of operations"

    def _expects_gpu(self) -> bool:
        if self._device == "auto":
            return self._remote or shutil.which("nvidia-smi") is not None
        return self._device == "cuda"

    def _earlier_seconds(self, example: ModelWork, folder: ResultsFolder) -> tuple[float, float]:
        """Sum the measured seconds of similar work that this machine has done, and the estimates for that work.

        Work is similar to ``example`` if it is of the same checkpoint, or if both are trainings. The ratio of the two
        sums corrects an estimate for this machine.
        """
        measured = estimated = 0.0
        for work in self.work.values():
            if self._remote or work.weights != example.weights:
                continue
            record = folder.find(work.path)
            # The time in the record of a resumed training covers only its last part.
            if not record or record["run"]["host"] != platform.node() or record["facts"].get("resumed_at"):
                continue
            series_record = folder.find(work.series) if work.series else None
            states = series_record["params"].get("states", work.states) if series_record else work.states
            measured += record["run"]["seconds"]
            estimated += self.of_work(replace(work, settings=record["params"], states=states)).cpu_seconds
        return measured, estimated


def _gpu_tflops(site: Site, remote: bool) -> tuple[float, float, str]:
    """Return the GPU's TFLOPS in extraction and in training, and say in words where the figures come from."""
    if site.gpu_tflops:
        return site.gpu_tflops, site.gpu_tflops * H100_TRAINING_TFLOPS / H100_EXTRACTION_TFLOPS, "from site.yaml"
    check = stored_check(site if remote else None)
    if check and check.get("gpu"):
        return check["gpu"]["extraction_tflops"], check["gpu"]["training_tflops"], "as icldyn check measured"
    return H100_EXTRACTION_TFLOPS, H100_TRAINING_TFLOPS, "as measured on an H100"


def _work_size(work: ModelWork) -> WorkSize:
    digits = work.settings["reading"].get("digits", 0)  # 0 for a chain, whose states take one token each
    if "contexts" in work.settings:
        return _joint_law_size(work, digits)
    if "paths" in work.settings:
        return _sampling_size(work, digits)
    values = work.states * work.variables
    nodes_per_value = 10 ** max(digits, 1) // 9  # 1 + 10 + 100 + …, in a fully refined tree of digits
    nodes = values * nodes_per_value
    return WorkSize(tokens=nodes + values, sampling_passes=0, disk_bytes=BYTES_PER_NODE * nodes)


def _joint_law_size(work: ModelWork, digits: int) -> WorkSize:
    contexts = work.settings["contexts"]
    values = 2 * sum(contexts) + JOINT_BRANCHES * len(contexts)  # each state of the context has two variables
    return WorkSize(tokens=values * (digits + 1), sampling_passes=0, disk_bytes=JOINT_FILE_BYTES)


def _sampling_size(work: ModelWork, digits: int) -> WorkSize:
    settings = work.settings
    origins = len(settings["origins"]) if "origins" in settings else 1  # a user's series is continued from its end
    prompts = origins * work.variables
    context = min(work.states, settings.get("context", work.states))
    sampled = settings["paths"] * settings["steps"]
    return WorkSize(
        tokens=prompts * (context + sampled) * (digits + 1),
        sampling_passes=prompts * settings["steps"] * max(digits, 1),
        disk_bytes=BYTES_PER_SAMPLED_VALUE * prompts * sampled,
    )


def _count_prompts(evaluation: Evaluation) -> int:
    """Count the prompts that an evaluation solves."""
    suite = evaluation.settings["suite"]
    if "axes" in suite:
        return math.prod(points for *_, points in suite["axes"])
    equations: int = suite["count"] if "count" in suite else len(suite["listed"])
    return PROMPTS_PER_CONTROLLED_EQUATION * equations if evaluation.settings.get("controls") else equations
