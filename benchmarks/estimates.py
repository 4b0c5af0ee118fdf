"""The estimate of each training's time on a CPU, over the time of some of its steps."""

import time
from dataclasses import asdict

import torch

from icldyn.config.load import load_config
from icldyn.ode.hidden.families import FAMILIES
from icldyn.ode.hidden.trainer import HiddenTrainer
from icldyn.ode.streams import CPU
from icldyn.ode.trainer import Trainer
from icldyn.study.training_costs import reference_seconds, slowness


def main() -> None:
    torch.set_num_threads(1)
    settings = load_config({}).ode
    trainers = {
        (f"{recipe}, {equation}", layers): Trainer(
            equation, layers, getattr(settings.recipes[recipe], equation).training, 0, CPU
        )
        for recipe, equation, layers in (
            *(("small", "linear", 2), ("small", "linear", 4), ("small", "simple", 2)),
            *(("fast", "linear", 4), ("paper", "linear", 2)),
        )
    } | {("hidden, nonlinear", 4): HiddenTrainer(FAMILIES["nonlinear"], 4, settings.hidden.training, 0, CPU, "never")}
    for (name, layers), trainer in trainers.items():
        steps, times = trainer.training.steps, []
        for share in (0.1, 0.3, 0.5, 0.7, 0.9):
            trainer.step = int(share * steps)
            trainer.advance()
            started, first = time.thread_time(), trainer.step
            while time.thread_time() - started < 0.4:
                trainer.advance()
            times.append((time.thread_time() - started) / (trainer.step - first))
        slowness.cache_clear()
        estimate = slowness() * reference_seconds({"training": asdict(trainer.training), "layers": layers})
        ratio = estimate / (steps * sum(times) / len(times))
        print(f"{name}, {layers} layers: the estimate is {ratio:.3g} times the time (slowness {slowness():.3g})")


if __name__ == "__main__":
    main()
