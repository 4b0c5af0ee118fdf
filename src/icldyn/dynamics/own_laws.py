"""A user's trajectory and laws as a series, and a test of whether the two agree."""

from typing import Any

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.laws import Binned, point
from icldyn.dynamics.own_systems import Definition
from icldyn.dynamics.serialisation import Scale, encode, grid_edges
from icldyn.dynamics.series import Series
from icldyn.errors import InputError

UNLIKELY = 1e-6  # a right law gives a p-value below this for one series in a million


def simulate_own(definition: Definition, seed: int, states: int, digits: int, horizon: int) -> tuple[Series, float]:
    """The series, scaled by all ``horizon`` states, and its ``agreement`` with its laws."""
    whole = definition.trajectory(seed, horizon)
    laws, observed = definition.laws(whole[:states]), whole.reshape(len(whole), -1)[:, 0]
    try:
        return serialise_own(observed[:states], laws, Scale.of(observed), digits), agreement(observed[:states], laws)
    except InputError as error:
        raise InputError(f"{definition.file}, seed {seed}: {error}") from error


def serialise_own(values: Floats, laws: list[Any], scale: Scale, digits: int) -> Series:
    """``laws`` are of the states after the first, which is known: a point."""
    laws = [float(values[0]), *laws]
    codes = encode(scale.apply(values), digits)
    if all(isinstance(law, float) for law in laws):
        return Series(values, codes, digits, scale, point(np.array(laws)).scaled(scale))
    edges = _just_below(grid_edges(digits), scale)
    mean, sigma, mass = np.zeros(len(laws)), np.zeros(len(laws)), np.zeros((len(laws), 10**digits))
    for state, law in enumerate(laws):
        try:
            if isinstance(law, float):
                mean[state], mass[state] = law, np.diff((edges >= law).astype(float))
            elif type(law).__module__.endswith("_multivariate") or np.size(law.mean()) != 1:
                raise ValueError(
                    "it is multivariate. Give the law of the first variable alone, which is the one observed"
                )
            else:
                spread = law.std() if hasattr(law, "std") else law.standard_deviation()
                mean[state], sigma[state], mass[state] = law.mean(), spread, np.diff(law.cdf(edges))
        except (AttributeError, TypeError, ValueError) as error:
            raise InputError(f"the law of state {state} is not a distribution of one number: {error}") from error
        if not (mass[state] >= -1e-12).all():
            raise InputError(f"the law of state {state} has no valid CDF; is its scale 0 or negative?")
    return Series(values, codes, digits, scale, Binned(mean, sigma, np.maximum(mass, 0)).scaled(scale))


def _just_below(edges: Floats, scale: Scale) -> Floats:
    """For each edge, the largest value that is encoded below it, so that a law's atoms fall in their values' bins."""
    low, high = scale.invert(edges - 1), scale.invert(edges + 1)
    for _ in range(100):
        middle = (low + high) / 2
        below = scale.apply(middle) < edges
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return low


def agreement(values: Floats, laws: list[Any]) -> float:
    """The p-value of the trajectory under its laws: Kolmogorov-Smirnov, of the randomised probability transform.

    It is 0 if a state misses a law that is a point.
    """
    from scipy import stats  # takes a second, which every plan would wait for

    rng, transformed = np.random.default_rng(0), []
    for value, law in zip(values[1:], laws, strict=True):
        if not isinstance(law, float):
            transformed.append(rng.uniform(*sorted(law.cdf([np.nextafter(value, -np.inf), value]))))
        elif abs(value - law) > 1e-6 * np.ptp(values):
            return 0.0
    return float(stats.kstest(transformed, "uniform").pvalue) if transformed else 1.0
