"""Muon: momentum whose update is made nearly orthogonal by a Newton-Schulz iteration.

``torch.optim.Muon`` iterates in bfloat16, which most CPUs emulate many times slower, and one matrix at a time. Here
matrices of one shape are stacked, which matters at a size where a step is mostly overhead.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.95
ITERATIONS = 5
QUINTIC = (3.4445, -4.775, 2.0315)  # pushes every singular value to about 1


def orthogonalised(stack: Tensor) -> Tensor:
    """(matrices, rows, columns), with the singular vectors kept."""
    if stack.shape[1] > stack.shape[2]:
        return orthogonalised(stack.mT).mT
    x, (a, b, c) = stack / (stack.norm(dim=(1, 2), keepdim=True) + 1e-12), QUINTIC
    for _ in range(ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Muon(torch.optim.Optimizer):
    """For matrices only. The momentum of each stack is kept under its first matrix."""

    def __init__(self, matrices: Iterable[Tensor], weight_decay: float) -> None:
        stacks: dict[torch.Size, list[Tensor]] = {}
        for matrix in matrices:
            stacks.setdefault(matrix.shape, []).append(matrix)
        super().__init__([{"params": stack} for stack in stacks.values()], {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            matrices, state = group["params"], self.state[group["params"][0]]
            gradient = torch.stack([matrix.grad for matrix in matrices])
            if not state:
                state["momentum"] = torch.zeros_like(gradient)
            update = orthogonalised(gradient.lerp(state["momentum"].lerp_(gradient, 1 - MOMENTUM), MOMENTUM))
            if group["weight_decay"]:
                torch._foreach_mul_(matrices, 1 - group["lr"] * group["weight_decay"])
            # Scaled to the size of an Adam update, so that one learning rate serves both.
            torch._foreach_add_(matrices, update.unbind(), alpha=-0.2 * group["lr"] * max(update.shape[1:]) ** 0.5)
