"""The paper's two families of equations, and the ranges of their parameters in training.

    linear    y′ + (α1·t + α2)·y = β1·exp(β2·t)
    simple    y′ = a·y + b

Each is solved from y(0) = y0 up to t_end. ``simple`` is the case of ``linear`` with α2 = −a, β1 = b and α1 = β2 = 0.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Tensor = Any  # stands for torch.Tensor, since icldyn plan and the figures import this module, but not torch

FEWEST_STEPS = 5  # points of the coarsest grid
# The grids of the paper's evaluation prompt: its 41 examples have 5, 6, …, 45 points.
RISING_STEPS = tuple(range(FEWEST_STEPS, 46))


@dataclass(frozen=True)
class Equation:
    """A family of equations. A tensor of its parameters has them in the order of ``ranges``."""

    formula: str
    field: Callable[..., Any]  # field(t, y, **parameters) is dy/dt. It takes all parameters but y0 and t_end
    ranges: dict[str, tuple[float, float]]  # in training, each parameter is uniform over its range
    as_linear: dict[str, tuple[str, float]]  # a parameter's name and sign in the equation ``linear``, if they differ

    def outside(self, parameters: dict[str, float]) -> list[str]:
        """Describe each parameter that lies outside its training range."""
        return [
            f"{name} = {parameters[name]:g} is outside the training range [{low:g}, {high:g}]"
            for name, (low, high) in self.ranges.items()
            if not low <= parameters[name] <= high
        ]


def _simple(t: Tensor, y: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return a * y + b


def _linear(t: Tensor, y: Tensor, alpha1: Tensor, alpha2: Tensor, beta1: Tensor, beta2: Tensor) -> Tensor:
    return beta1 * (beta2 * t).exp() - (alpha1 * t + alpha2) * y


EQUATIONS = {
    "simple": Equation(
        formula="y′ = a·y + b",
        field=_simple,
        ranges={"a": (1, 2), "b": (-2, 2), "y0": (-1, 1), "t_end": (1, 2)},
        as_linear={"a": ("alpha2", -1.0), "b": ("beta1", 1.0)},
    ),
    "linear": Equation(
        formula="y′ + (α1·t + α2)·y = β1·exp(β2·t)",
        field=_linear,
        ranges={
            "alpha1": (-1, 1),
            "alpha2": (-2, 2),
            "beta1": (-2, 2),
            "beta2": (-3, 3),
            "y0": (-1, 1),
            "t_end": (1, 2),
        },
        as_linear={},
    ),
}
