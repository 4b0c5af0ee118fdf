"""Classical fixed-step solvers of y′ = f(t, y), for any vector field and many problems at once.

``y`` is (variables, ...), so that ``prey, predators = y`` unpacks it. Its other axes run over the problems. The time
``t`` and the step size ``h`` broadcast with each variable.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor

Field = Callable[[Tensor, Tensor], Tensor]  # f(t, y), in the shape of y

MOST_NEWTON_ITERATIONS = 30
NEWTON_TOLERANCE = 1e-10  # on the last correction, relative to 1 + |y|


@dataclass(frozen=True)
class ClassicalSolver:
    """A method with fixed steps, whose global error is O(h**order)."""

    order: int
    advance: Callable[[Field, Tensor, Tensor, Tensor], Tensor]  # advance(f, t, y, h) estimates y at t + h

    def solve(self, f: Field, y0: Tensor, times: Tensor) -> Tensor:
        """Solve from ``y0``, with one step from each of ``times`` to the next.

        ``y0`` is (variables, ...), ``times`` is (..., points), and the result is (variables, ..., points).
        """
        _, *initial_values = torch.broadcast_tensors(times[..., 0], *y0)
        states = [torch.stack(initial_values)]
        for t, next_t in pairwise(times.unbind(-1)):
            states.append(self.advance(f, t, states[-1], next_t - t))
        return torch.stack(states, -1)


def _explicit_euler(f: Field, t: Tensor, y: Tensor, h: Tensor) -> Tensor:
    return y + h * f(t, y)


def _implicit_euler(f: Field, t: Tensor, y: Tensor, h: Tensor) -> Tensor:
    """Solve y_next = y + h·f(t + h, y_next) by Newton's method.

    The result is not finite if the step is singular, or if the equation has no solution near y.
    """
    identity = torch.eye(len(y), dtype=y.dtype, device=y.device)
    y_next = y
    for _ in range(MOST_NEWTON_ITERATIONS):
        slope, jacobian = _slope_and_jacobian(f, t + h, y_next)
        residual = (y_next - y - h * slope).movedim(0, -1)  # (..., variables)
        matrix = identity - h[..., None, None] * jacobian  # (..., variables, variables)
        correction = _solve_linear(matrix, residual).movedim(-1, 0)
        y_next = y_next - correction
        unconverged = (correction.abs() > NEWTON_TOLERANCE * (1 + y_next.abs())).any(0)
        if not unconverged.any():
            break
    return y_next.masked_fill(unconverged, torch.nan)


def _solve_linear(matrix: Tensor, vector: Tensor) -> Tensor:
    if vector.shape[-1] == 1:  # LAPACK takes the problems one at a time, which is a hundred times slower than dividing
        return vector / matrix[..., 0]
    solution: Tensor = torch.linalg.solve_ex(matrix, vector).result
    return solution


@torch.enable_grad()
def _slope_and_jacobian(f: Field, t: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Compute f(t, y), and ∂f/∂y as (..., variables, variables)."""
    y = y.detach().clone().requires_grad_()
    slope = f(t, y) + 0 * y  # so that autograd accepts a field that does not depend on y
    # The problems are independent, so the gradient of their sum holds the gradient of each.
    rows = [torch.autograd.grad(component.sum(), y, retain_graph=True)[0].movedim(0, -1) for component in slope]
    return slope.detach(), torch.stack(rows, -2)


def _runge_kutta(f: Field, t: Tensor, y: Tensor, h: Tensor) -> Tensor:
    k1 = f(t, y)
    k2 = f(t + h / 2, y + h / 2 * k1)
    k3 = f(t + h / 2, y + h / 2 * k2)
    k4 = f(t + h, y + h * k3)
    return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


SOLVERS = {
    "euler_explicit": ClassicalSolver(order=1, advance=_explicit_euler),
    "euler_implicit": ClassicalSolver(order=1, advance=_implicit_euler),
    "rk4": ClassicalSolver(order=4, advance=_runge_kutta),
}
