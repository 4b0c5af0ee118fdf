"""The joint law of a state of several variables, as a stream of conditional laws of one."""

from dataclasses import replace
from typing import Any

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.laws import Gaussian
from icldyn.dynamics.serialisation import Scale, encode
from icldyn.dynamics.series import Series
from icldyn.errors import InputError

DETERMINED = 1e-12  # a variable of whose variance only this share is left is fixed by those before it


def moments_of(law: Any, variables: int) -> tuple[Floats, Floats]:
    """The mean and covariance of what a user's ``law`` gave."""
    if type(law).__name__ == "multivariate_normal_frozen":
        mean, covariance = law.mean, law.cov
    else:
        try:
            mean, covariance = np.atleast_1d(np.asarray(law, float)), np.zeros((variables, variables))
        except (TypeError, ValueError):
            raise InputError(
                f"must be scipy.stats.multivariate_normal(mean, covariance), or a vector if there is no noise, not a "
                f"{type(law).__name__}"
            ) from None
    if mean.shape != (variables,):
        raise InputError(f"is of {' by '.join(map(str, mean.shape))} numbers, but {variables} variables are observed")
    if not np.isfinite(mean).all():
        raise InputError(f"has the mean {mean}")
    if not np.allclose(covariance, covariance.T, rtol=0, atol=1e-8 * np.abs(covariance).max()):
        raise InputError("has a covariance that is not symmetric; a matrix A of noise gives the covariance A @ A.T")
    return mean, covariance


def conditionals(means: Floats, covariances: Floats, values: Floats) -> tuple[Floats, Floats]:
    """(states, variables) twice: the mean and σ of each variable, given the values of those before it in its state."""
    means, left, sigmas = means.copy(), covariances.copy(), np.zeros_like(means)
    for variable in range(values.shape[1]):
        later, variance = slice(variable + 1, None), left[:, variable, variable]
        free = variance > DETERMINED * covariances[:, variable, variable]
        sigmas[free, variable] = np.sqrt(variance[free])
        gains = left[:, later, variable] / np.where(free, variance, np.inf)[:, None]
        means[:, later] += gains * (values - means)[:, [variable]]
        left[:, later, later] -= gains[:, :, None] * left[:, None, variable, later]
    return means, sigmas


def serialise_joint(values: Floats, laws: list[Any], scale: Scale, digits: int) -> Series:
    """``laws`` are of the states after the first, which is known: a point."""
    rows, moments = values.reshape(len(values), -1), []
    for state, law in enumerate([rows[0], *laws]):
        try:
            moments.append(moments_of(law, rows.shape[1]))
        except InputError as error:
            raise InputError(f"the law of state {state} {error}") from None
    means, covariances = map(np.array, zip(*moments, strict=True))
    means, sigmas = conditionals(means, covariances, rows)
    truth = Gaussian(scale.apply(means).ravel(), (sigmas * scale.slope).ravel())
    series = Series(values, encode(scale.apply(values), digits), digits, scale, truth)
    if series.variables == 1:
        return series
    first = covariances[:, 0, 0]
    slope = covariances[:, 1, 0] / np.where(first > 0, first, np.inf) * scale.slope[1] / scale.slope[0]
    return replace(series, slope=slope)


def joint_truth(series: Series, state: int, cells: int) -> Floats:
    """(cells, cells): the true law of a state's first two variables, on an even grid over both scaled axes."""
    assert series.slope is not None
    parts, edges, row = 10, np.linspace(0, 10, cells + 1), state * series.variables
    mean, sigma, fine = (
        series.law.mean[row : row + 2],
        series.law.sigma[row : row + 2],
        np.linspace(0, 10, cells * parts + 1),
    )
    first = Gaussian(mean[:1], sigma[:1]).between(fine)[0]
    moved = mean[1] + series.slope[state] * ((fine[1:] + fine[:-1]) / 2 - series.scaled[state, 0])
    second = Gaussian(moved, np.full_like(moved, sigma[1])).between(edges)
    return (first[:, None] * second).reshape(cells, parts, cells).sum(axis=1)
