"""Training on hidden equations."""

import torch
from torch import Tensor

from icldyn.ode.body import BodyPass
from icldyn.ode.hidden.families import Family
from icldyn.ode.hidden.model import HiddenSolver
from icldyn.ode.hidden.prompts import HiddenPrompts, training_prompts
from icldyn.ode.optimisation import BaseTrainer
from icldyn.ode.recipe import HiddenTraining
from icldyn.ode.streams import CPU, stream

# Solving the equations of one batch would take longer than training on it, and nearly all of that time is overhead. So
# a *pool* of batches is solved together. Each batch is then used several times, with its examples in a new order.
BATCHES_TOGETHER = 32
USES = 4
# The sample from which the model takes its scales.
CALIBRATION_PROMPTS = 256
CALIBRATION_EXAMPLES = 4


class HiddenTrainer(BaseTrainer[HiddenSolver, HiddenTraining]):
    """Trains a ``HiddenSolver`` on one family. The model reads noisy examples, and is scored on the exact solutions."""

    def __init__(
        self,
        family: Family,
        layers: int,
        training: HiddenTraining,
        seed: int,
        device: torch.device,
        compile: str = "auto",
    ) -> None:
        def build_model() -> HiddenSolver:
            model = HiddenSolver(len(family.initial), family.points, training.examples, layers, training.architecture)
            sample = training_prompts(family, CALIBRATION_PROMPTS, CALIBRATION_EXAMPLES, stream(CPU, "calibration"))
            model.calibrate(sample.exact)
            return model

        super().__init__(build_model, training, seed, device, compile)
        self._family = family
        self._latest_pool: dict[int, HiddenPrompts] = {}  # by its number

    def batch(self) -> HiddenPrompts:
        """Take this step's prompts from their pool, and shuffle their examples."""
        prompts, examples = self.training.batch(self.step)
        pool = self._pool(self.step // (BATCHES_TOGETHER * USES))
        first_row = (self.step % BATCHES_TOGETHER) * prompts
        rows = first_row + torch.arange(prompts, device=self.device)[:, None]
        order = torch.randperm(examples, generator=stream(CPU, "order", self._seed, self.step)).to(self.device)
        return HiddenPrompts(pool.exact[rows, order], pool.shown[rows, order])

    def _pool(self, number: int) -> HiddenPrompts:
        """Return the pool of this number, on the device. It is solved when it is first needed."""
        if number not in self._latest_pool:
            generator = stream(CPU, "hidden training", self._seed, number)
            prompts = BATCHES_TOGETHER * self.training.prompts
            exact, shown = training_prompts(self._family, prompts, self.training.examples, generator)
            self._latest_pool = {number: HiddenPrompts(exact.to(self.device), shown.to(self.device))}
        return self._latest_pool[number]

    def _inputs(self) -> tuple[Tensor, ...]:
        exact, shown = self.batch()
        return self.model.encode(exact), self.model.encode(shown)

    def _errors(self, body_pass: BodyPass, *inputs: Tensor) -> Tensor:
        exact, shown = inputs
        return (self.model(shown, body_pass) - exact[..., 1:]).square().mean((2, 3))
