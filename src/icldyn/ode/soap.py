"""SOAP (Vyas et al., 2024): Adam in the eigenbasis of Shampoo's preconditioner.

Matrices of one shape are stacked, which matters at this size, where a step is mostly overhead.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

BETAS = (0.95, 0.99)
REFRESH = 20  # steps between updates of the bases


class Soap(torch.optim.Optimizer):
    """For matrices only. The state of each stack is kept under its first matrix."""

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
                state |= _start(gradient)
                continue
            state["step"] += 1
            step, left, right = int(state["step"]), state["left_basis"], state["right_basis"]
            state["first"].lerp_(gradient, 1 - BETAS[0])
            state["second"].lerp_((left.mT @ gradient @ right).square_(), 1 - BETAS[1])
            scale = (state["second"] / (1 - BETAS[1] ** step)).sqrt_().add_(1e-8)
            update = left @ (left.mT @ state["first"] @ right).div_(scale) @ right.mT
            if group["weight_decay"]:
                torch._foreach_mul_(matrices, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_add_(matrices, update.unbind(), alpha=-group["lr"] / (1 - BETAS[0] ** step))
            state["left"].baddbmm_(gradient, gradient.mT, beta=BETAS[1], alpha=1 - BETAS[1])
            state["right"].baddbmm_(gradient.mT, gradient, beta=BETAS[1], alpha=1 - BETAS[1])
            if step % REFRESH == 0:
                _refresh(state)


def _start(gradient: Tensor) -> dict[str, Tensor]:
    state = {"step": torch.zeros(()), "first": torch.zeros_like(gradient), "second": torch.zeros_like(gradient)}
    for side, product in (("left", gradient @ gradient.mT), ("right", gradient.mT @ gradient)):
        state[side] = product * (1 - BETAS[1])
        state[f"{side}_basis"] = (
            torch.linalg.eigh(product.double().nan_to_num(0, 0, 0))[1].flip(-1).float().contiguous()
        )
    return state


def _refresh(state: dict[str, Tensor]) -> None:
    """One power iteration on each basis, with Adam's second moments kept in the order of its vectors."""
    for axis, side in enumerate(("left", "right"), 1):
        basis = state[f"{side}_basis"]
        product = state[side] @ basis
        order = (basis * product).sum(1).argsort(dim=-1, descending=True, stable=True)
        state["second"] = state["second"].take_along_dim(order.unsqueeze(3 - axis), axis)
        state[f"{side}_basis"] = torch.linalg.qr(product.take_along_dim(order[:, None], 2))[0].contiguous()
