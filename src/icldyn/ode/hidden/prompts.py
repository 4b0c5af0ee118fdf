"""Random prompts, each of one equation's solutions from several initial values. They are made on the CPU."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from icldyn.errors import InputError
from icldyn.ode.hidden.families import Distribution, Family
from icldyn.ode.hidden.truth import true_solutions

# The suites outside the training ranges stretch a distribution about its median by this factor. The paper's heat maps
# of the error span ranges that are wider than its training ranges by about the same factor.
WIDENING = 1.5


class HiddenPrompts(NamedTuple):
    """A batch of prompts. Both tensors are (prompts, examples, variables, points)."""

    exact: Tensor  # the true solutions, against which predictions are scored
    shown: Tensor  # the same with the family's noise, which is what a method reads


def quantiles(distributions: Iterable[Distribution], probabilities: Tensor, widening: float = 1) -> Tensor:
    """Evaluate each distribution's quantiles at its row of ``probabilities``, which is (distributions, ...).

    Each quantile's distance from the median is multiplied by ``widening``.
    """
    rows = []
    for quantile_function, row in zip(distributions, probabilities.numpy(), strict=True):
        values = quantile_function(row)
        median = quantile_function(np.array(0.5))
        rows.append(values + (widening - 1) * (values - median))
    return torch.from_numpy(np.array(rows, dtype=float))


def draw_problems(
    family: Family, prompts: int, examples: int, generator: torch.Generator, suite: str = "held_out"
) -> tuple[Tensor, Tensor]:
    """Draw an equation for each prompt, and an initial value for each example.

    Returns the parameters as (parameters, prompts), and the initial values as (variables, prompts, examples). The suite
    ``held_out`` is drawn as in training. ``wide_parameters`` draws the parameters more widely, and ``outer_initial``
    draws every initial value beyond its training range.
    """

    def draw_probabilities(*shape: int) -> Tensor:
        # A probability of 0 would give a normal distribution an infinite quantile.
        return torch.rand(shape, generator=generator, dtype=torch.float64).clamp(min=2**-53)

    widening = WIDENING if suite == "wide_parameters" else 1
    parameters = quantiles(family.parameters.values(), draw_probabilities(len(family.parameters), prompts), widening)
    initial_probabilities = draw_probabilities(len(family.initial), prompts, examples)
    if suite == "outer_initial":
        return parameters, quantiles(family.initial.values(), _in_tails(initial_probabilities), WIDENING)
    return parameters, quantiles(family.initial.values(), initial_probabilities)


def _in_tails(probabilities: Tensor) -> Tensor:
    """Squeeze probabilities into the two tails that ``WIDENING`` moves beyond a uniform distribution's range.

    A widening of 1.5 moves the lowest sixth and the highest sixth there.
    """
    tails = 1 - 1 / WIDENING
    return torch.where(probabilities < 0.5, probabilities * tails, 1 - (1 - probabilities) * tails)


def solved_prompts(family: Family, parameters: Tensor, initial: Tensor, generator: torch.Generator) -> HiddenPrompts:
    """Make prompts by solving what ``draw_problems`` gave. The generator draws the noise."""
    _, prompts, examples = initial.shape
    solutions = true_solutions(family, parameters.repeat_interleave(examples, 1), initial.flatten(1))
    exact = solutions.unflatten(1, (prompts, examples)).movedim(0, 2).contiguous()
    if not family.noise:
        return HiddenPrompts(exact, exact)
    noise = family.noise * torch.randn(exact.shape, generator=generator, dtype=exact.dtype)
    noise[..., 0] = 0  # the initial value is known exactly
    return HiddenPrompts(exact, exact + noise)


def training_prompts(family: Family, prompts: int, examples: int, generator: torch.Generator) -> HiddenPrompts:
    """Draw and solve prompts for training. A solution that is not finite raises an error with its parameters."""
    parameters, initial = draw_problems(family, prompts, examples, generator)
    batch = solved_prompts(family, parameters, initial, generator)
    is_finite = batch.exact.isfinite().flatten(2).all(2)  # (prompts, examples)
    if is_finite.all():
        return batch
    prompt, example = (~is_finite).nonzero()[0].tolist()
    names = [*family.parameters, *family.initial]
    values = [*parameters[:, prompt].tolist(), *initial[:, prompt, example].tolist()]
    problem = ", ".join(f"{name} = {value:.4g}" for name, value in zip(names, values, strict=True))
    raise InputError(
        f"the solution from {problem} blows up, is not a number, or is too stiff or rough to follow, before "
        f"t = {family.t_end:g}. Narrow the ranges, or lower T_END"
    )
