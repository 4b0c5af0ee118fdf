"""A family of equations: a vector field, and how its parameters and initial values are drawn.

To add one, put a ``Family`` in ``FAMILIES``.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from scipy.special import ndtri

from icldyn.arrays import Floats
from icldyn.ode.equations import EQUATIONS

if TYPE_CHECKING:  # plans need the families, and no torch
    from torch import Tensor

Distribution = Callable[[Floats], Floats]  # its quantile function


def uniform(low: float, high: float) -> Distribution:
    return lambda shares: low + (high - low) * shares


def normal(mean: float, deviation: float) -> Distribution:
    return lambda shares: mean + deviation * ndtri(shares)


@dataclass(frozen=True)
class Family:
    """``field(t, y, **parameters)`` gives a slope for each variable, where ``y`` is (variables, ...).

    An example is a solution at ``points`` even times from 0 to ``t_end``. Its values after the first have Gaussian
    noise, of standard deviation ``noise``.
    """

    title: str
    field: Callable[..., Any]
    parameters: dict[str, Distribution]
    initial: dict[str, Distribution]
    t_end: float
    points: int = 16
    noise: float = 0.0


def _fourier(t: Tensor, y: Tensor, **weights: Tensor) -> Tensor:
    """−0.3·y + Σ a_k·sin(kπy/2) + b_k·cos(kπy/2), summed by Clenshaw's recurrence, which needs one angle."""
    angle = math.pi / 2 * y
    cosine = angle.cos()
    twice = 2 * cosine

    def recur(name: str) -> tuple[Tensor, Tensor]:
        first, second, third, fourth = (weights[f"{name}{k}"] for k in (1, 2, 3, 4))
        third = third.addcmul(twice, fourth)
        second = (second - fourth).addcmul(twice, third)
        return (first - third).addcmul(twice, second), second

    (sines, _), (cosines, rest) = recur("a"), recur("b")
    return (sines * angle.sin()).addcmul_(cosines, cosine).sub_(rest).sub_(y, alpha=0.3)


def _lotka_volterra(t: Tensor, y: Tensor, a: Tensor, b: Tensor, c: Tensor, d: Tensor) -> tuple[Tensor, Tensor]:
    prey, predators = y
    return prey * (a - b * predators), predators * (d * prey - c)


_LINEAR = EQUATIONS["linear"]

FAMILIES = {
    "nonlinear": Family(
        "y′ = −0.3·y + four random harmonics of y",
        _fourier,
        {f"{name}{k}": normal(0, 0.5 / k) for name in "ab" for k in (1, 2, 3, 4)},
        {"y": uniform(-2, 2)},
        t_end=1,
    ),
    "noisy_linear": Family(
        _LINEAR.formula,
        _LINEAR.field,
        {name: uniform(*_LINEAR.ranges[name]) for name in ("alpha1", "alpha2", "beta1", "beta2")},
        {"y": uniform(*_LINEAR.ranges["y0"])},
        t_end=1,
        noise=0.1,
    ),
    "lotka_volterra": Family(
        "Lotka-Volterra",
        _lotka_volterra,
        dict.fromkeys("abcd", uniform(0.5, 1.5)),
        dict.fromkeys(("prey", "predators"), uniform(0.5, 2)),
        t_end=3,
    ),
}
