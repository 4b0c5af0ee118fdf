"""The two integrations that the rivals ``fitted_field`` and ``least_squares`` share.

Both fit a field f to y(t) − y(0) = ∫₀ᵗ f ds along each example, which needs no derivative of noisy data. Both then
solve y′ = f from the query's initial value.
"""

import numpy as np
import torch
from scipy.interpolate import make_interp_spline
from torch import Tensor

from icldyn.ode.solvers import SOLVERS, Field

SPLINE_DEGREE = 5
SUBSTEPS = 4  # of RK4 between two points, so that its own error is small beside that of the fit


def integration_matrix(times: Tensor) -> Tensor:
    """Make the matrix, (points, points − 1), that takes a function's values to its integrals from 0.

    ``values @ matrix`` integrates the spline through the values, up to each of ``times[1:]``.
    """
    splines = make_interp_spline(times.numpy(), np.eye(len(times)), min(SPLINE_DEGREE, len(times) - 1))
    return torch.from_numpy(splines.antiderivative()(times[1:].numpy())).T


def solve_by_rk4(field: Field, initial: Tensor, times: Tensor) -> Tensor:
    """Solve from ``initial``, (prompts, variables), at evenly spaced ``times``. Gives (prompts, variables, points)."""
    fine_times = torch.linspace(0, float(times[-1]), SUBSTEPS * (len(times) - 1) + 1, dtype=times.dtype)
    solutions = SOLVERS["rk4"].solve(field, initial.T, fine_times)  # (variables, prompts, fine times)
    return solutions[..., ::SUBSTEPS].movedim(0, 1)
