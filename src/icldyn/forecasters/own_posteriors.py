"""Turning the answer of a user's ``bayes(past)``, which is in the system's own units, into a weight for each code."""

from typing import Any

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.joint_laws import conditionals, mean_and_covariance
from icldyn.dynamics.laws import Gaussian, on_grid
from icldyn.dynamics.own_laws import is_probability_vector
from icldyn.dynamics.serialisation import Scale, grid_edges
from icldyn.errors import InputError
from icldyn.forecasters.own import on_bins
from icldyn.forecasters.posteriors import student_on_bins


def chain_weights(answer: Any, symbols: int) -> Floats:
    """Read an answer for a chain, which must be a probability for each symbol."""
    try:
        probabilities = np.array(answer, float)
    except (TypeError, ValueError):
        probabilities = None
    if probabilities is None or probabilities.shape != (symbols,) or not is_probability_vector(probabilities):
        raise InputError(f"bayes must give {symbols} probabilities that sum to 1, not {answer!r}")
    return np.maximum(probabilities, 0)


def scalar_weights(answer: Any, edges: Floats) -> Floats:
    """Read an answer for a system of one variable. ``edges`` are those of the cells, in the system's units."""
    if hasattr(answer, "dist"):  # a frozen SciPy distribution
        # Rounded values may fit exactly by chance, and give a scale of 0. SciPy rejects that, so use a point instead.
        after_shape_parameters = answer.args[answer.dist.numargs :]
        parameters = dict(zip(("loc", "scale"), after_shape_parameters, strict=False)) | answer.kwds
        if np.array_equal(parameters.get("scale"), 0):
            answer = parameters.get("loc", 0)
    return on_bins(answer, edges, "bayes must give a SciPy distribution, a number, samples or None")


def joint_weights(answer: Any, state: Floats, scale: Scale, digits: int) -> Floats:
    """Read an answer for a system of several variables: a multivariate normal, a multivariate t or a vector.

    The result is (variables, codes). Each row is one variable's distribution, given the values that the variables
    before it have in the observed ``state``.
    """
    is_student = type(answer).__name__ == "multivariate_t_frozen"
    try:
        mean, covariance = mean_and_covariance(answer.loc if is_student else answer, len(state))
    except InputError as error:
        raise InputError(f"the result of bayes {error}. It may also be a multivariate_t") from None
    if is_student:
        covariance = answer.shape  # SciPy's name for the scale matrix of a multivariate t
    (means,), (sigmas,) = conditionals(mean[None], covariance[None], state[None])
    weights = on_grid(Gaussian(means, sigmas).scaled(scale), grid_edges(digits))
    if not is_student:
        return weights

    # A conditional of a multivariate t is a t with the Gaussian's mean. Each earlier variable adds a degree of freedom,
    # and the width grows with those variables' squared Mahalanobis distance. A variable with a σ of 0 stays a point.
    degrees = answer.df
    squared_distance = 0.0
    for variable in np.flatnonzero(sigmas).tolist():
        width = sigmas[variable] * np.sqrt((answer.df + squared_distance) / degrees)
        edges = scale.variable(variable).invert(grid_edges(digits))
        weights[variable] = student_on_bins(degrees, means[variable], width, edges)
        degrees += 1
        squared_distance += ((state[variable] - means[variable]) / sigmas[variable]) ** 2
    return weights
