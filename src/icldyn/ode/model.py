"""The solver: linear read-ins, the transformers GPT-2 body, and a linear read-out at each x."""

import torch
from torch import Tensor, nn

from icldyn.ode.body import BodyPass, gpt2_body, plain_pass, read_pairs
from icldyn.ode.equations import EQUATIONS
from icldyn.ode.prompts import Prompts
from icldyn.ode.recipe import MOST_EXAMPLES, Architecture
from icldyn.ode.solutions import on_grid

PROMPTS_PER_PASS = 64


class InContextSolver(nn.Module):
    """Reads x₁ y₁ x₂ y₂ …, where x is an equation and a number of steps and y its solution, and predicts each y."""

    centre: Tensor
    spread: Tensor

    def __init__(self, equation: str, layers: int, architecture: Architecture) -> None:
        super().__init__()
        self.equation, self.layers, self.architecture = equation, layers, architecture
        width, standardised = architecture.width, architecture.standardised
        low, high = torch.tensor(list(EQUATIONS[equation].ranges.values()), dtype=torch.float32).T
        self.register_buffer("centre", (low + high) / 2, persistent=False)
        self.register_buffer("spread", (high - low) / 12**0.5, persistent=False)
        self.body = gpt2_body(layers, architecture, MOST_EXAMPLES, architecture.positions, standardised)
        self.read_x = nn.Linear(len(low) + (3 + architecture.padded if standardised else 1), width)
        self.read_y = nn.Linear(architecture.padded, width)
        self.read_out = nn.Linear(width, architecture.padded)
        if standardised:
            self.read_out.weight.data.mul_(0.1)

    def encode(self, solutions: Tensor) -> Tensor:
        """Solutions as the network reads and predicts them."""
        return (solutions.asinh() if self.architecture.standardised else solutions).float()

    def _x(self, parameters: Tensor, steps: Tensor) -> Tensor:
        count = steps[..., None].float()
        if not self.architecture.standardised:
            return torch.cat([parameters.float(), count], -1)
        which = torch.arange(self.architecture.padded + 1, device=steps.device) == count
        # The grid three ways, each of about unit size: its log, its step, and one-hot.
        return torch.cat(
            [(parameters.float() - self.centre) / self.spread, (count.log() - 3) / 0.6, 20 / (count - 1) - 1.2, which],
            -1,
        )

    def forward(self, parameters: Tensor, steps: Tensor, encoded: Tensor, run: BodyPass = plain_pass) -> Tensor:
        """(prompts, examples, padded), encoded."""
        return self.read_out(read_pairs(self.body, self.read_x(self._x(parameters, steps)), self.read_y(encoded), run))

    @torch.inference_mode()
    def solve(self, prompts: Prompts) -> Tensor:
        """Each example's predicted solution, given the examples before it."""
        parts = zip(*(tensor.split(PROMPTS_PER_PASS) for tensor in prompts), strict=True)
        output = torch.cat([self(parameters, steps, self.encode(y)) for parameters, steps, y in parts]).double()
        return torch.where(
            on_grid(prompts.steps, output.shape[-1]), output.sinh() if self.architecture.standardised else output, 0
        )
