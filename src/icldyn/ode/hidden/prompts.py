"""Random prompts, each of one equation's solutions from several initial values. They are made on the CPU."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from icldyn.errors import InputError
from icldyn.ode.hidden.families import Distribution, Family
from icldyn.ode.hidden.truth import true_solutions

WIDENING = 1.5  # of a distribution about its median, outside the training ranges; the paper's maps are as much wider


class HiddenPrompts(NamedTuple):
    exact: Tensor  # (prompts, examples, variables, points)
    shown: Tensor  # the same, with the family's noise


def draw(distributions: Iterable[Distribution], shares: Tensor, widening: float = 1) -> Tensor:
    """The quantiles at ``shares``, which is (distributions, ...), moved away from each median by a factor."""
    drawn = []
    for quantile, share in zip(distributions, shares.numpy(), strict=True):
        values, median = quantile(share), quantile(np.array(0.5))
        drawn.append(values + (widening - 1) * (values - median))
    return torch.from_numpy(np.array(drawn, dtype=float))


def _outer(shares: Tensor) -> Tensor:
    """Moved to the two ends, which the widening takes past a bounded distribution's range."""
    return torch.where(shares < 0.5, shares * (1 - 1 / WIDENING), 1 - (1 - shares) * (1 - 1 / WIDENING))


def draw_problems(
    family: Family, prompts: int, examples: int, generator: torch.Generator, suite: str = "held_out"
) -> tuple[Tensor, Tensor]:
    """(parameters, prompts), and initial values as (variables, prompts, examples).

    The suite ``wide_parameters`` draws the parameters more widely than training does, and ``outer_initial`` draws
    every initial value beyond its range.
    """

    def shares(*shape: int) -> Tensor:
        return torch.rand(shape, generator=generator, dtype=torch.float64).clamp(min=2**-53)

    widening = WIDENING if suite == "wide_parameters" else 1
    parameters = draw(family.parameters.values(), shares(len(family.parameters), prompts), widening)
    starts = shares(len(family.initial), prompts, examples)
    if suite == "outer_initial":
        return parameters, draw(family.initial.values(), _outer(starts), WIDENING)
    return parameters, draw(family.initial.values(), starts)


def solved(family: Family, parameters: Tensor, initial: Tensor, generator: torch.Generator) -> HiddenPrompts:
    solutions = true_solutions(family, parameters.repeat_interleave(initial.shape[2], 1), initial.flatten(1))
    exact = solutions.unflatten(1, initial.shape[1:]).movedim(0, 2).contiguous()
    if not family.noise:
        return HiddenPrompts(exact, exact)
    noise = family.noise * torch.randn(exact.shape, generator=generator, dtype=exact.dtype)
    noise[..., 0] = 0
    return HiddenPrompts(exact, exact + noise)


def training_prompts(family: Family, prompts: int, examples: int, generator: torch.Generator) -> HiddenPrompts:
    parameters, initial = draw_problems(family, prompts, examples, generator)
    found = solved(family, parameters, initial, generator)
    for prompt, example in (~found.exact.isfinite().flatten(2).all(2)).nonzero().tolist():
        values = [*parameters[:, prompt].tolist(), *initial[:, prompt, example].tolist()]
        named = zip([*family.parameters, *family.initial], values, strict=True)
        raise InputError(
            f"the solution from {', '.join(f'{name} = {value:.4g}' for name, value in named)} blows up, is not a "
            f"number, or is too stiff or rough to follow, before t = {family.t_end:g}. Narrow the ranges or end sooner"
        )
    return found
