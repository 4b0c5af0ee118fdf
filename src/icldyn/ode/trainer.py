"""Training on the paper's prompts."""

from functools import partial

import torch
from torch import Tensor

from icldyn.ode.body import BodyPass
from icldyn.ode.model import InContextSolver
from icldyn.ode.optimisation import Optimisation
from icldyn.ode.prompts import Prompts, draw_prompts
from icldyn.ode.recipe import Training
from icldyn.ode.solutions import sliced_mse
from icldyn.ode.streams import stream


class Trainer(Optimisation[InContextSolver, Training]):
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
        super().__init__(
            partial(InContextSolver, equation, layers, training.architecture), training, seed, device, compile
        )
        self._mixed = mixed

    def batch(self) -> Prompts:
        training, padded = self.training, self.training.architecture.padded
        most = training.curriculum.most_steps(self.step, padded)
        generator = stream(self.device, "training", self._seed, self.step)
        return draw_prompts(self.model.equation, *training.batch(self.step), most, padded, self._mixed, generator)

    def _inputs(self) -> tuple[Tensor, ...]:
        prompts = self.batch()
        return prompts.parameters, prompts.steps, self.model.encode(prompts.solutions)

    def _errors(self, run: BodyPass, *inputs: Tensor) -> Tensor:
        parameters, steps, encoded = inputs
        return sliced_mse(self.model(parameters, steps, encoded, run), encoded, steps)
