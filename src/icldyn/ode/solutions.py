"""Exact solutions of the paper's equations, in batches on any device, and the error against them.

``parameters`` is (..., parameters) in float64, and ``steps`` is (...). Their leading axes broadcast. A solution is
(..., padded): y at the times ``linspace(0, t_end, steps)``, followed by zeros.
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from icldyn.ode.equations import EQUATIONS

# This many nodes of quadrature are exact to 1e-9 over the paper's test ranges. Stiffer or longer equations need more.
TRAINING_NODES = 8


def on_grid(steps: Tensor, padded: int) -> Tensor:
    """Mark the entries of a solution that are not padding, as (..., padded)."""
    return torch.arange(padded, device=steps.device) < steps[..., None]


def sliced_mse(predicted: Tensor, exact: Tensor, steps: Tensor) -> Tensor:
    """Compute the mean squared error over a solution's first ``steps`` entries, which leaves out its padding.

    This is the paper's Definition 1. The result is (...).
    """
    return torch.where(on_grid(steps, exact.shape[-1]), predicted - exact, 0).square().sum(-1) / steps


def exact_solution(
    equation: str, parameters: Tensor, steps: Tensor, padded: int, nodes: int = TRAINING_NODES
) -> Tensor:
    """Solve y′ + (α1·t + α2)·y = β1·exp(β2·t) by its integrating factor.

    With P(t) = α1·t²/2 + α2·t, the solution is

        y(t) = exp(−P(t)) · (y0 + β1·∫₀ᵗ exp(P(s) + β2·s) ds).

    The integral is summed over the grid's intervals, by Gauss-Legendre quadrature with ``nodes`` nodes in each.
    """
    alpha1, alpha2, beta1, beta2, y0, t_end = _as_linear(equation, parameters)
    intervals = steps[..., None] - 1
    h = t_end / intervals
    t = h * torch.minimum(torch.arange(padded, device=steps.device), intervals)  # stays at t_end over the padding
    start = t[..., :-1]  # of each interval

    # At s = start + u·h, the exponent P(s) + β2·s is constant + linear·u + quadratic·u².
    constant = start * (alpha1 / 2 * start + (alpha2 + beta2))
    linear = (alpha1 * start + (alpha2 + beta2)) * h
    quadratic = alpha1 / 2 * h * h
    mean_integrand = torch.zeros_like(constant)  # over each interval
    for u, weight in _gauss_legendre(nodes):
        exponent = torch.add(constant, linear, alpha=u).add_(quadratic, alpha=u * u)
        mean_integrand.add_(exponent.exp_(), alpha=weight)
    running_sum = torch.nn.functional.pad(mean_integrand.cumsum(-1), (1, 0))  # times h, this is the integral up to t

    y = (y0 + beta1 * h * running_sum) * torch.exp(-t * (alpha1 / 2 * t + alpha2))
    return torch.where(on_grid(steps, padded), y, 0)


def _as_linear(equation: str, parameters: Tensor) -> list[Tensor]:
    """Write either equation as a case of ``linear``. Returns α1, α2, β1, β2, y0 and t_end, each (..., 1)."""
    family = EQUATIONS[equation]
    columns = dict.fromkeys(EQUATIONS["linear"].ranges, torch.zeros_like(parameters[..., :1]))
    for name, column in zip(family.ranges, parameters.split(1, -1), strict=True):
        linear_name, sign = family.as_linear.get(name, (name, 1.0))
        columns[linear_name] = sign * column
    return list(columns.values())


@cache
def _gauss_legendre(nodes: int) -> list[tuple[float, float]]:
    """List the pairs (node, weight) of the quadrature on [0, 1]."""
    points, weights = np.polynomial.legendre.leggauss(nodes)  # on [−1, 1]
    return list(zip(((points + 1) / 2).tolist(), (weights / 2).tolist(), strict=True))
