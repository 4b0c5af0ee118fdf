"""What a training costs. Small models spend most of a CPU's step on overheads."""

import time
from functools import cache
from typing import Any

import numpy as np

from icldyn.cluster import checks
from icldyn.cluster.resources import Needs
from icldyn.ode.recipe import HiddenTraining, Training

SLOW_CORE = 3  # its time, over that of the core below
# Seconds on the core that benchmarks/estimates.py was fitted on, and what the probe takes there.
PER_STEP, PER_LAYER, PER_ACTIVATION, PER_FLOP = 3e-3, 2e-3, 25e-9, 1 / 70e9
PROBE_SECONDS = 1.35e-3
LEAST_GPU_STEP = 5e-3  # seconds, which the host takes to draw a batch and launch the optimiser


def training_of(params: dict[str, Any]) -> Training | HiddenTraining:
    return (Training if "curriculum" in params["training"] else HiddenTraining).from_dict(params["training"])


def _tokens(training: Training | HiddenTraining) -> float:
    """In a step, on average over the curriculum."""
    return float(np.mean([2 * np.prod(training.batch(int(step))) for step in np.linspace(0, training.steps, 50)]))


def training_flops(params: dict[str, Any]) -> float:
    training = training_of(params)
    return training.steps * _tokens(training) * training.architecture.flops_per_token(params["layers"])


def _gpu_seconds(params: dict[str, Any], flops_a_second: float) -> float:
    """A compiled step has one shape throughout: the first step's prompts, and the last step's examples."""
    training = training_of(params)
    tokens = 2 * training.batch(0)[0] * training.batch(training.steps - 1)[1]
    flops = tokens * training.architecture.flops_per_token(params["layers"])
    return training.steps * max(flops / flops_a_second, LEAST_GPU_STEP)


def reference_seconds(params: dict[str, Any]) -> float:
    training, layers = training_of(params), params["layers"]
    activations = _tokens(training) * layers * (training.architecture.width + training.architecture.hidden)
    overheads = PER_STEP + PER_LAYER * layers + PER_ACTIVATION * activations
    return float(training.steps * overheads + PER_FLOP * training_flops(params))


@cache
def slowness() -> float:
    """Of this core, against that one: a hundredth of a second of a step's kind of work, with no need of torch."""
    matrix, times = np.full((64, 64), 0.01, np.float32), []  # too small for BLAS to use threads
    for _ in range(9):
        started = time.thread_time()
        for _ in range(100):
            np.tanh(matrix @ matrix).sum(axis=1)
        times.append(time.thread_time() - started)
    return float(np.median(times)) / PROBE_SECONDS


def needs(params: dict[str, Any], gpu_flops: float) -> Needs:
    """What a training with these settings needs, on a CPU or on a GPU of so many FLOPs a second."""
    parameters = training_of(params).architecture.flops_per_token(params["layers"]) / 6
    return Needs(
        cpu_seconds=SLOW_CORE * reference_seconds(params),
        gpu_seconds=_gpu_seconds(params, gpu_flops),
        memory_mb=checks.MEMORY_MB,  # in which icldyn check has tried the compiler
        gpu_memory_gb=4,
        disk_bytes=4 * parameters * (1 + len(params.get("snapshots", ()))),
        saves=True,
    )


def seconds_per_prompt(params: dict[str, Any]) -> float:
    """Estimate the trained model's time for one whole prompt on a slow core, by that of training on one."""
    training = training_of(params)
    _, examples = training.batch(training.steps - 1)
    return SLOW_CORE * reference_seconds(params) / training.steps * 2 * examples / _tokens(training)
