"""Random prompts. Each batch depends only on its stream's name and numbers, so there is no data state to lose."""

from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from icldyn.ode.equations import EQUATIONS, FEWEST_STEPS
from icldyn.ode.solutions import exact_solution


class Prompts(NamedTuple):
    parameters: Tensor  # (prompts, examples, parameters)
    steps: Tensor  # (prompts, examples)
    solutions: Tensor  # (prompts, examples, padded)


@cache
def _bounds(equation: str, device: torch.device) -> Tensor:
    return torch.tensor(list(EQUATIONS[equation].ranges.values()), dtype=torch.float64, device=device).T


def draw_parameters(equation: str, shape: tuple[int, ...], generator: torch.Generator) -> Tensor:
    """Uniform over the training ranges."""
    low, high = _bounds(equation, generator.device)
    return low + (high - low) * torch.rand(*shape, len(low), generator=generator, device=low.device, dtype=low.dtype)


def draw_steps(shape: tuple[int, ...], most: int, generator: torch.Generator) -> Tensor:
    return torch.randint(FEWEST_STEPS, most + 1, shape, generator=generator, device=generator.device)


def solved(equation: str, parameters: Tensor, steps: Tensor, padded: int, nodes: int = 8) -> Prompts:
    """Prompts of the given equations and grids, which broadcast to (prompts, examples)."""
    solutions = exact_solution(equation, parameters, steps, padded, nodes)
    shape = solutions.shape[:2]
    return Prompts(parameters.expand(*shape, -1), steps.expand(shape), solutions)


def draw_prompts(
    equation: str, prompts: int, examples: int, most_steps: int, padded: int, mixed: bool, generator: torch.Generator
) -> Prompts:
    """Training prompts: one equation each on random grids or, if ``mixed``, another equation in each example."""
    parameters = draw_parameters(equation, (prompts, examples if mixed else 1), generator)
    return solved(equation, parameters, draw_steps((prompts, examples), most_steps, generator), padded)
