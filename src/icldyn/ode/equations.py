"""The paper's two families of equations, and the ranges that models are trained on.

Both are y′ + (α1·t + α2)·y = β1·exp(β2·t): ``simple``, y′ = a·y + b, is the case α2 = −a, β1 = b, α1 = β2 = 0.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Tensor = Any  # torch's. Plans and figures need the ranges, and must not import it

FEWEST_STEPS = 5
# The paper's evaluation: 41 examples, on grids of 5 to 45 points.
RISING_STEPS = tuple(range(FEWEST_STEPS, 46))
GENERAL = ("alpha1", "alpha2", "beta1", "beta2", "y0", "t_end")


@dataclass(frozen=True)
class Equation:
    formula: str
    field: Callable[..., Any]  # dy/dt from t, y and, by name, the parameters other than y0 and t_end
    ranges: dict[str, tuple[float, float]]
    general: dict[str, tuple[str, float]]  # a parameter's name and sign in the general form, where they differ

    def outside(self, parameters: dict[str, float]) -> list[str]:
        """In words, each parameter that lies outside its training range."""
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
        "y′ = a·y + b",
        _simple,
        {"a": (1, 2), "b": (-2, 2), "y0": (-1, 1), "t_end": (1, 2)},
        {"a": ("alpha2", -1.0), "b": ("beta1", 1.0)},
    ),
    "linear": Equation(
        "y′ + (α1·t + α2)·y = β1·exp(β2·t)",
        _linear,
        {"alpha1": (-1, 1), "alpha2": (-2, 2), "beta1": (-2, 2), "beta2": (-3, 3), "y0": (-1, 1), "t_end": (1, 2)},
        {},
    ),
}
