"""The rival that knows nothing of the equation: it fits a smooth vector field to the examples, and solves that by RK4.

The field is a straight line plus Gaussian bumps. It is fitted to y(t) − y(0) = ∫ f dt along each example, which needs
no derivative of noisy data. The bumps' width, the ridge, and whether the field depends on t are those under which the
examples are likeliest.
"""

import torch
from torch import Tensor

from icldyn.ode.hidden.least_squares import SUBSTEPS, integrals
from icldyn.ode.solvers import SOLVERS

CENTRES = 40
WIDTHS = (0.4, 1.0, 3.0)  # in standard deviations of the examples' values
RIDGES = 10.0 ** torch.arange(-15, 1, dtype=torch.float64)  # as shares of the largest eigenvalue


def fitted_field(context: Tensor, initial: Tensor, times: Tensor) -> Tensor:
    """In the shapes of ``interpolation``. One example is enough."""
    values = context.mT
    points = torch.cat([times[:, None].expand(*values.shape[:-1], 1), values], -1)
    centre, spread = points.mean((1, 2))[:, None], points.std((1, 2))[:, None]
    spread = spread.where(spread > 0, 1)
    standard = (points.flatten(1, 2) - centre) / spread
    changes = ((values[:, :, 1:] - values[:, :, :1]) / spread[:, None, :, 1:]).flatten(1, 2)
    along, fits = integrals(times).T / times[-1], []
    for timed in (0.0, 1.0):
        used = torch.cat([standard.new_tensor([timed]), standard.new_ones(initial.shape[1])])
        centres = _far_apart(standard * used)
        for width in WIDTHS:
            terms = _features(standard, used, centres, width).unflatten(1, values.shape[1:3])
            weights, evidence = _ridge((along @ terms).flatten(1, 2), changes)
            evidence = evidence.where(starts_differ(context) | (not timed), -torch.inf)
            fits.append(
                (evidence, used.expand(len(centres), 1, -1), centres, torch.full_like(centre[..., :1], width), weights)
            )
    evidences, *parts = map(torch.stack, zip(*fits, strict=True))
    used, centres, widths, weights = (part[evidences.argmax(0), torch.arange(len(initial))] for part in parts)

    def field(t: Tensor, y: Tensor) -> Tensor:
        point = (torch.cat([t.expand(1, y.shape[1]), y]).T[:, None] - centre) / spread
        return (_features(point, used, centres, widths) @ weights * spread[..., 1:])[:, 0].T / times[-1]

    fine = torch.linspace(0, float(times[-1]), SUBSTEPS * (len(times) - 1) + 1, dtype=times.dtype)
    return SOLVERS["rk4"].solve(field, initial.T, fine)[..., ::SUBSTEPS].movedim(0, 1)


def starts_differ(context: Tensor) -> Tensor:
    """For each prompt. Along one trajectory, however often it is repeated, t and y cannot be told apart."""
    starts = context[..., 0]
    return (starts.amax(1) - starts.amin(1) > 0.25 * context.std((1, 3))).any(1)


def _far_apart(points: Tensor) -> Tensor:
    """Some of each prompt's points, each the farthest from those before it."""
    chosen, gaps = [points[:, :1]], torch.full_like(points[..., 0], torch.inf)
    while len(chosen) < min(CENTRES, points.shape[1]):
        gaps = gaps.minimum((points - chosen[-1]).square().sum(-1))
        chosen.append(points.take_along_dim(gaps.argmax(1)[:, None, None], 1))
    return torch.cat(chosen, 1)


def _features(points: Tensor, used: Tensor, centres: Tensor, width: Tensor | float) -> Tensor:
    points = points * used
    bumps = torch.cdist(points / width, centres / width).square_().mul_(-0.5).exp_()
    return torch.cat([torch.ones_like(points[..., :1]), points, bumps], -1)


def _ridge(terms: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """The weights, (prompts, terms, variables), each variable's at its likeliest ridge; and the log evidence."""
    values, vectors = torch.linalg.eigh(terms.mT @ terms)
    values, ridges = values.clamp(min=0)[..., None], values[:, -1:, None] * RIDGES
    weights = vectors @ ((vectors.mT @ terms.mT @ targets)[..., None] / (values + ridges)[:, :, None]).flatten(2)
    weights = weights.unflatten(2, (targets.shape[2], -1))
    misfit = ((terms @ weights.flatten(2)).unflatten(2, weights.shape[2:]) - targets[..., None]).square().sum(1)
    cost = misfit + ridges * weights.square().sum(1) + 1e-300
    evidence = -(targets.shape[1] * cost.log() + (values / ridges).log1p().sum(1, keepdim=True)) / 2
    best = evidence.max(-1, keepdim=True)
    return weights.take_along_dim(best.indices[:, None], -1)[..., 0], best.values.sum((1, 2))
