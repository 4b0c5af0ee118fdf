"""Training on the paper's prompts."""

from functools import partial

import torch
from torch import Tensor

from icldyn.ode.body import BodyPass
from icldyn.ode.model import InContextSolver
from icldyn.ode.optimisation import BaseTrainer
from icldyn.ode.prompts import Prompts, draw_prompts
from icldyn.ode.recipe import Training
from icldyn.ode.solutions import sliced_mse
from icldyn.ode.streams import stream


class Trainer(BaseTrainer[InContextSolver, Training]):
    """Trains an ``InContextSolver`` on fresh prompts at every step. If ``mixed``, each example has its own equation."""

    def __init__(
        self,
        equation: str,
        layers: int,
        training: Training,
        seed: int,
        device: torch.device,
        mixed: bool = False,
        compile: str = "auto",
    ) -> None:
        build_model = partial(InContextSolver, equation, layers, training.architecture)
        super().__init__(build_model, training, seed, device, compile)
        self._mixed = mixed

    def batch(self) -> Prompts:
        """Draw this step's prompts, with as many examples and as fine grids as the curriculum has reached."""
        prompts, examples = self.training.batch(self.step)
        padded = self.training.architecture.padded
        most_steps = self.training.curriculum.most_steps(self.step, padded)
        generator = stream(self.device, "training", self._seed, self.step)
        return draw_prompts(self.model.equation, prompts, examples, most_steps, padded, self._mixed, generator)

    def _inputs(self) -> tuple[Tensor, ...]:
        prompts = self.batch()
        return prompts.parameters, prompts.steps, self.model.encode(prompts.solutions)

    def _errors(self, body_pass: BodyPass, *inputs: Tensor) -> Tensor:
        """Compute the errors on the encoded scale, which is asinh(y) for a standardised model."""
        parameters, steps, encoded = inputs
        predicted = self.model(parameters, steps, encoded, body_pass)
        return sliced_mse(predicted, encoded, steps)
