"""Prompts of the paper's equations with their exact solutions, and random ones for training."""

from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from icldyn.ode.equations import EQUATIONS, FEWEST_STEPS
from icldyn.ode.solutions import TRAINING_NODES, exact_solution


class Prompts(NamedTuple):
    """A batch of prompts. An example's x is its parameters and its steps, and its y is its solution."""

    parameters: Tensor  # (prompts, examples, parameters)
    steps: Tensor  # (prompts, examples): the number of points of each grid
    solutions: Tensor  # (prompts, examples, padded)


@cache
def _training_ranges(equation: str, device: torch.device) -> Tensor:
    """Return the lower and the upper ends of the ranges, as (2, parameters)."""
    return torch.tensor(list(EQUATIONS[equation].ranges.values()), dtype=torch.float64, device=device).T


def draw_parameters(equation: str, shape: tuple[int, ...], generator: torch.Generator) -> Tensor:
    """Draw parameters uniformly from the training ranges, as (*shape, parameters)."""
    low, high = _training_ranges(equation, generator.device)
    return low + (high - low) * torch.rand(*shape, len(low), generator=generator, device=low.device, dtype=low.dtype)


def draw_steps(shape: tuple[int, ...], most_steps: int, generator: torch.Generator) -> Tensor:
    """Draw the sizes of grids uniformly, from 5 points to ``most_steps`` inclusive."""
    return torch.randint(FEWEST_STEPS, most_steps + 1, shape, generator=generator, device=generator.device)


def solved_prompts(
    equation: str, parameters: Tensor, steps: Tensor, padded: int, nodes: int = TRAINING_NODES
) -> Prompts:
    """Make prompts by solving the given equations exactly on the given grids.

    ``parameters`` broadcasts to (prompts, examples, parameters), and ``steps`` to (prompts, examples).
    """
    solutions = exact_solution(equation, parameters, steps, padded, nodes)
    shape = solutions.shape[:2]
    return Prompts(parameters.expand(*shape, -1), steps.expand(shape), solutions)


def draw_prompts(
    equation: str, prompts: int, examples: int, most_steps: int, padded: int, mixed: bool, generator: torch.Generator
) -> Prompts:
    """Draw training prompts on random grids. A prompt has one equation or, if ``mixed``, a new one in each example."""
    equations_per_prompt = examples if mixed else 1
    parameters = draw_parameters(equation, (prompts, equations_per_prompt), generator)
    steps = draw_steps((prompts, examples), most_steps, generator)
    return solved_prompts(equation, parameters, steps, padded)
