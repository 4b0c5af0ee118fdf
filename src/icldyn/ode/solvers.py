"""Classical fixed-step solvers, on the grids and in the shapes of ``solutions``."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from icldyn.ode.solutions import general_form, on_grid

Coefficient = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class ClassicalSolver:
    """``advance(p, q, t, y, h)`` takes one step of y′ = q(t) − p(t)·y. Its global error is O(h**order)."""

    order: int
    advance: Callable[[Coefficient, Coefficient, Tensor, Tensor, Tensor], Tensor]

    def solve(self, equation: str, parameters: Tensor, steps: Tensor, padded: int) -> Tensor:
        alpha1, alpha2, beta1, beta2, y0, t_end = general_form(equation, parameters)
        h = t_end / (steps[..., None] - 1)
        values = [y0.expand_as(h)]
        for index in range(padded - 1):
            values.append(
                self.advance(
                    lambda t: alpha1 * t + alpha2, lambda t: beta1 * (beta2 * t).exp(), index * h, values[-1], h
                )
            )
        return torch.where(on_grid(steps, padded), torch.cat(values, -1), 0)


def _explicit_euler(p: Coefficient, q: Coefficient, t: Tensor, y: Tensor, h: Tensor) -> Tensor:
    return y + h * (q(t) - p(t) * y)


def _implicit_euler(p: Coefficient, q: Coefficient, t: Tensor, y: Tensor, h: Tensor) -> Tensor:
    """Singular where 1 + h·p = 0; the result is then infinite or NaN, and is scored as an infinite error."""
    return (y + h * q(t + h)) / (1 + h * p(t + h))


def _runge_kutta(p: Coefficient, q: Coefficient, t: Tensor, y: Tensor, h: Tensor) -> Tensor:
    p_half, q_half = p(t + h / 2), q(t + h / 2)
    k1 = q(t) - p(t) * y
    k2 = q_half - p_half * (y + h / 2 * k1)
    k3 = q_half - p_half * (y + h / 2 * k2)
    k4 = q(t + h) - p(t + h) * (y + h * k3)
    return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


SOLVERS = {
    "euler_explicit": ClassicalSolver(1, _explicit_euler),
    "euler_implicit": ClassicalSolver(1, _implicit_euler),
    "rk4": ClassicalSolver(4, _runge_kutta),
}
