"""The joint Gaussian law of a state of several variables.

A model reads such a state one variable at a time. So the joint law is split into one law for each variable, given the
values of the variables before it in the same state.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.laws import Gaussian
from icldyn.dynamics.serialisation import Scale, encode
from icldyn.dynamics.series import Series
from icldyn.errors import InputError

# If the earlier variables leave at most this share of a variable's variance, they count as determining the variable.
NEGLIGIBLE_VARIANCE = 1e-12
ASYMMETRY_TOLERANCE = 1e-8  # as a share of a covariance matrix's largest entry
SLICES_PER_CELL = 10  # in joint_truth, for integrating over the first variable


def mean_and_covariance(law: Any, variables: int) -> tuple[Floats, Floats]:
    """Check a joint law that a user's function returned, and give its mean and covariance.

    The law is a SciPy multivariate normal, or a vector if there is no noise. An error's message has no subject, so
    that the caller can put one before it, such as "the law of state 3".
    """
    if type(law).__name__ == "multivariate_normal_frozen":
        mean, covariance = law.mean, law.cov
    else:
        try:
            mean = np.atleast_1d(np.asarray(law, float))
        except (TypeError, ValueError):
            raise InputError(
                f"must be scipy.stats.multivariate_normal(mean, covariance), or a vector if there is no noise, not a "
                f"{type(law).__name__}"
            ) from None
        covariance = np.zeros((variables, variables))
    if mean.shape != (variables,):
        raise InputError(f"is of {' by '.join(map(str, mean.shape))} numbers, but {variables} variables are observed")
    if not np.isfinite(mean).all():
        raise InputError(f"has the mean {mean}, which is not finite")
    if not np.allclose(covariance, covariance.T, rtol=0, atol=ASYMMETRY_TOLERANCE * np.abs(covariance).max()):
        raise InputError(
            "has a covariance that is not symmetric; if the noise is a matrix A times standard normal draws, its "
            "covariance is A @ A.T"
        )
    return mean, covariance


def conditionals(means: Floats, covariances: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Give the mean and σ of each variable, given the observed values of the variables before it in its state.

    ``means``, ``values`` and both results are (states, variables). ``covariances`` is (states, variables, variables).
    """
    # Each turn of the loop conditions the later variables' means and covariances on one more variable.
    means = means.copy()
    remaining = covariances.copy()
    sigmas = np.zeros_like(means)
    for variable in range(values.shape[1]):
        later = slice(variable + 1, None)
        variance = remaining[:, variable, variable]
        is_random = variance > NEGLIGIBLE_VARIANCE * covariances[:, variable, variable]
        sigmas[is_random, variable] = np.sqrt(variance[is_random])
        # The later variables' regression on this one. A determined variable says nothing new, so its slopes are 0.
        slopes = remaining[:, later, variable] / np.where(is_random, variance, np.inf)[:, None]
        residuals = (values - means)[:, [variable]]
        means[:, later] += slopes * residuals
        remaining[:, later, later] -= slopes[:, :, None] * remaining[:, None, variable, later]
    return means, sigmas


def serialise_joint(values: Floats, laws: list[Any], scale: Scale, digits: int) -> Series:
    """Make a series from a user's values, and the joint laws of states 1 and later. State 0's law is a point mass."""
    states = values.reshape(len(values), -1)  # (states, variables)
    moments = []
    for state, law in enumerate([states[0], *laws]):
        try:
            moments.append(mean_and_covariance(law, states.shape[1]))
        except InputError as error:
            raise InputError(f"the law of state {state} {error}") from None
    joint_means = np.array([mean for mean, _ in moments])
    covariances = np.array([covariance for _, covariance in moments])

    means, sigmas = conditionals(joint_means, covariances, states)
    truth = Gaussian(scale.apply(means).ravel(), (sigmas * scale.slope).ravel())
    series = Series(values, encode(scale.apply(values), digits), digits, scale, truth)
    if series.variables == 1:
        return series
    first_variance = covariances[:, 0, 0]
    slope = covariances[:, 1, 0] / np.where(first_variance > 0, first_variance, np.inf)
    return replace(series, slope=slope * scale.slope[1] / scale.slope[0])


def joint_truth(series: Series, state: int, cells: int) -> Floats:
    """Give the true joint law of a state's first two variables, on an even grid over both scaled axes: (cells, cells).

    The first variable's axis is cut into thin slices. In each slice, the second variable has its law given that the
    first variable is at the slice's centre.
    """
    assert series.slope is not None
    row = state * series.variables
    mean = series.law.mean[row : row + 2]
    sigma = series.law.sigma[row : row + 2]

    slice_edges = np.linspace(0, 10, cells * SLICES_PER_CELL + 1)
    slice_centres = (slice_edges[1:] + slice_edges[:-1]) / 2
    first_law = Gaussian(mean[:1], sigma[:1]).between(slice_edges)[0]  # (slices,)

    # The stored mean of the second variable is given the first variable's observed value. Move it to each slice.
    second_means = mean[1] + series.slope[state] * (slice_centres - series.scaled[state, 0])
    cell_edges = np.linspace(0, 10, cells + 1)
    second_laws = Gaussian(second_means, np.full_like(second_means, sigma[1])).between(cell_edges)  # (slices, cells)
    return (first_law[:, None] * second_laws).reshape(cells, SLICES_PER_CELL, cells).sum(axis=1)
