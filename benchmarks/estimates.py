"""Compare the time that ``icldyn plan`` estimates for a training on a CPU with the time that its steps really take."""

import statistics
import time
from dataclasses import asdict

import torch

from icldyn.config.load import load_config
from icldyn.ode.hidden.families import FAMILIES
from icldyn.ode.hidden.trainer import HiddenTrainer
from icldyn.ode.streams import CPU
from icldyn.ode.trainer import Trainer
from icldyn.study.training_costs import reference_seconds, slowness

# As (recipe, equation, layers).
TRAININGS = (
    ("small", "linear", 2),
    ("small", "linear", 4),
    ("small", "simple", 2),
    ("fast", "linear", 4),
    ("paper", "linear", 2),
)
HIDDEN_LAYERS = 4
# A step's cost changes along the curriculum, so steps are timed at these fractions of the way through a training.
TIMED_AT = (0.1, 0.3, 0.5, 0.7, 0.9)
SECONDS_PER_TIMING = 0.4


def seconds_per_step(trainer: Trainer | HiddenTrainer, first_step: int) -> float:
    """Measure the CPU time of a step, from ``first_step`` on."""
    trainer.step = first_step
    trainer.advance()  # to warm up
    started = time.thread_time()
    steps = 0
    while time.thread_time() - started < SECONDS_PER_TIMING:
        trainer.advance()
        steps += 1
    return (time.thread_time() - started) / steps


def compare(name: str, trainer: Trainer | HiddenTrainer) -> None:
    """Print a training's estimated time divided by its measured time."""
    steps = trainer.training.steps
    layers = trainer.model.layers
    measured = steps * statistics.mean(seconds_per_step(trainer, int(fraction * steps)) for fraction in TIMED_AT)
    slowness.cache_clear()  # a shared machine's speed drifts, so it is measured again
    estimate = slowness() * reference_seconds({"training": asdict(trainer.training), "layers": layers})
    print(f"{name}, {layers} layers: estimate ÷ measured time = {estimate / measured:.3g} (slowness {slowness():.3g})")


def main() -> None:
    torch.set_num_threads(1)  # as in the workflow
    settings = load_config({}).ode
    for recipe, equation, layers in TRAININGS:
        training = getattr(settings.recipes[recipe], equation).training
        compare(f"{recipe}, {equation}", Trainer(equation, layers, training, seed=0, device=CPU))
    hidden_trainer = HiddenTrainer(FAMILIES["nonlinear"], HIDDEN_LAYERS, settings.hidden.training, seed=0, device=CPU)
    compare("hidden, nonlinear", hidden_trainer)


if __name__ == "__main__":
    main()
