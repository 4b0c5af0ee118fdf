"""The rivals that use no equation. They treat a solution as a function of its initial value, and interpolate that.

``context`` is (prompts, examples, variables, points), ``initial`` is (prompts, variables), and a prediction is
(prompts, variables, points). Both methods need more examples than there are variables.
"""

import torch
from torch import Tensor

# With the least smoothing the spline passes through every example, and with the most it is a straight line.
SMOOTHINGS = (1e-12, 1e-6, 1e-3, 1e-1, 1e1, 1e4)


def linear(context: Tensor, initial: Tensor) -> Tensor:
    """Interpolate along the line through the two nearest examples.

    With v variables, it is the plane that is fitted to the 2·v nearest examples by least squares.
    """
    variables = initial.shape[1]
    offsets = _offsets(context, initial)
    nearest = offsets.norm(dim=-1).argsort(1)[:, : 2 * variables, None]
    design = _with_constant(offsets.take_along_dim(nearest, 1))
    # The query's offset is 0, so its prediction is the fit's constant term. That is a weighted sum of the examples.
    weights = torch.linalg.pinv(design)[:, :1]  # (prompts, 1, nearest)
    return torch.bmm(weights, context.flatten(2).take_along_dim(nearest, 1)).view_as(context[:, 0])


def spline(context: Tensor, initial: Tensor) -> Tensor:
    """Interpolate by a cubic smoothing spline, whose smoothing is chosen by leave-one-out cross-validation.

    The spline is s(x) = Σ_i w_i·|x − x_i|³ + c·(1, x), where x_i is example i's initial value. With K_ij = |x_i − x_j|³
    and a matrix P whose rows are (1, x_i), its coefficients solve

        (K + smoothing·I)·w + P·c = the examples' solutions
        Pᵀ·w = 0.
    """
    examples = context.shape[1]
    offsets = _offsets(context, initial)
    solutions = context.flatten(2)  # (prompts, examples, variables·points)
    kernel = (offsets[:, :, None] - offsets[:, None]).norm(dim=-1) ** 3  # K
    polynomial = _with_constant(offsets)  # P
    # With exact zeros here, the system would be singular if a variable starts from one value in every example.
    corner = -1e-12 * torch.eye(polynomial.shape[2], dtype=polynomial.dtype).expand(len(polynomial), -1, -1)
    lower_rows = torch.cat([polynomial.mT, corner], 2)
    basis_at_query = torch.cat([offsets.norm(dim=-1) ** 3, _with_constant(torch.zeros_like(initial))], 1)[:, None]

    predictions, validation_errors = [], []
    for smoothing in SMOOTHINGS:
        upper_rows = torch.cat([kernel + smoothing * torch.eye(examples), polynomial], 2)
        # The other columns of the inverse would multiply the zeros on the right-hand side.
        inverse = torch.linalg.inv_ex(torch.cat([upper_rows, lower_rows], 1)).inverse[..., :examples]
        coefficients = inverse @ solutions  # w, and then c
        predictions.append(basis_at_query @ coefficients)
        # Rippa's formula gives the residual at each example of the spline that is fitted without that example.
        residuals = coefficients[:, :examples] / inverse.diagonal(dim1=1, dim2=2)[..., None]
        squared_errors = residuals.square().sum(2).nan_to_num(torch.inf)  # (prompts, examples)
        # We take the median, since the outermost examples have to be extrapolated to, and would dominate a mean.
        validation_errors.append(squared_errors.quantile(0.5, 1, interpolation="higher"))
    best = torch.stack(validation_errors, 1).argmin(1)
    return torch.cat(predictions, 1)[torch.arange(len(best)), best].view_as(context[:, 0])


def _offsets(context: Tensor, initial: Tensor) -> Tensor:
    """Subtract the query's initial value from each example's, and divide by the examples' standard deviation.

    The result is (prompts, examples, variables).
    """
    spread = context[..., 0].std(1, keepdim=True)
    return (context[..., 0] - initial[:, None]) / spread.where(spread > 0, 1)


def _with_constant(offsets: Tensor) -> Tensor:
    """Put a 1 before each vector, for the constant term of a linear function."""
    return torch.nn.functional.pad(offsets, (1, 0), value=1)
