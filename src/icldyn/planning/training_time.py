"""How long a training takes on one CPU core. Small models spend most of a step outside their matrix products."""

import time
from functools import cache
from typing import Any

import numpy as np

from icldyn.ode.recipe import HiddenTraining, Training

# Seconds on the core that benchmarks/estimates.py was fitted on, and what the probe takes there.
PER_STEP, PER_LAYER, PER_ACTIVATION, PER_FLOP = 3e-3, 2e-3, 25e-9, 1 / 70e9
PROBE_SECONDS = 1.35e-3


def training_of(params: dict[str, Any]) -> Training | HiddenTraining:
    return (Training if "curriculum" in params["training"] else HiddenTraining).from_dict(params["training"])


def _tokens(training: Training | HiddenTraining) -> float:
    """In a step, on average over the curriculum."""
    return float(np.mean([2 * np.prod(training.batch(int(step))) for step in np.linspace(0, training.steps, 50)]))


def training_flops(params: dict[str, Any]) -> float:
    training = training_of(params)
    return training.steps * _tokens(training) * training.architecture.flops_per_token(params["layers"])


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
