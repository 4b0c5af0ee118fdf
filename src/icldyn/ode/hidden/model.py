"""The model of hidden equations. An example's x is only an initial value, and its y is the solution from there."""

import torch
from torch import Tensor, nn

from icldyn.ode.body import BodyPass, gpt2_body, plain_pass, read_pairs
from icldyn.ode.recipe import BlockShape

PROMPTS_PER_PASS = 128


class HiddenSolver(nn.Module):
    """A GPT-2 with linear read-ins and a linear read-out, which predicts each solution's change since its first point.

    All that is built in about its family is three scales for each variable. ``solutions`` is always
    (prompts, examples, variables, points).
    """

    # Each scale is (variables, 1).
    centre: Tensor  # the mean of y(0)
    spread: Tensor  # the standard deviation of y(0)
    change: Tensor  # the root mean square of y(t) − y(0)

    def __init__(self, variables: int, points: int, examples: int, layers: int, blocks: BlockShape) -> None:
        super().__init__()
        self.variables = variables
        self.points = points
        self.examples = examples
        self.layers = layers
        self.blocks = blocks
        for name in ("centre", "spread", "change"):
            self.register_buffer(name, torch.ones(variables, 1, dtype=torch.float64))
        self.body = gpt2_body(layers, blocks, examples, positions=False, standardised=True)
        self.read_x = nn.Linear(variables, blocks.width)
        self.read_y = nn.Linear(variables * points, blocks.width)
        self.read_out = nn.Linear(blocks.width, variables * (points - 1))
        for tensor in self.read_out.parameters():
            tensor.data.mul_(0.1)  # so that the first predictions are of almost no change

    def calibrate(self, solutions: Tensor) -> None:
        """Set the three scales from a sample of the family's solutions."""
        starts = solutions[..., :1]
        self.centre.copy_(starts.mean((0, 1)))
        spread = starts.std((0, 1))
        change = (solutions - starts).square().mean((0, 1, 3)).sqrt()[:, None]
        # A quantity that varies by no more than rounding errors gets the scale 1.
        rounding = 1e-12 * self.centre.abs().to(solutions.device)
        self.spread.copy_(spread.where(spread > rounding, 1))
        self.change.copy_(change.where(change > rounding, 1))

    def encode(self, solutions: Tensor) -> Tensor:
        """Standardise solutions. The first point becomes the z-score of y(0), and the others a scaled y(t) − y(0)."""
        starts = solutions[..., :1]
        standard_starts = (starts - self.centre) / self.spread
        standard_changes = (solutions[..., 1:] - starts) / self.change
        return torch.cat([standard_starts, standard_changes], -1).float()

    def forward(self, encoded: Tensor, body_pass: BodyPass = plain_pass) -> Tensor:
        """Predict each example's encoded changes, from its first point and the examples before it.

        The result is (prompts, examples, variables, points − 1).
        """
        x_tokens = self.read_x(encoded[..., 0])  # (prompts, examples, width)
        y_tokens = self.read_y(encoded.flatten(2))
        hidden = read_pairs(self.body, x_tokens, y_tokens, body_pass)
        predicted: Tensor = self.read_out(hidden).unflatten(2, (self.variables, -1))
        return predicted

    @torch.inference_mode()
    def solve(self, solutions: Tensor) -> Tensor:
        """Predict each of ``solutions``, in its own units, from its first point and the examples before it."""
        changes = torch.cat([self(self.encode(batch)) for batch in solutions.split(PROMPTS_PER_PASS)])
        return solutions[..., :1] + nn.functional.pad(changes * self.change, (1, 0))

    def predict(self, context: Tensor, initial: Tensor) -> Tensor:
        """Predict the solutions from several initial values, each after the same context.

        ``context`` is (examples, variables, points), ``initial`` is (queries, variables), and the result is
        (queries, variables, points).
        """
        # Only a query's first point is read, so the other points can repeat it.
        queries = initial[:, None, :, None].expand(-1, 1, -1, self.points)
        prompts = torch.cat([context.expand(len(initial), -1, -1, -1), queries], 1)
        return self.solve(prompts)[:, -1]
