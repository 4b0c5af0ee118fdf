"""Classical fixed-step solvers of y′ = f(t, y), for any vector field and many problems at once.

``y`` is (variables, ...), so that ``prey, predators = y`` unpacks it, and ``t`` broadcasts with each variable.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor

Field = Callable[[Tensor, Tensor], Tensor]

NEWTON_ITERATIONS = 30
NEWTON_TOLERANCE = 1e-10  # of the last correction, relative to 1 + |y|


@dataclass(frozen=True)
class ClassicalSolver:
    """``advance(f, t, y, h)`` takes one step. Its global error is O(h**order)."""

    order: int
    advance: Callable[[Field, Tensor, Tensor, Tensor], Tensor]

    def solve(self, f: Field, y0: Tensor, times: Tensor) -> Tensor:
        """(variables, ..., points), with one step between each two of ``times``, which is (..., points)."""
        values = [torch.stack(torch.broadcast_tensors(times[..., 0], *y0)[1:])]
        for t, following in pairwise(times.unbind(-1)):
            values.append(self.advance(f, t, values[-1], following - t))
        return torch.stack(values, -1)


def _explicit_euler(f: Field, t: Tensor, y: Tensor, h: Tensor) -> Tensor:
    return y + h * f(t, y)


def _implicit_euler(f: Field, t: Tensor, y: Tensor, h: Tensor) -> Tensor:
    """By Newton's method. A step that is singular, or has no solution nearby, gives no finite result."""
    guess, identity = y, torch.eye(len(y), dtype=y.dtype, device=y.device)
    for _ in range(NEWTON_ITERATIONS):
        slope, jacobian = _linearised(f, t + h, guess)
        residual, matrix = (guess - y - h * slope).movedim(0, -1), identity - h[..., None, None] * jacobian
        # LAPACK takes the problems one at a time, which is a hundred times slower than dividing.
        correction = residual / matrix[..., 0] if len(y) == 1 else torch.linalg.solve_ex(matrix, residual).result
        guess = guess - correction.movedim(-1, 0)
        moving = (correction.movedim(-1, 0).abs() > NEWTON_TOLERANCE * (1 + guess.abs())).any(0)
        if not moving.any():
            break
    return guess.masked_fill(moving, torch.nan)


@torch.enable_grad()
def _linearised(f: Field, t: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """The field, and its Jacobian as (..., variables, variables)."""
    y = y.detach().clone().requires_grad_()
    slope = f(t, y) + 0 * y  # a field need not depend on y
    rows = [torch.autograd.grad(row.sum(), y, retain_graph=True)[0].movedim(0, -1) for row in slope]
    return slope.detach(), torch.stack(rows, -2)


def _runge_kutta(f: Field, t: Tensor, y: Tensor, h: Tensor) -> Tensor:
    k1 = f(t, y)
    k2 = f(t + h / 2, y + h / 2 * k1)
    k3 = f(t + h / 2, y + h / 2 * k2)
    k4 = f(t + h, y + h * k3)
    return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


SOLVERS = {
    "euler_explicit": ClassicalSolver(1, _explicit_euler),
    "euler_implicit": ClassicalSolver(1, _implicit_euler),
    "rk4": ClassicalSolver(4, _runge_kutta),
}
