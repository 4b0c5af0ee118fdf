"""What a user's ``bayes(past)`` gives, in the system's own units, as a weight for each code."""

from typing import Any

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.joint_laws import conditionals, moments_of
from icldyn.dynamics.laws import Gaussian, on_grid
from icldyn.dynamics.serialisation import Scale, grid_edges
from icldyn.errors import InputError
from icldyn.forecasters.own import on_bins
from icldyn.forecasters.posteriors import student_on_bins


def of_symbols(answer: Any, symbols: int) -> Floats:
    try:
        probabilities = np.array(answer, float)
    except (TypeError, ValueError):
        probabilities = np.array(np.nan)
    if probabilities.shape != (symbols,) or not (probabilities.min() >= -1e-12 and abs(probabilities.sum() - 1) < 1e-6):
        raise InputError(f"bayes must give {symbols} probabilities that sum to 1, not {answer!r}")
    return np.maximum(probabilities, 0)


def of_one_variable(answer: Any, edges: Floats) -> Floats:
    """``edges`` are those of the bins, in the system's units."""
    if hasattr(answer, "dist"):  # a frozen distribution of SciPy's
        given = dict(zip(("loc", "scale"), answer.args[answer.dist.numargs :], strict=False)) | answer.kwds
        if np.array_equal(given.get("scale"), 0):  # rounded values may fit exactly by chance
            answer = given.get("loc", 0)
    return on_bins(answer, edges, "bayes must give a SciPy distribution, a number, samples or None")


def of_several_variables(answer: Any, state: Floats, scale: Scale, digits: int) -> Floats:
    """(variables, codes): each variable's distribution, given the values of those before it in this ``state``."""
    is_student = type(answer).__name__ == "multivariate_t_frozen"
    try:
        mean, shape = moments_of(answer.loc if is_student else answer, len(state))
    except InputError as error:
        raise InputError(f"what bayes gives {error}. It may also be a multivariate_t") from None
    (means,), (sigmas,) = conditionals(mean[None], (answer.shape if is_student else shape)[None], state[None])
    weights = on_grid(Gaussian(means, sigmas).scaled(scale), grid_edges(digits))
    if is_student:
        degrees, distance = answer.df, 0.0  # the squared Mahalanobis distance of the variables so far
        for variable in np.flatnonzero(sigmas).tolist():
            width = sigmas[variable] * np.sqrt((answer.df + distance) / degrees)
            edges = scale.variable(variable).invert(grid_edges(digits))
            weights[variable] = student_on_bins(degrees, means[variable], width, edges)
            degrees += 1
            distance += ((state[variable] - means[variable]) / sigmas[variable]) ** 2
    return weights
