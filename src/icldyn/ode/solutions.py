"""Exact solutions of the paper's equations, in batches on any device.

Everywhere ``parameters`` is (..., the equation's parameters) in float64, ``steps`` is (...) and broadcasts with it,
and a solution is (..., padded): y on ``linspace(0, t_end, steps)``, then zeros.
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from icldyn.ode.equations import EQUATIONS, GENERAL


def _general_form(equation: str, parameters: Tensor) -> list[Tensor]:
    """α1, α2, β1, β2, y0 and t_end, each (..., 1)."""
    family = EQUATIONS[equation]
    columns = dict.fromkeys(GENERAL, torch.zeros_like(parameters[..., :1]))
    for name, column in zip(family.ranges, parameters.split(1, -1), strict=True):
        general, sign = family.general.get(name, (name, 1.0))
        columns[general] = sign * column
    return list(columns.values())


def on_grid(steps: Tensor, padded: int) -> Tensor:
    """(..., padded): which entries of a solution are not padding."""
    return torch.arange(padded, device=steps.device) < steps[..., None]


def sliced_mse(predicted: Tensor, exact: Tensor, steps: Tensor) -> Tensor:
    """The paper's Definition 1: the mean squared error over the first ``steps`` entries."""
    return torch.where(on_grid(steps, exact.shape[-1]), predicted - exact, 0).square().sum(-1) / steps


@cache
def _gauss_legendre(nodes: int) -> list[tuple[float, float]]:
    points, weights = np.polynomial.legendre.leggauss(nodes)
    return list(zip(((points + 1) / 2).tolist(), (weights / 2).tolist(), strict=True))


def exact_solution(equation: str, parameters: Tensor, steps: Tensor, padded: int, nodes: int = 8) -> Tensor:
    """y = exp(−P)·(y0 + ∫ q·exp(P)) with P = α1·t²/2 + α2·t, by Gauss-Legendre quadrature on each step.

    Eight nodes are exact to 1e-9 over the paper's test ranges; stiff equations and long intervals need more.
    """
    alpha1, alpha2, beta1, beta2, y0, t_end = _general_form(equation, parameters)
    last = steps[..., None] - 1
    h = t_end / last
    t = h * torch.minimum(torch.arange(padded, device=steps.device), last)
    start = t[..., :-1]
    # The integrand's exponent at start + u·h is constant + slope·u + curve·u².
    constant = start * (alpha1 / 2 * start + (alpha2 + beta2))
    slope, curve = (alpha1 * start + (alpha2 + beta2)) * h, alpha1 / 2 * h * h
    integral = torch.zeros_like(constant)
    for u, weight in _gauss_legendre(nodes):
        integral.add_(torch.add(constant, slope, alpha=u).add_(curve, alpha=u * u).exp_(), alpha=weight)
    total = torch.nn.functional.pad(integral.cumsum(-1), (1, 0))
    y = (y0 + beta1 * h * total) * torch.exp(-t * (alpha1 / 2 * t + alpha2))
    return torch.where(on_grid(steps, padded), y, 0)
