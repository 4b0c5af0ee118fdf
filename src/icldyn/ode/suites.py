"""Sets of equations to evaluate on."""

from typing import Any

import torch
from torch import Tensor

from icldyn.ode.equations import EQUATIONS
from icldyn.ode.streams import CPU, stream


def suite_parameters(equation: str, suite: dict[str, Any]) -> Tensor:
    """(equations, parameters) of a list, of a grid about a base (last axis fastest), or of a uniform sample."""
    ranges = EQUATIONS[equation].ranges
    names = list(ranges)
    if "listed" in suite:
        return torch.tensor([[entry[name] for name in names] for entry in suite["listed"]], dtype=torch.float64)
    if "axes" in suite:
        axes = [torch.linspace(low, high, points, dtype=torch.float64) for _, low, high, points in suite["axes"]]
        grid = torch.cartesian_prod(*axes).reshape(-1, len(axes))
        parameters = suite_parameters(equation, {"listed": [suite["base"]]}).repeat(len(grid), 1)
        parameters[:, [names.index(name) for name, *_ in suite["axes"]]] = grid
        return parameters
    low, high = torch.tensor([suite["ranges"][name] for name in names], dtype=torch.float64).T
    uniform = torch.rand(4 * suite["count"], len(names), generator=stream(CPU, suite["stream"]), dtype=torch.float64)
    parameters = low + (high - low) * uniform
    if suite["outside"]:  # keep those with a parameter outside its training range
        least, most = torch.tensor(list(ranges.values())).T
        parameters = parameters[((parameters < least) | (parameters > most)).any(-1)]
    return parameters[: suite["count"]]
