"""The paper's model: linear read-ins of x and y, a GPT-2 body, and a linear read-out at each x."""

import torch
from torch import Tensor, nn

from icldyn.ode.body import BodyPass, gpt2_body, plain_pass, read_pairs
from icldyn.ode.equations import EQUATIONS
from icldyn.ode.prompts import Prompts
from icldyn.ode.recipe import MOST_EXAMPLES, Architecture
from icldyn.ode.solutions import on_grid

PROMPTS_PER_PASS = 64


class InContextSolver(nn.Module):
    """A GPT-2 that reads x₁ y₁ x₂ y₂ … and predicts each y.

    An x is an equation's parameters and the number of points of a grid, and y is the solution on that grid. The paper's
    model reads these numbers as they are. A ``standardised`` one first brings them to about unit size.
    """

    # The mean and the standard deviation of each parameter in training, each (parameters,).
    centre: Tensor
    spread: Tensor

    def __init__(self, equation: str, layers: int, architecture: Architecture) -> None:
        super().__init__()
        self.equation = equation
        self.layers = layers
        self.architecture = architecture

        low, high = torch.tensor(list(EQUATIONS[equation].ranges.values()), dtype=torch.float32).T
        self.register_buffer("centre", (low + high) / 2, persistent=False)
        self.register_buffer("spread", (high - low) / 12**0.5, persistent=False)  # of a uniform distribution

        # ``_x`` describes a grid by two numbers and a one-hot vector over 0 to padded, or else by one number.
        grid_features = 2 + (architecture.padded + 1) if architecture.standardised else 1
        self.body = gpt2_body(layers, architecture, MOST_EXAMPLES, architecture.positions, architecture.standardised)
        self.read_x = nn.Linear(len(low) + grid_features, architecture.width)
        self.read_y = nn.Linear(architecture.padded, architecture.width)
        self.read_out = nn.Linear(architecture.width, architecture.padded)
        if architecture.standardised:
            self.read_out.weight.data.mul_(0.1)  # so that the first predictions are near zero

    def encode(self, solutions: Tensor) -> Tensor:
        """Convert solutions to what the network reads and predicts: asinh(y) if it is standardised, and else y."""
        if self.architecture.standardised:
            solutions = solutions.asinh()
        return solutions.float()

    def _x(self, parameters: Tensor, steps: Tensor) -> Tensor:
        """Make each example's x, as (prompts, examples, features)."""
        points = steps[..., None].float()
        if not self.architecture.standardised:
            return torch.cat([parameters.float(), points], -1)
        standard_parameters = (parameters.float() - self.centre) / self.spread
        # These constants give each feature a mean near 0 and a standard deviation near 1, on grids of 5 to 45 points.
        log_points = (points.log() - 3) / 0.6
        step_size = 20 / (points - 1) - 1.2
        one_hot_points = torch.arange(self.architecture.padded + 1, device=steps.device) == points
        return torch.cat([standard_parameters, log_points, step_size, one_hot_points], -1)

    def forward(self, parameters: Tensor, steps: Tensor, encoded: Tensor, body_pass: BodyPass = plain_pass) -> Tensor:
        """Predict each example's encoded solution, from its x and the examples before it.

        ``parameters`` is (prompts, examples, parameters), and ``steps`` is (prompts, examples). The ``encoded``
        solutions and the result are (prompts, examples, padded).
        """
        x_tokens = self.read_x(self._x(parameters, steps))  # (prompts, examples, width)
        y_tokens = self.read_y(encoded)
        return self.read_out(read_pairs(self.body, x_tokens, y_tokens, body_pass))

    @torch.inference_mode()
    def solve(self, prompts: Prompts) -> Tensor:
        """Predict each example's solution, in its own units and padded with zeros, as (prompts, examples, padded)."""
        batches = zip(*(tensor.split(PROMPTS_PER_PASS) for tensor in prompts), strict=True)
        outputs = [self(parameters, steps, self.encode(solutions)) for parameters, steps, solutions in batches]
        predicted = torch.cat(outputs).double()
        if self.architecture.standardised:
            predicted = predicted.sinh()
        return torch.where(on_grid(prompts.steps, predicted.shape[-1]), predicted, 0)
