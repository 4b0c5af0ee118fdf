"""The built-in families of hidden equations. To add one, put a ``Family`` in ``FAMILIES``."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from scipy.special import ndtri

from icldyn.arrays import Floats
from icldyn.ode.equations import EQUATIONS

if TYPE_CHECKING:  # icldyn plan imports this module, and must not import torch
    from torch import Tensor

# A distribution is given by its quantile function, which takes probabilities to values.
Distribution = Callable[[Floats], Floats]


def uniform(low: float, high: float) -> Distribution:
    return lambda probabilities: low + (high - low) * probabilities


def normal(mean: float, deviation: float) -> Distribution:
    return lambda probabilities: mean + deviation * ndtri(probabilities)


@dataclass(frozen=True)
class Family:
    """A vector field, with the distributions of its parameters and initial values."""

    title: str
    field: Callable[..., Any]  # field(t, y, **parameters) gives a slope for each variable, where y is (variables, ...)
    parameters: dict[str, Distribution]
    initial: dict[str, Distribution]  # by the name of each variable
    t_end: float
    points: int = 16  # an example is a solution at this many evenly spaced times, from 0 to t_end
    noise: float = 0.0  # the standard deviation of the Gaussian noise on an example, at every point but the first


def _fourier(t: Tensor, y: Tensor, **weights: Tensor) -> Tensor:
    """Compute y′ = −0.3·y + Σ (a_k·sin(kθ) + b_k·cos(kθ)), with θ = πy/2 and k from 1 to 4.

    Clenshaw's recurrence needs only sin θ and cos θ. For weights w_k, it is u_k = w_k + 2·cos θ·u_(k+1) − u_(k+2), with
    u_5 = u_6 = 0. Then Σ w_k·sin(kθ) = u_1·sin θ, and Σ w_k·cos(kθ) = u_1·cos θ − u_2.
    """
    angle = math.pi / 2 * y
    cosine = angle.cos()
    twice_cosine = 2 * cosine

    def clenshaw(prefix: str) -> tuple[Tensor, Tensor]:
        w1, w2, w3, w4 = (weights[f"{prefix}{k}"] for k in (1, 2, 3, 4))
        u4 = w4
        u3 = w3.addcmul(twice_cosine, u4)
        u2 = (w2 - u4).addcmul(twice_cosine, u3)
        u1 = (w1 - u3).addcmul(twice_cosine, u2)
        return u1, u2

    sine_u1, _ = clenshaw("a")
    cosine_u1, cosine_u2 = clenshaw("b")
    harmonics = (sine_u1 * angle.sin()).addcmul_(cosine_u1, cosine).sub_(cosine_u2)
    return harmonics.sub_(y, alpha=0.3)


def _lotka_volterra(t: Tensor, y: Tensor, a: Tensor, b: Tensor, c: Tensor, d: Tensor) -> tuple[Tensor, Tensor]:
    prey, predators = y
    return prey * (a - b * predators), predators * (d * prey - c)


_LINEAR = EQUATIONS["linear"]

FAMILIES = {
    "nonlinear": Family(
        title="y′ = −0.3·y + four random harmonics of y",
        field=_fourier,
        parameters={f"{prefix}{k}": normal(0, 0.5 / k) for prefix in "ab" for k in (1, 2, 3, 4)},
        initial={"y": uniform(-2, 2)},
        t_end=1,
    ),
    "noisy_linear": Family(
        title=_LINEAR.formula,
        field=_LINEAR.field,
        parameters={name: uniform(*_LINEAR.ranges[name]) for name in ("alpha1", "alpha2", "beta1", "beta2")},
        initial={"y": uniform(*_LINEAR.ranges["y0"])},
        t_end=1,
        noise=0.1,
    ),
    "lotka_volterra": Family(
        title="Lotka-Volterra",
        field=_lotka_volterra,
        parameters=dict.fromkeys("abcd", uniform(0.5, 1.5)),
        initial=dict.fromkeys(("prey", "predators"), uniform(0.5, 2)),
        t_end=3,
    ),
}
