"""Training on hidden equations."""

import torch
from torch import Tensor

from icldyn.ode.body import BodyPass
from icldyn.ode.hidden.families import Family
from icldyn.ode.hidden.model import HiddenSolver
from icldyn.ode.hidden.prompts import HiddenPrompts, training_prompts
from icldyn.ode.optimisation import Optimisation
from icldyn.ode.recipe import HiddenTraining
from icldyn.ode.streams import CPU, stream

# One batch alone would take the integrator longer than the step that it feeds, nearly all of it overhead. So batches
# are solved together, and each prompt then serves several steps, with its examples in a new order.
BATCHES_TOGETHER = 32
USES = 4
CALIBRATION_PROMPTS = 256


class HiddenTrainer(Optimisation[HiddenSolver, HiddenTraining]):
    def __init__(
        self,
        family: Family,
        layers: int,
        training: HiddenTraining,
        seed: int,
        device: torch.device,
        compile: str = "auto",
    ) -> None:
        def build() -> HiddenSolver:
            model = HiddenSolver(len(family.initial), family.points, training.examples, layers, training.architecture)
            model.calibrate(training_prompts(family, CALIBRATION_PROMPTS, 4, stream(CPU, "calibration")).exact)
            return model

        super().__init__(build, training, seed, device, compile)
        self._family = family
        self._pools: dict[int, HiddenPrompts] = {}

    def batch(self) -> HiddenPrompts:
        prompts, examples = self.training.batch(self.step)
        number, place = divmod(self.step, BATCHES_TOGETHER * USES)
        if number not in self._pools:
            generator = stream(CPU, "hidden training", self._seed, number)
            pool = training_prompts(self._family, BATCHES_TOGETHER * prompts, examples, generator)
            self._pools = {number: HiddenPrompts(*(tensor.to(self.device) for tensor in pool))}
        rows = place % BATCHES_TOGETHER * prompts + torch.arange(prompts, device=self.device)[:, None]
        order = torch.randperm(examples, generator=stream(CPU, "order", self._seed, self.step)).to(self.device)
        return HiddenPrompts(*(tensor[rows, order] for tensor in self._pools[number]))

    def _inputs(self) -> tuple[Tensor, ...]:
        return tuple(map(self.model.encode, self.batch()))

    def _errors(self, run: BodyPass, *inputs: Tensor) -> Tensor:
        exact, shown = inputs
        return (self.model(shown, run) - exact[..., 1:]).square().mean((2, 3))
