"""Solutions of any family to about 1e-9, by Dormand and Prince's method of order 8, thousands at a time.

``solve_ivp`` would give a whole batch its hardest member's steps, and judge their error as a mean. Here each problem
takes one step between two points of its grid, and only those whose own error is too large take it again in halves.
"""

from collections.abc import Callable
from itertools import pairwise

import torch
from scipy.integrate import DOP853
from torch import Tensor

from icldyn.ode.hidden.families import Family

Field = Callable[[Tensor, Tensor], Tensor]

TOLERANCE = 2e-10  # of a step's estimated error, relative to 1 + |y|
MOST_HALVINGS = 8

_A, _B, _C = (torch.tensor(table) for table in (DOP853.A, DOP853.B, DOP853.C))
_WEIGHTS = torch.stack([_B, torch.tensor(DOP853.E5[:-1]), torch.tensor(DOP853.E3[:-1])])


def vector_field(family: Family, parameters: Tensor) -> Field:
    """f(t, y) of the equations with these parameters, which are (parameters, ...) and broadcast with a variable."""
    named = dict(zip(family.parameters, parameters, strict=True))

    def f(t: Tensor, y: Tensor) -> Tensor:
        slopes = family.field(t, y, **named)
        if isinstance(slopes, tuple | list):
            return torch.stack(torch.broadcast_tensors(y[0], *(torch.as_tensor(s, dtype=y.dtype) for s in slopes))[1:])
        return torch.as_tensor(slopes, dtype=y.dtype).expand_as(y)

    return f


def grid(family: Family) -> Tensor:
    return torch.linspace(0, family.t_end, family.points, dtype=torch.float64)


def true_solutions(family: Family, parameters: Tensor, initial: Tensor) -> Tensor:
    """(variables, problems, points), from (parameters, problems) and (variables, problems).

    A solution is NaN from where it blows up, or is too stiff or rough to follow.
    """
    values = [initial]
    for t, following in pairwise(grid(family).tolist()):
        values.append(_across(family, parameters, values[-1], t, following - t, 0))
    return torch.stack(values, -1)


def _across(family: Family, parameters: Tensor, y: Tensor, t: float, h: float, halvings: int) -> Tensor:
    found, error = _step(vector_field(family, parameters), y, t, h)
    again = (~(error <= TOLERANCE) & y.isfinite().all(0)).nonzero()[:, 0]
    if len(again) and halvings == MOST_HALVINGS:
        found[:, again] = torch.nan
    elif len(again):
        halfway = _across(family, parameters[:, again], y[:, again], t, h / 2, halvings + 1)
        found[:, again] = _across(family, parameters[:, again], halfway, t + h / 2, h / 2, halvings + 1)
    return found


def _step(f: Field, y: Tensor, t: float, h: float) -> tuple[Tensor, Tensor]:
    """The next value, and each problem's error as Hairer, Nørsett and Wanner estimate it."""
    slopes, start, weights = y.new_empty(len(_B), y.numel()), y.reshape(1, -1), h * _A
    for stage, time in enumerate(t + h * _C):
        reached = start.addmm(weights[stage : stage + 1, :stage], slopes[:stage])
        slopes[stage] = f(time, reached.view(y.shape)).reshape(-1)
    change, fifth, third = (h * _WEIGHTS @ slopes).view(3, *y.shape)
    found = y + change
    error = fifth.square() / (fifth.square() + 0.01 * third.square() + 1e-300).sqrt()
    return found, (error / (1 + found.abs())).amax(0)
