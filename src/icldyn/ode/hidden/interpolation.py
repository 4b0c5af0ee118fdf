"""Predicting a solution by interpolating between the examples' initial values, with no equation.

``context`` is (prompts, examples, variables, points), ``initial`` is (prompts, variables), and a prediction is
(prompts, variables, points). Both methods need more examples than there are variables.
"""

import torch
from torch import Tensor

SMOOTHINGS = (1e-12, 1e-6, 1e-3, 1e-1, 1e1, 1e4)  # from through every example to a straight line


def _offsets(context: Tensor, initial: Tensor) -> Tensor:
    """Of the examples' initial values from the query's, in units of their spread."""
    spread = context[..., 0].std(1, keepdim=True)
    return (context[..., 0] - initial[:, None]) / spread.where(spread > 0, 1)


def _affine(offsets: Tensor) -> Tensor:
    return torch.nn.functional.pad(offsets, (1, 0), value=1)


def linear(context: Tensor, initial: Tensor) -> Tensor:
    """The line through the two nearest examples or, with more variables, the plane fitted to two for each."""
    offsets = _offsets(context, initial)
    nearest = offsets.norm(dim=-1).argsort(1)[:, : 2 * initial.shape[1], None]
    weights = torch.linalg.pinv(_affine(offsets.take_along_dim(nearest, 1)))[:, :1]
    return torch.bmm(weights, context.flatten(2).take_along_dim(nearest, 1)).view_as(context[:, 0])


def spline(context: Tensor, initial: Tensor) -> Tensor:
    """A cubic smoothing spline, with the smoothing that best predicts each example from the others."""
    offsets, values = _offsets(context, initial), context.flatten(2)
    examples, affine = context.shape[1], _affine(offsets)
    kernel = (offsets[:, :, None] - offsets[:, None]).norm(dim=-1) ** 3
    # A variable that starts from one value in every example would leave the system singular.
    corner = -1e-12 * torch.eye(affine.shape[2], dtype=affine.dtype).expand(len(affine), -1, -1)
    at_query = torch.cat([offsets.norm(dim=-1) ** 3, _affine(torch.zeros_like(initial))], 1)[:, None]
    predictions, misses = [], []
    for smoothing in SMOOTHINGS:
        top = torch.cat([kernel + smoothing * torch.eye(examples), affine], 2)
        inverse = torch.linalg.inv_ex(torch.cat([top, torch.cat([affine.mT, corner], 2)], 1)).inverse[..., :examples]
        weights = inverse @ values
        predictions.append(at_query @ weights)
        left_out = weights[:, :examples] / inverse.diagonal(dim1=1, dim2=2)[..., None]  # Rippa's formula
        # By the median, since the examples at the ends can only be extrapolated to.
        misses.append(left_out.square().sum(2).nan_to_num(torch.inf).quantile(0.5, 1, interpolation="higher"))
    best = torch.stack(misses, 1).argmin(1)
    return torch.cat(predictions, 1)[torch.arange(len(best)), best].view_as(context[:, 0])
