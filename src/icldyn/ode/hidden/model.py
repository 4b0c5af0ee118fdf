"""The model of hidden equations: x is an initial value and nothing else, and y is the solution from it."""

import torch
from torch import Tensor, nn

from icldyn.ode.body import BodyPass, gpt2_body, plain_pass, read_pairs
from icldyn.ode.recipe import Blocks

PROMPTS_PER_PASS = 128


class HiddenSolver(nn.Module):
    """Its read-ins and read-out are linear, and it knows nothing of its family but three scales for each variable.

    Solutions are (prompts, examples, variables, points). It reads and predicts their change since the first point.
    """

    centre: Tensor
    spread: Tensor
    change: Tensor

    def __init__(self, variables: int, points: int, examples: int, layers: int, blocks: Blocks) -> None:
        super().__init__()
        self.variables, self.points, self.examples, self.layers, self.blocks = (
            variables,
            points,
            examples,
            layers,
            blocks,
        )
        for name in ("centre", "spread", "change"):
            self.register_buffer(name, torch.ones(variables, 1, dtype=torch.float64))
        self.body = gpt2_body(layers, blocks, examples, positions=False, standardised=True)
        self.read_x = nn.Linear(variables, blocks.width)
        self.read_y = nn.Linear(variables * points, blocks.width)
        self.read_out = nn.Linear(blocks.width, variables * (points - 1))
        for tensor in self.read_out.parameters():
            tensor.data.mul_(0.1)

    def calibrate(self, solutions: Tensor) -> None:
        """Take the scales from a sample of the family."""
        starts = solutions[..., :1]
        self.centre.copy_(starts.mean((0, 1)))
        change = (solutions - starts).square().mean((0, 1, 3)).sqrt()[:, None]
        for buffer, scale in ((self.spread, starts.std((0, 1))), (self.change, change)):
            buffer.copy_(scale.where(scale > 1e-12 * self.centre.abs().to(scale.device), 1))  # or it never varies

    def encode(self, solutions: Tensor) -> Tensor:
        starts = solutions[..., :1]
        return torch.cat(
            [(starts - self.centre) / self.spread, (solutions[..., 1:] - starts) / self.change], -1
        ).float()

    def forward(self, encoded: Tensor, run: BodyPass = plain_pass) -> Tensor:
        """The encoded changes, each from its own first point and the examples before it."""
        hidden = read_pairs(self.body, self.read_x(encoded[..., 0]), self.read_y(encoded.flatten(2)), run)
        predicted: Tensor = self.read_out(hidden).unflatten(2, (self.variables, -1))
        return predicted

    @torch.inference_mode()
    def solve(self, solutions: Tensor) -> Tensor:
        changes = torch.cat([self(self.encode(part)) for part in solutions.split(PROMPTS_PER_PASS)])
        return solutions[..., :1] + nn.functional.pad(changes * self.change, (1, 0))

    def predict(self, context: Tensor, initial: Tensor) -> Tensor:
        """(queries, variables, points), from (queries, variables) after a context of (examples, variables, points)."""
        queries = initial[:, None, :, None].expand(-1, 1, -1, self.points)
        return self.solve(torch.cat([context.expand(len(initial), -1, -1, -1), queries], 1))[:, -1]
