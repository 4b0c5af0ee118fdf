"""The Muon optimiser: gradient descent with momentum, in which each matrix's update is made nearly orthogonal.

We do not use ``torch.optim.Muon``. It computes in bfloat16, which most CPUs emulate many times more slowly, and it
takes one matrix at a time. Here matrices of one shape are stacked, which matters when a step is mostly overhead.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.95
NEWTON_SCHULZ_ITERATIONS = 5
NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.775, 2.0315)
ADAM_UPDATE_RMS = 0.2  # the typical root mean square of Adam's update, at a learning rate of 1


def orthogonalised(matrices: Tensor) -> Tensor:
    """Push each matrix's singular values to about 1, and keep its singular vectors.

    ``matrices`` is (matrices, rows, columns). The Newton-Schulz iteration is X ← a·X + (b·G + c·G²)·X, with G = X·Xᵀ.
    It takes each singular value s to a·s + b·s³ + c·s⁵.
    """
    if matrices.shape[1] > matrices.shape[2]:  # G is smaller for the transpose
        return orthogonalised(matrices.mT).mT
    a, b, c = NEWTON_SCHULZ_COEFFICIENTS
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)  # so that no singular value is above 1
    for _ in range(NEWTON_SCHULZ_ITERATIONS):
        gram = x @ x.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        x = torch.baddbmm(x, polynomial, x, beta=a)
    return x


class Muon(torch.optim.Optimizer):
    """Muon, for weights that are matrices.

    The matrices of one shape form a parameter group. Their momentum is one stacked tensor, which is kept in the state
    of the group's first matrix.
    """

    def __init__(self, matrices: Iterable[Tensor], weight_decay: float) -> None:
        by_shape: dict[torch.Size, list[Tensor]] = {}
        for matrix in matrices:
            by_shape.setdefault(matrix.shape, []).append(matrix)
        groups = [{"params": same_shape} for same_shape in by_shape.values()]
        super().__init__(groups, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            matrices = group["params"]
            state = self.state[matrices[0]]
            gradient = torch.stack([matrix.grad for matrix in matrices])  # (matrices, rows, columns)
            if not state:
                state["momentum"] = torch.zeros_like(gradient)
            state["momentum"].lerp_(gradient, 1 - MOMENTUM)
            update = orthogonalised(gradient.lerp(state["momentum"], MOMENTUM))  # Nesterov's momentum
            if group["weight_decay"]:
                torch._foreach_mul_(matrices, 1 - group["lr"] * group["weight_decay"])
            # An orthogonal matrix has a root mean square of 1/√max(rows, columns). The update is scaled to the size of
            # Adam's, so that one learning rate serves both optimisers.
            step_size = ADAM_UPDATE_RMS * group["lr"] * max(update.shape[1:]) ** 0.5
            torch._foreach_add_(matrices, update.unbind(), alpha=-step_size)
