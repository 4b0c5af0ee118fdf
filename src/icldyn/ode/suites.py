"""The parameters of a suite, which is a set of equations to evaluate on. ``icldyn.study.suites`` defines each suite."""

from typing import Any

import torch
from torch import Tensor

from icldyn.ode.equations import EQUATIONS
from icldyn.ode.streams import CPU, stream

# A sample starts with this many times the equations that it needs, so that enough lie outside the training ranges.
OVERSAMPLING = 4


def suite_parameters(equation: str, suite: dict[str, Any]) -> Tensor:
    """List a suite's equations, as (equations, parameters). A suite has one of three forms.

    - A list: ``listed`` holds each equation's parameters, by name.
    - A grid: each of ``axes`` is (parameter, low, high, points), and ``base`` gives the other parameters. The last axis
      varies fastest.
    - A sample: ``count`` equations, drawn uniformly from ``ranges`` by the random ``stream``. With ``outside``, each
      has a parameter outside its training range.
    """
    if "listed" in suite:
        return _listed(equation, suite["listed"])
    if "axes" in suite:
        return _grid(equation, suite["base"], suite["axes"])
    return _sample(equation, suite)


def _listed(equation: str, entries: list[dict[str, float]]) -> Tensor:
    names = EQUATIONS[equation].ranges
    return torch.tensor([[entry[name] for name in names] for entry in entries], dtype=torch.float64)


def _grid(equation: str, base: dict[str, float], axes: list[tuple[str, float, float, int]]) -> Tensor:
    names = list(EQUATIONS[equation].ranges)
    axis_values = [torch.linspace(low, high, points, dtype=torch.float64) for _, low, high, points in axes]
    cells = torch.cartesian_prod(*axis_values).reshape(-1, len(axes))  # (equations, axes)
    parameters = _listed(equation, [base]).repeat(len(cells), 1)
    varied_columns = [names.index(name) for name, *_ in axes]
    parameters[:, varied_columns] = cells
    return parameters


def _sample(equation: str, suite: dict[str, Any]) -> Tensor:
    training_ranges = EQUATIONS[equation].ranges
    low, high = torch.tensor([suite["ranges"][name] for name in training_ranges], dtype=torch.float64).T
    generator = stream(CPU, suite["stream"])
    uniform = torch.rand(OVERSAMPLING * suite["count"], len(low), generator=generator, dtype=torch.float64)
    parameters = low + (high - low) * uniform
    if suite["outside"]:
        training_low, training_high = torch.tensor(list(training_ranges.values())).T
        is_outside = ((parameters < training_low) | (parameters > training_high)).any(-1)
        parameters = parameters[is_outside]
    return parameters[: suite["count"]]
