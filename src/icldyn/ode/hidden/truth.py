"""The true solutions of any family, to about 1e-9, by Dormand and Prince's Runge-Kutta method of order 8 (DOP853).

Thousands of problems are solved at once. SciPy's ``solve_ivp`` would treat them as one system: all would take the small
steps of the hardest, and only their mean error would be controlled. Here each problem takes one step from a point of
the grid to the next. Only the problems whose own error is too large take that step again, in two halves.
"""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

import torch
from scipy.integrate import DOP853
from torch import Tensor

from icldyn.ode.hidden.families import Family

# A result's cache key hashes the code that made it. A real import would put the classical solvers in that code, and an
# edit to them would make every trained model stale.
if TYPE_CHECKING:
    from icldyn.ode.solvers import Field

TOLERANCE = 2e-10  # on a step's estimated error, relative to 1 + |y|
MOST_HALVINGS = 8

# The method's Butcher tableau, which has 12 stages.
_STAGE_WEIGHTS = torch.tensor(DOP853.A)  # (stages, stages)
_STAGE_TIMES = torch.tensor(DOP853.C)  # (stages,), as fractions of the step
# (3, stages): the weights of the step itself, and of its error estimates of order 5 and 3. SciPy's estimates end with a
# weight for the slope at the new point, which is zero.
_RESULT_WEIGHTS = torch.stack([torch.tensor(weights) for weights in (DOP853.B, DOP853.E5[:-1], DOP853.E3[:-1])])


def vector_field(family: Family, parameters: Tensor) -> Field:
    """Bind a family's field to parameters, and make it return one tensor in the shape of y.

    ``parameters`` is (parameters, ...), and each of its rows broadcasts with one variable of y.
    """
    by_name = dict(zip(family.parameters, parameters, strict=True))

    def f(t: Tensor, y: Tensor) -> Tensor:
        slopes = family.field(t, y, **by_name)
        if not isinstance(slopes, tuple | list):
            return torch.as_tensor(slopes, dtype=y.dtype).expand_as(y)
        # A slope may be a plain number, or depend only on t, so each is broadcast with a variable.
        tensors = [torch.as_tensor(slope, dtype=y.dtype) for slope in slopes]
        _, *broadcast = torch.broadcast_tensors(y[0], *tensors)
        return torch.stack(broadcast)

    return f


def grid(family: Family) -> Tensor:
    """Return the times at which a family's solutions are given, as (points,)."""
    return torch.linspace(0, family.t_end, family.points, dtype=torch.float64)


def true_solutions(family: Family, parameters: Tensor, initial: Tensor) -> Tensor:
    """Solve many problems on the family's grid.

    ``parameters`` is (parameters, problems), ``initial`` is (variables, problems), and the result is
    (variables, problems, points). A solution is NaN from where it blows up, or is too stiff or rough to follow.
    """
    states = [initial]
    for t, next_t in pairwise(grid(family).tolist()):
        states.append(_advance(family, parameters, states[-1], t, next_t - t, halvings=0))
    return torch.stack(states, -1)


def _advance(family: Family, parameters: Tensor, y: Tensor, t: float, h: float, halvings: int) -> Tensor:
    """Advance each problem from t to t + h, and halve the step for those that miss the tolerance."""
    y_next, error = _dop853_step(vector_field(family, parameters), y, t, h)
    is_accurate = error <= TOLERANCE  # false if the error is NaN
    retried = (~is_accurate & y.isfinite().all(0)).nonzero()[:, 0]
    if not len(retried):
        return y_next
    if halvings == MOST_HALVINGS:
        y_next[:, retried] = torch.nan
    else:
        halfway = _advance(family, parameters[:, retried], y[:, retried], t, h / 2, halvings + 1)
        y_next[:, retried] = _advance(family, parameters[:, retried], halfway, t + h / 2, h / 2, halvings + 1)
    return y_next


def _dop853_step(f: Field, y: Tensor, t: float, h: float) -> tuple[Tensor, Tensor]:
    """Take one step. Returns y at t + h, (variables, problems), and each problem's relative error, (problems,)."""
    # y is flattened, so that each weighted sum of the stages' slopes is one matrix product.
    flat_y = y.reshape(1, -1)
    slopes = y.new_empty(len(_STAGE_TIMES), y.numel())
    stage_weights = h * _STAGE_WEIGHTS
    for stage, time in enumerate(t + h * _STAGE_TIMES):
        stage_y = flat_y.addmm(stage_weights[stage : stage + 1, :stage], slopes[:stage])
        slopes[stage] = f(time, stage_y.view(y.shape)).reshape(-1)
    change, error5, error3 = (h * _RESULT_WEIGHTS @ slopes).view(3, *y.shape)
    y_next = y + change
    # Hairer, Nørsett and Wanner's combination of the two estimates, as in SciPy. The last term avoids 0/0.
    error = error5.square() / (error5.square() + 0.01 * error3.square() + 1e-300).sqrt()
    return y_next, (error / (1 + y_next.abs())).amax(0)
