"""The rival that knows the family. It fits the field's parameters to the examples, and then solves by RK4.

With θ the parameters, it minimises

    Σ (y(t) − y(0) − ∫₀ᵗ f(s, y(s); θ) ds)² / variance  +  Σ ((θ − mean) / standard deviation)²

over all the examples' points. The second sum is a Gaussian prior, with each parameter's true mean and standard
deviation. It steadies the fit while there are few examples. If the field is linear in θ, the whole fit is ridge
regression on the true basis. The code works with the z-scores of θ, which are (prompts, parameters).
"""

import torch
from torch import Tensor

from icldyn.ode.hidden.families import Family
from icldyn.ode.hidden.integration import integration_matrix, solve_by_rk4
from icldyn.ode.hidden.prompts import quantiles
from icldyn.ode.hidden.truth import grid, vector_field

PRIOR_QUANTILES = 1000  # from which each parameter's mean and standard deviation are computed
QUADRATURE_ERROR = 1e-4  # the assumed error of an integral, relative to the root mean square of y(t) − y(0)
FINITE_DIFFERENCE = 1e-5  # the change in a z-score by which the Jacobian is estimated
MOST_ITERATIONS = 12
COST_TOLERANCE = 0.01  # the fit stops once the linearised cost is this near the real one, relative to 1 + cost


class LeastSquares:
    """Predicts by the fitted parameters. Each fit starts from the last, so call it on ever longer contexts.

    One instance serves one batch of prompts.
    """

    def __init__(self, family: Family) -> None:
        self._family = family
        self._times = grid(family)
        self._integration_matrix = integration_matrix(self._times)
        probabilities = (torch.arange(PRIOR_QUANTILES, dtype=torch.float64) + 0.5) / PRIOR_QUANTILES
        sample = quantiles(family.parameters.values(), probabilities.expand(len(family.parameters), -1))
        self._prior_mean = sample.mean(1)
        self._prior_deviation = sample.std(1)
        self._z_scores: Tensor | None = None  # of the last fit

    def __call__(self, context: Tensor, initial: Tensor) -> Tensor:
        """Fit each prompt's context, and solve from the query's initial value.

        ``context`` is (prompts, examples, variables, points), ``initial`` is (prompts, variables), and the result is
        (prompts, variables, points).
        """
        if self._z_scores is None:
            self._z_scores = context.new_zeros(len(context), len(self._prior_mean))
        self._z_scores = self._fit(context.movedim(2, 0), self._z_scores)
        field = vector_field(self._family, self._parameters(self._z_scores))
        return solve_by_rk4(field, initial, self._times)

    def _parameters(self, z_scores: Tensor) -> Tensor:
        """Convert z-scores to parameters, as (parameters, prompts)."""
        return (self._prior_mean + self._prior_deviation * z_scores).T

    def _residuals(self, y: Tensor, z_scores: Tensor) -> Tensor:
        """Compute the terms whose squares are minimised, as (prompts, residuals). The prior's come last.

        ``y`` is (variables, prompts, examples, points).
        """
        field = vector_field(self._family, self._parameters(z_scores)[..., None, None])
        integrals = field(self._times, y) @ self._integration_matrix
        changes = y[..., 1:] - y[..., :1]
        variance = self._family.noise**2 + QUADRATURE_ERROR**2 * changes.square().mean((2, 3), keepdim=True)
        misfit = (changes - integrals) / (variance + 1e-24).sqrt()  # a constant solution has no variance
        return torch.cat([misfit.movedim(0, 1).flatten(1), z_scores], 1)

    def _jacobian(self, y: Tensor, z_scores: Tensor, residuals: Tensor) -> Tensor:
        """Differentiate the residuals by forward differences, as (prompts, parameters, residuals)."""
        shifts = FINITE_DIFFERENCE * torch.eye(z_scores.shape[1], dtype=z_scores.dtype)
        rows = [(self._residuals(y, z_scores + shift) - residuals) / FINITE_DIFFERENCE for shift in shifts]
        return torch.stack(rows, 1)

    def _fit(self, y: Tensor, z_scores: Tensor) -> Tensor:
        """Minimise the cost by the Gauss-Newton method, starting from ``z_scores``.

        If a step would raise a prompt's cost, that prompt stays where it is, and next tries half of the step.
        """
        residuals = self._residuals(y, z_scores)
        step_fraction = z_scores.new_ones(len(z_scores), 1)
        for _ in range(MOST_ITERATIONS):
            jacobian = self._jacobian(y, z_scores, residuals)
            step = -torch.linalg.solve_ex(jacobian @ jacobian.mT, jacobian @ residuals[..., None]).result[..., 0]
            linearised_cost = _cost(residuals + (step[:, None] @ jacobian)[:, 0])

            new_z_scores = z_scores + step_fraction * step
            new_residuals = self._residuals(y, new_z_scores)
            new_cost = _cost(new_residuals)
            accepted = new_cost <= _cost(residuals)
            z_scores = torch.where(accepted, new_z_scores, z_scores)
            residuals = torch.where(accepted, new_residuals, residuals)
            step_fraction = torch.where(accepted, 1, step_fraction / 2)
            if ((new_cost - linearised_cost).abs() < COST_TOLERANCE * (1 + new_cost)).all():
                break
        return z_scores


def _cost(residuals: Tensor) -> Tensor:
    """Sum each prompt's squared residuals, as (prompts, 1)."""
    return residuals.square().sum(1, keepdim=True)
