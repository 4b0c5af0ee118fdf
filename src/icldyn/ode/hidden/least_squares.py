"""The rival that knows the family: it fits the field's parameters to the examples, and then solves by RK4.

It fits y(t) − y(0) = ∫ f(t, y) dt along each example, which needs no derivative of noisy data. A Gaussian with each
parameter's true mean and spread holds the fit while examples are few. Where the field is linear in its parameters, this
is ridge regression on the true basis.
"""

from functools import partial

import numpy as np
import torch
from scipy.interpolate import make_interp_spline
from torch import Tensor

from icldyn.ode.hidden.families import Family
from icldyn.ode.hidden.prompts import draw
from icldyn.ode.hidden.truth import grid, vector_field
from icldyn.ode.solvers import SOLVERS

QUADRATURE_ERROR = 1e-4  # as assumed, relative to how much the solutions change
DIFFERENCE = 1e-5  # for the Jacobian, in standard deviations
MOST_ITERATIONS = 12
SUBSTEPS = 4  # of RK4 between two points, so that its own error does not count


def integrals(times: Tensor) -> Tensor:
    """(points, points − 1): from a function's values to its integrals from 0, by a spline of degree five."""
    splines = make_interp_spline(times.numpy(), np.eye(len(times)), min(5, len(times) - 1))
    return torch.from_numpy(splines.antiderivative()(times[1:].numpy())).T


class LeastSquares:
    """Called with longer and longer contexts of the same prompts, it starts each fit from the last."""

    def __init__(self, family: Family) -> None:
        self._family, self._times = family, grid(family)
        shares = (torch.arange(1000, dtype=torch.float64) + 0.5) / 1000
        sample = draw(family.parameters.values(), shares.expand(len(family.parameters), -1))
        self._mean, self._deviation = sample.mean(1), sample.std(1)
        self._integrals = integrals(self._times)
        self._scores: Tensor | None = None  # the parameters, standardised, as (prompts, parameters)

    def __call__(self, context: Tensor, initial: Tensor) -> Tensor:
        """In the shapes of ``interpolation``."""
        scores = context.new_zeros(len(context), len(self._mean)) if self._scores is None else self._scores
        self._scores = self._fit(context.movedim(2, 0), scores)
        times = torch.linspace(0, self._family.t_end, SUBSTEPS * (self._family.points - 1) + 1, dtype=torch.float64)
        f = vector_field(self._family, self._parameters(self._scores))
        return SOLVERS["rk4"].solve(f, initial.T, times)[..., ::SUBSTEPS].movedim(0, 1)

    def _parameters(self, scores: Tensor) -> Tensor:
        return (self._mean + self._deviation * scores).T

    def _residuals(self, y: Tensor, scores: Tensor) -> Tensor:
        """(prompts, residuals) in standard deviations, the prior's among them."""
        slopes = vector_field(self._family, self._parameters(scores)[..., None, None])(self._times, y)
        changes = y[..., 1:] - y[..., :1]
        variance = self._family.noise**2 + QUADRATURE_ERROR**2 * changes.square().mean((2, 3), keepdim=True)
        misfit = (changes - slopes @ self._integrals) / (variance + 1e-24).sqrt()
        return torch.cat([misfit.movedim(0, 1).flatten(1), scores], 1)

    def _fit(self, y: Tensor, scores: Tensor) -> Tensor:
        """By Gauss and Newton's method. A prompt whose step makes its fit worse tries half of it next."""
        residuals_at = partial(self._residuals, y)
        residuals, reach = residuals_at(scores), scores.new_ones(len(scores), 1)
        for _ in range(MOST_ITERATIONS):
            nudges = DIFFERENCE * torch.eye(scores.shape[1], dtype=scores.dtype)
            jacobian = torch.stack([(residuals_at(scores + nudge) - residuals) / DIFFERENCE for nudge in nudges], 1)
            step = -torch.linalg.solve_ex(jacobian @ jacobian.mT, jacobian @ residuals[..., None]).result[..., 0]
            tried = residuals_at(scores + reach * step)
            cost = tried.square().sum(1, keepdim=True)
            promised = (residuals + (step[:, None] @ jacobian)[:, 0]).square().sum(1, keepdim=True)
            better = cost <= residuals.square().sum(1, keepdim=True)
            scores, residuals = (
                torch.where(better, scores + reach * step, scores),
                torch.where(better, tried, residuals),
            )
            reach = torch.where(better, 1, reach / 2)
            if ((cost - promised).abs() < 0.01 * (1 + cost)).all():
                break
        return scores
