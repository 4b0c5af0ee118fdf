"""A user's trajectory and laws as a series, and a test of whether the two agree."""

from typing import Any

import numpy as np
import scipy

from icldyn.arrays import Floats
from icldyn.dynamics.joint_laws import serialise_joint
from icldyn.dynamics.laws import Binned, Categorical, point
from icldyn.dynamics.own_systems import Definition
from icldyn.dynamics.serialisation import HIGH, LOW, Scale, chain_digits, chain_scale, encode, grid_edges
from icldyn.dynamics.series import Series
from icldyn.errors import InputError

UNLIKELY = 1e-6  # a right law gives a p-value below this for one series in a million
MISSED = 1e-6  # of a series' range: a state this far from a law that is a point does not follow it


def simulate_own(definition: Definition, seed: int, states: int, digits: int, horizon: int) -> tuple[Series, float]:
    """The series, scaled by all ``horizon`` states, and the p-value of its trajectory under its laws."""
    whole = definition.trajectory(seed, horizon)
    laws, seen = definition.laws(whole[:states]), definition.seen(whole)
    try:
        series = serialise_seen(definition, seen, laws, digits)
        if definition.symbols:
            return series, _symbols_agreement(series)
        return series, _joint_agreement(series) if definition.of_vectors else agreement(seen[:states], laws)
    except InputError as error:
        raise InputError(f"{definition.file}, seed {seed}: {error}") from error


def serialise_seen(definition: Definition, seen: Floats, laws: list[Any], digits: int) -> Series:
    """The first state and those that have ``laws``, scaled by all that is ``seen``."""
    values = seen[: len(laws) + 1]
    if definition.symbols:
        return serialise_symbols(values, laws, definition.symbols)
    return (serialise_joint if definition.of_vectors else serialise_own)(values, laws, Scale.of(seen), digits)


def serialise_symbols(values: Floats, laws: list[Any], symbols: int) -> Series:
    """``laws`` are of the states after the first, which is known."""
    codes, rows = values.astype(np.int64), np.zeros((len(values), symbols))
    for state, law in enumerate([np.arange(symbols) == codes[0], *laws]):
        if np.shape(np.array(law, object)) != (symbols,) or np.asarray(law).dtype.kind not in "biuf":
            raise InputError(f"the law of state {state} must be a vector of {symbols} probabilities, not {law!r}")
        rows[state] = law
        if not (rows[state].min() >= -1e-12 and abs(rows[state].sum() - 1) < 1e-6):
            raise InputError(f"the probabilities of state {state} must be at least 0 and sum to 1, not be {law}")
    return Series(values, codes, chain_digits(symbols), chain_scale(symbols), Categorical(np.maximum(rows, 0)))


def serialise_own(values: Floats, laws: list[Any], scale: Scale, digits: int) -> Series:
    """``laws`` are of the states after the first, which is known: a point."""
    laws = [float(values[0]), *laws]
    codes = encode(scale.apply(values), digits)
    for law in laws:
        if not (np.isfinite(law) if isinstance(law, float) else hasattr(law, "cdf")):
            several = ". For several variables set OBSERVED, and for symbols SYMBOLS" * isinstance(
                law, np.ndarray | list
            )
            raise InputError(f"law must give a number or a SciPy distribution, not {law!r}{several}")
    if all(isinstance(law, float) for law in laws):
        return Series(values, codes, digits, scale, point(np.array(laws)).scaled(scale))
    edges = just_below(grid_edges(digits), scale)
    mean, sigma, mass = np.zeros(len(laws)), np.zeros(len(laws)), np.zeros((len(laws), 10**digits))
    for state, law in enumerate(laws):
        try:
            if isinstance(law, float):
                mean[state], mass[state] = law, np.diff((edges >= law).astype(float))
            elif type(law).__module__.endswith("_multivariate") or np.size(law.mean()) != 1:
                raise ValueError("it is multivariate. Set OBSERVED to the number of variables that are seen")
            else:
                spread = law.std() if hasattr(law, "std") else law.standard_deviation()
                mean[state], sigma[state], mass[state] = law.mean(), spread, np.diff(law.cdf(edges))
        except (AttributeError, TypeError, ValueError) as error:
            raise InputError(f"the law of state {state} is not a distribution of one number: {error}") from error
        if not (mass[state] >= -1e-12).all():
            raise InputError(f"the law of state {state} has no valid CDF; is its scale 0 or negative?")
    return Series(values, codes, digits, scale, Binned(mean, sigma, np.maximum(mass, 0)).scaled(scale))


def just_below(edges: Floats, scale: Scale) -> Floats:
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
    rng, transformed = np.random.default_rng(0), []
    for value, law in zip(values[1:], laws, strict=True):
        if not isinstance(law, float):
            transformed.append(rng.uniform(*sorted(law.cdf([np.nextafter(value, -np.inf), value]))))
        elif abs(value - law) > MISSED * np.ptp(values):
            return 0.0
    return _uniformity(np.array(transformed))


def _joint_agreement(series: Series) -> float:
    """Under the joint law, each number's transform by its conditional law is uniform, and independent of the others."""
    offsets, noisy = series.scaled.ravel() - series.law.mean, series.law.sigma > 0
    if (np.abs(offsets[~noisy]) > MISSED * (HIGH - LOW)).any():
        return 0.0
    return _uniformity(scipy.special.ndtr(offsets[noisy] / series.law.sigma[noisy]))


def _symbols_agreement(series: Series) -> float:
    """With the symbols in order of probability, so that a law that favours the wrong ones is found out."""
    laws = series.truth[1:]
    came = laws[np.arange(len(laws)), series.codes[1:]][:, None]
    below, equal = (laws * (laws < came)).sum(axis=1), (laws * (laws == came)).sum(axis=1)
    return _uniformity(below + np.random.default_rng(0).uniform(size=len(laws)) * equal) if came.all() else 0.0


def _uniformity(transformed: Floats) -> float:
    from scipy import stats  # takes a second, which every plan would wait for

    return float(stats.kstest(transformed, "uniform").pvalue) if len(transformed) else 1.0
