"""The rival that knows nothing of the equation. It fits a smooth vector field to the examples, and solves that by RK4.

With z the standardised inputs (t, y), each component of the field is a linear function plus Gaussian bumps:

    f(z) = w₀ + w·z + Σ_j v_j·exp(−|z − centre_j|² / (2·width²))

The weights are fitted to y(t) − y(0) = ∫₀ᵗ f ds by ridge regression. Three choices are made for each prompt: the width,
the ridge penalty, and whether f depends on t. They are those with the greatest evidence, or marginal likelihood.

In shapes, ``inputs`` is 1 + variables, and ``features`` is 1 + inputs + centres.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from icldyn.ode.hidden.integration import integration_matrix, solve_by_rk4

CENTRES = 40
WIDTHS = (0.4, 1.0, 3.0)  # in standard deviations of the inputs
RIDGES = 10.0 ** torch.arange(-15, 1, dtype=torch.float64)  # as multiples of the Gram matrix's largest eigenvalue
# Initial values count as different if they span more than this many standard deviations of the examples' values.
LEAST_SPAN_OF_STARTS = 0.25


class _Fit(NamedTuple):
    """A fitted field for each prompt."""

    log_evidence: Tensor  # (prompts,)
    input_mask: Tensor  # (prompts, 1, inputs): 1 for an input that the field depends on, and otherwise 0
    centres: Tensor  # (prompts, centres, inputs)
    width: Tensor  # (prompts, 1, 1)
    weights: Tensor  # (prompts, features, variables)


def fitted_field(context: Tensor, initial: Tensor, times: Tensor) -> Tensor:
    """Fit a field to each prompt's context, and solve it from the query's initial value. One example is enough.

    ``context`` is (prompts, examples, variables, points), at the evenly spaced ``times``. ``initial`` is
    (prompts, variables), and the result is (prompts, variables, points).
    """
    y = context.mT  # (prompts, examples, points, variables)
    inputs = torch.cat([times[:, None].expand(*y.shape[:-1], 1), y], -1)
    mean = inputs.mean((1, 2))[:, None]  # (prompts, 1, inputs)
    spread = inputs.std((1, 2))[:, None]
    spread = spread.where(spread > 0, 1)

    # The fit has no units: each variable is divided by its spread, and time by the last time.
    standard_inputs = (inputs.flatten(1, 2) - mean) / spread  # (prompts, examples·points, inputs)
    changes = ((y[:, :, 1:] - y[:, :, :1]) / spread[:, None, :, 1:]).flatten(1, 2)
    fit = _best_fit(_candidate_fits(standard_inputs, changes, times, _starts_differ(context)))

    def field(t: Tensor, state: Tensor) -> Tensor:
        point = torch.cat([t.expand(1, state.shape[1]), state]).T[:, None]  # (prompts, 1, inputs)
        features = _features((point - mean) / spread, fit.input_mask, fit.centres, fit.width)
        return (features @ fit.weights * spread[..., 1:])[:, 0].T / times[-1]

    return solve_by_rk4(field, initial, times)


def _candidate_fits(inputs: Tensor, changes: Tensor, times: Tensor, may_depend_on_time: Tensor) -> list[_Fit]:
    """Fit a field for each of ``WIDTHS``, first without t as an input and then with it.

    ``inputs`` is (prompts, examples·points, inputs). ``changes`` is y(t) − y(0), as
    (prompts, examples·(points − 1), variables). ``may_depend_on_time`` is (prompts,).
    """
    prompts = len(inputs)
    integrate = integration_matrix(times).T / times[-1]  # (points − 1, points)
    fits = []
    for depends_on_time in (False, True):
        input_mask = inputs.new_ones(inputs.shape[-1])
        if not depends_on_time:
            input_mask[0] = 0
        centres = _farthest_points(inputs * input_mask)
        for width in WIDTHS:
            features = _features(inputs, input_mask, centres, width).unflatten(1, (-1, len(times)))
            weights, log_evidence = _ridge_regression((integrate @ features).flatten(1, 2), changes)
            if depends_on_time:
                log_evidence = log_evidence.where(may_depend_on_time, -torch.inf)
            widths = inputs.new_full((prompts, 1, 1), width)
            fits.append(_Fit(log_evidence, input_mask.expand(prompts, 1, -1), centres, widths, weights))
    return fits


def _best_fit(fits: list[_Fit]) -> _Fit:
    """Choose the fit with the greatest evidence, for each prompt by itself."""
    stacked = _Fit(*map(torch.stack, zip(*fits, strict=True)))  # each tensor is (fits, prompts, ...)
    best = stacked.log_evidence.argmax(0)
    prompts = torch.arange(len(best))
    return _Fit(*(tensor[best, prompts] for tensor in stacked))


def _starts_differ(context: Tensor) -> Tensor:
    """Tell for each prompt whether its examples start from different values.

    If they all repeat one trajectory, a dependence on t cannot be told from a dependence on y.
    """
    starts = context[..., 0]
    span = starts.amax(1) - starts.amin(1)  # (prompts, variables)
    return (span > LEAST_SPAN_OF_STARTS * context.std((1, 3))).any(1)


def _farthest_points(points: Tensor) -> Tensor:
    """Choose up to ``CENTRES`` of each prompt's points, each as far as possible from those chosen before it."""
    chosen = [points[:, :1]]
    squared_distance_to_chosen = torch.full_like(points[..., 0], torch.inf)
    while len(chosen) < min(CENTRES, points.shape[1]):
        squared_distance_to_chosen = squared_distance_to_chosen.minimum((points - chosen[-1]).square().sum(-1))
        farthest = squared_distance_to_chosen.argmax(1)
        chosen.append(points.take_along_dim(farthest[:, None, None], 1))
    return torch.cat(chosen, 1)


def _features(points: Tensor, input_mask: Tensor, centres: Tensor, width: Tensor | float) -> Tensor:
    """Evaluate the constant, the inputs and the bumps: from (prompts, n, inputs) to (prompts, n, features)."""
    points = points * input_mask
    bumps = torch.cdist(points / width, centres / width).square_().mul_(-0.5).exp_()
    return torch.cat([torch.ones_like(points[..., :1]), points, bumps], -1)


def _ridge_regression(design: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Regress ``targets``, (prompts, n, variables), on ``design``, (prompts, n, features).

    For the design X, one variable's targets y and a penalty λ, the weights w minimise cost = |X·w − y|² + λ·|w|². With
    the noise's variance at its likeliest value, and e_i the eigenvalues of XᵀX, the log evidence is, up to a constant,

        −(n·log(cost) + Σ_i log(1 + e_i/λ)) / 2.

    Each variable takes the λ with the greatest evidence. Returns the weights, (prompts, features, variables), and the
    log evidence summed over the variables, (prompts,).
    """
    _, n, variables = targets.shape
    eigenvalues, eigenvectors = torch.linalg.eigh(design.mT @ design)  # in rising order
    ridges = eigenvalues[:, -1:, None] * RIDGES  # (prompts, 1, ridges)
    eigenvalues = eigenvalues.clamp(min=0)[..., None]  # (prompts, features, 1)

    # In the eigenvectors' basis, (XᵀX + λ)⁻¹·Xᵀy is a division, so all the penalties are tried at once.
    projected = eigenvectors.mT @ design.mT @ targets  # (prompts, features, variables)
    shrunk = projected[..., None] / (eigenvalues + ridges)[:, :, None]
    weights = (eigenvectors @ shrunk.flatten(2)).unflatten(2, (variables, -1))  # (prompts, features, variables, ridges)

    fitted = (design @ weights.flatten(2)).unflatten(2, (variables, -1))  # (prompts, n, variables, ridges)
    squared_error = (fitted - targets[..., None]).square().sum(1)
    cost = squared_error + ridges * weights.square().sum(1) + 1e-300  # a perfect fit must have a finite logarithm
    complexity = (eigenvalues / ridges).log1p().sum(1, keepdim=True)
    log_evidence = -(n * cost.log() + complexity) / 2  # (prompts, variables, ridges)
    best = log_evidence.max(-1, keepdim=True)
    return weights.take_along_dim(best.indices[:, None], -1)[..., 0], best.values.sum((1, 2))
