"""Estimates of what it costs to train an ODE solver. Each function takes the settings of one training.

A small model on a CPU spends most of a step on overheads, so those are counted beside the FLOPs.
"""

import time
from functools import cache

import numpy as np

from icldyn.cluster import checks
from icldyn.cluster.resources import Needs
from icldyn.ode.recipe import HiddenTraining, Training
from icldyn.store.records import Settings

# Times on the reference core, which is the core on which they were fitted with benchmarks/estimates.py.
SECONDS_PER_STEP = 3e-3
SECONDS_PER_LAYER = 2e-3  # in each step
SECONDS_PER_ACTIVATION = 25e-9
SECONDS_PER_FLOP = 1 / 70e9
PROBE_SECONDS = 1.35e-3  # what `_time_probe` takes

SLOW_CORE_FACTOR = 3  # time limits allow for a core that takes this many times as long as the reference core
LEAST_GPU_STEP_SECONDS = 5e-3  # the host takes this long to draw a batch and launch the optimiser
TOKENS_PER_EXAMPLE = 2  # the problem, and its solution
FLOPS_PER_PARAMETER = 6  # for each token, forward and backward
BYTES_PER_PARAMETER = 4


def training_needs(settings: Settings, gpu_flops: float) -> Needs:
    """Estimate what a training needs, on a slow core or on a GPU that does ``gpu_flops`` FLOPs a second."""
    parameters = _recipe(settings).architecture.flops_per_token(settings["layers"]) / FLOPS_PER_PARAMETER
    saved_copies = 1 + len(settings.get("snapshots", ()))
    return Needs(
        cpu_seconds=SLOW_CORE_FACTOR * reference_seconds(settings),
        gpu_seconds=_gpu_seconds(settings, gpu_flops),
        memory_mb=checks.MEMORY_MB,  # the amount with which `icldyn check` has tried the compiler
        gpu_memory_gb=4,
        disk_bytes=BYTES_PER_PARAMETER * parameters * saved_copies,
        saves=True,
    )


def reference_seconds(settings: Settings) -> float:
    """Estimate how long a training takes on the reference core."""
    recipe, layers = _recipe(settings), settings["layers"]
    tokens = _mean_tokens_per_step(recipe)
    activations = tokens * layers * (recipe.architecture.width + recipe.architecture.hidden)
    overheads = SECONDS_PER_STEP + SECONDS_PER_LAYER * layers + SECONDS_PER_ACTIVATION * activations
    flops = recipe.steps * tokens * recipe.architecture.flops_per_token(layers)
    return float(recipe.steps * overheads + SECONDS_PER_FLOP * flops)


def seconds_per_prompt(settings: Settings) -> float:
    """Estimate how long the trained model takes to solve one full-length prompt on a slow core.

    The time to train on such a prompt serves as the estimate.
    """
    recipe = _recipe(settings)
    _, examples = recipe.batch(recipe.steps - 1)
    seconds_per_step = SLOW_CORE_FACTOR * reference_seconds(settings) / recipe.steps
    return seconds_per_step * TOKENS_PER_EXAMPLE * examples / _mean_tokens_per_step(recipe)


@cache
def slowness() -> float:
    """Measure how many times as long as the reference core this core takes. It needs about 0.01 s, and no torch."""
    return float(np.median([_time_probe() for _ in range(9)])) / PROBE_SECONDS


def _time_probe() -> float:
    """Time many small operations, like those of a training step."""
    matrix = np.full((64, 64), 0.01, np.float32)  # too small for BLAS to use threads
    started = time.thread_time()
    for _ in range(100):
        np.tanh(matrix @ matrix).sum(axis=1)
    return time.thread_time() - started


def _recipe(settings: Settings) -> Training | HiddenTraining:
    recipe = settings["training"]
    return Training.from_dict(recipe) if "curriculum" in recipe else HiddenTraining.from_dict(recipe)


def _mean_tokens_per_step(recipe: Training | HiddenTraining) -> float:
    """Average the tokens in a batch over 50 evenly spaced steps, since the curriculum changes the batch."""
    batches = [recipe.batch(int(step)) for step in np.linspace(0, recipe.steps, 50)]
    return float(np.mean([TOKENS_PER_EXAMPLE * prompts * examples for prompts, examples in batches]))


def _gpu_seconds(settings: Settings, gpu_flops: float) -> float:
    """Estimate how long a training takes on a GPU.

    A compiled step has one shape throughout: the first step's number of prompts, and the last step's of examples.
    """
    recipe = _recipe(settings)
    prompts, _ = recipe.batch(0)
    _, examples = recipe.batch(recipe.steps - 1)
    flops = TOKENS_PER_EXAMPLE * prompts * examples * recipe.architecture.flops_per_token(settings["layers"])
    return recipe.steps * max(flops / gpu_flops, LEAST_GPU_STEP_SECONDS)
