"""What the stages that train share: their options and cost. Small models spend most of a CPU's step on overheads."""

import time
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from icldyn.ode.recipe import HiddenTraining, Training
from icldyn.stages.shared.stage import Cost, Machine, ModelWork
from icldyn.store.formats.weights import saved_step
from icldyn.store.records import Record
from icldyn.store.task import Task, checkpoint_path

if TYPE_CHECKING:
    from icldyn.config.schema import Config

SLOW_CORE = 3  # its time, over that of the core below
# Seconds on the core that benchmarks/estimates.py was fitted on, and what the probe takes there.
PER_STEP, PER_LAYER, PER_ACTIVATION, PER_FLOP = 3e-3, 2e-3, 25e-9, 1 / 70e9
PROBE_SECONDS = 1.35e-3
LEAST_GPU_STEP = 5e-3  # seconds, which the host takes to draw a batch and launch the optimiser


def training_options(config: "Config", label: str) -> dict[str, Any]:
    hardware = {"device": config.hardware.device, "compile": "auto" if config.hardware.compile else "never"}
    return hardware | {"name": label, "checkpoint_seconds": config.ode.checkpoint_seconds}


def training_of(params: dict[str, Any]) -> Training | HiddenTraining:
    return (Training if "curriculum" in params["training"] else HiddenTraining).from_dict(params["training"])


def _tokens(training: Training | HiddenTraining) -> float:
    """In a step, on average over the curriculum."""
    return float(np.mean([2 * np.prod(training.batch(int(step))) for step in np.linspace(0, training.steps, 50)]))


def training_flops(params: dict[str, Any]) -> float:
    training = training_of(params)
    return training.steps * _tokens(training) * training.architecture.flops_per_token(params["layers"])


def _gpu_seconds(params: dict[str, Any], machine: Machine) -> float:
    """A compiled step has one shape throughout: the first step's prompts, and the last step's examples."""
    training = training_of(params)
    tokens = 2 * training.batch(0)[0] * training.batch(training.steps - 1)[1]
    flops = tokens * training.architecture.flops_per_token(params["layers"])
    return training.steps * max(flops / machine.training_flops, LEAST_GPU_STEP)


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


def training_cost(task: Task, machine: Machine) -> Cost:
    training, seconds = training_of(task.params), reference_seconds(task.params)
    on_gpu = _gpu_seconds(task.params, machine)
    disk = 4 * training.architecture.flops_per_token(task.params["layers"]) / 6 * (len(task.outputs) - 1)
    return Cost(SLOW_CORE * seconds, on_gpu, 30, 4000, 4, disk, seconds, seconds * slowness())


def _timed(task: Task, record: Record) -> float:
    return reference_seconds(record["params"]) if record["facts"].get("resumed_at") == 0 else 0


def _saved_steps(task: Task, outdir: Path) -> int:
    return saved_step(outdir / checkpoint_path(task))


TRAINING = ModelWork("training", _timed, saved_steps=_saved_steps)
