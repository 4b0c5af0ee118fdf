"""Making a series from a user's own system, and testing whether its trajectory follows the laws that its file gives.

``laws`` is always a list of what the user's ``law(past)`` returned, for state 1 and each later state. State 0 has no
past. It counts as known, so its law is a point mass.
"""

from typing import Any

import numpy as np
import scipy

from icldyn.arrays import Floats
from icldyn.dynamics.joint_laws import serialise_joint
from icldyn.dynamics.laws import Binned, Categorical, Law, point
from icldyn.dynamics.own_systems import UserSystem
from icldyn.dynamics.serialisation import HIGH, LOW, Scale, chain_digits, chain_scale, encode, grid_edges
from icldyn.dynamics.series import Series
from icldyn.errors import InputError

SUSPICIOUS_P_VALUE = 1e-6  # a correct law gives a p-value below this for one series in a million
POINT_TOLERANCE = 1e-6  # how far a state may be from a law that is a point mass, as a share of the series' range
# What the rounding of floats may do to a user's probabilities.
LEAST_PROBABILITY = -1e-12
SUM_TOLERANCE = 1e-6
BISECTIONS = 100  # enough to narrow an interval down to two neighbouring floats


def simulate_own(definition: UserSystem, seed: int, states: int, digits: int, horizon: int) -> tuple[Series, float]:
    """Simulate a user's system. Give the series, and the p-value of its trajectory under its laws.

    The series is scaled over ``horizon`` states, and then cut to ``states``.
    """
    trajectory = definition.trajectory(seed, horizon)
    laws = definition.laws(trajectory[:states])
    observed = definition.seen(trajectory)
    try:
        series = serialise_seen(definition, observed, laws, digits)
        if definition.symbols:
            return series, _chain_agreement(series)
        if definition.has_joint_law:
            return series, _joint_agreement(series)
        return series, agreement(observed[:states], laws)
    except InputError as error:
        raise InputError(f"{definition.file}, seed {seed}: {error}") from error


def serialise_seen(definition: UserSystem, seen: Floats, laws: list[Any], digits: int) -> Series:
    """Make a series of state 0 and the states that have ``laws``.

    ``seen`` is the observed part of the trajectory. It may go on past those states, and all of it sets the scale.
    """
    values = seen[: len(laws) + 1]
    if definition.symbols:
        return _serialise_chain(values, laws, definition.symbols)
    if definition.has_joint_law:
        return serialise_joint(values, laws, Scale.of(seen), digits)
    return serialise_own(values, laws, Scale.of(seen), digits)


def is_probability_vector(probabilities: Floats) -> bool:
    """Say whether these numbers are at least 0 and sum to 1, apart from the rounding of floats."""
    return bool(probabilities.min() >= LEAST_PROBABILITY and abs(probabilities.sum() - 1) < SUM_TOLERANCE)


def _serialise_chain(values: Floats, laws: list[Any], symbols: int) -> Series:
    """Make a series of symbols. Each law is a vector with a probability for each symbol."""
    codes = values.astype(np.int64)
    first_law = np.arange(symbols) == codes[0]
    probabilities = np.zeros((len(values), symbols))
    for state, law in enumerate([first_law, *laws]):
        if np.shape(np.array(law, object)) != (symbols,) or np.asarray(law).dtype.kind not in "biuf":
            raise InputError(f"the law of state {state} must be a vector of {symbols} probabilities, not {law!r}")
        probabilities[state] = law
        if not is_probability_vector(probabilities[state]):
            raise InputError(f"the probabilities of state {state} must be at least 0 and sum to 1, but are {law}")
    truth = Categorical(np.maximum(probabilities, 0))
    return Series(values, codes, chain_digits(symbols), chain_scale(symbols), truth)


def serialise_own(values: Floats, laws: list[Any], scale: Scale, digits: int) -> Series:
    """Make a series of one variable. Each law is a SciPy distribution, or a float that stands for a point mass."""
    laws = [float(values[0]), *laws]
    for law in laws:
        _require_number_or_distribution(law)
    truth: Law
    if all(isinstance(law, float) for law in laws):
        truth = point(np.array(laws))
    else:
        truth = _binned(laws, just_below(grid_edges(digits), scale))
    return Series(values, encode(scale.apply(values), digits), digits, scale, truth.scaled(scale))


def _require_number_or_distribution(law: Any) -> None:
    if (isinstance(law, float) and np.isfinite(law)) or hasattr(law, "cdf"):
        return
    if isinstance(law, np.ndarray | list):
        raise InputError(
            f"law must give a number or a SciPy distribution, not {law!r}. If a state has several variables, set "
            "OBSERVED; if it is a symbol, set SYMBOLS"
        )
    raise InputError(f"law must give a number or a SciPy distribution, not {law!r}")


def _binned(laws: list[Any], edges: Floats) -> Binned:
    """Put the law of every state, from state 0 on, onto the cells. ``edges`` are in the system's own units."""
    mean = np.zeros(len(laws))
    sigma = np.zeros(len(laws))
    mass = np.zeros((len(laws), len(edges) - 1))
    for state, law in enumerate(laws):
        try:
            mean[state], sigma[state], mass[state] = _mean_sigma_and_mass(law, edges)
        except (AttributeError, TypeError, ValueError) as error:
            raise InputError(f"the law of state {state} is not a distribution of one number: {error}") from error
        if not (mass[state] >= LEAST_PROBABILITY).all():
            raise InputError(f"the law of state {state} has no valid CDF; is its scale 0 or negative?")
    return Binned(mean, sigma, np.maximum(mass, 0))


def _mean_sigma_and_mass(law: Any, edges: Floats) -> tuple[float, float, Floats]:
    if isinstance(law, float):
        cdf = (edges >= law).astype(float)
        return law, 0.0, np.diff(cdf)
    if type(law).__module__.endswith("_multivariate") or np.size(law.mean()) != 1:
        raise ValueError("it is multivariate. Set OBSERVED to the number of variables that the model should read")
    sigma = law.std() if hasattr(law, "std") else law.standard_deviation()  # SciPy's older and newer interfaces
    return law.mean(), sigma, np.diff(law.cdf(edges))


def just_below(edges: Floats, scale: Scale) -> Floats:
    """For each edge on the scaled axis, find the largest value in the system's units that is scaled to below the edge.

    A cell holds its left edge, but differences of a CDF give each interval its right edge. With the CDF taken at these
    values, a discrete law's probability of a value falls in the same cell as that value's code.
    """
    low = scale.invert(edges - 1)
    high = scale.invert(edges + 1)
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        is_below = scale.apply(middle) < edges
        low = np.where(is_below, middle, low)
        high = np.where(is_below, high, middle)
    return low


def agreement(values: Floats, laws: list[Any]) -> float:
    """Give the p-value of a trajectory of one variable under its laws.

    If the laws are correct, then each law's CDF at the observed value is uniform on [0, 1]: the probability integral
    transform. Where a CDF jumps at the value, a point within the jump is drawn at random. A Kolmogorov-Smirnov test
    of that uniformity gives the p-value. The p-value is 0 if a state misses a law that is a point mass.
    """
    rng = np.random.default_rng(0)
    transformed = []
    for value, law in zip(values[1:], laws, strict=True):
        if not isinstance(law, float):
            before_jump, after_jump = sorted(law.cdf([np.nextafter(value, -np.inf), value]))
            transformed.append(rng.uniform(before_jump, after_jump))
        elif abs(value - law) > POINT_TOLERANCE * np.ptp(values):
            return 0.0
    return _uniformity_p_value(np.array(transformed))


def _joint_agreement(series: Series) -> float:
    """Do as ``agreement`` does for several variables.

    Each number is transformed by its law given the numbers before it, so the transformed numbers are independent.
    """
    residuals = series.scaled.ravel() - series.law.mean
    has_noise = series.law.sigma > 0
    if (np.abs(residuals[~has_noise]) > POINT_TOLERANCE * (HIGH - LOW)).any():
        return 0.0
    return _uniformity_p_value(scipy.special.ndtr(residuals[has_noise] / series.law.sigma[has_noise]))


def _chain_agreement(series: Series) -> float:
    """Do as ``agreement`` does for a chain. The p-value is 0 if an observed symbol has a probability of 0.

    The CDF takes the symbols in rising order of probability, which exposes a law that favours the wrong symbols.
    """
    laws = series.truth[1:]
    observed_probability = laws[np.arange(len(laws)), series.codes[1:]][:, None]
    if not observed_probability.all():
        return 0.0
    less_likely = np.where(laws < observed_probability, laws, 0).sum(axis=1)
    equally_likely = np.where(laws == observed_probability, laws, 0).sum(axis=1)
    within_jump = np.random.default_rng(0).uniform(size=len(laws))
    return _uniformity_p_value(less_likely + within_jump * equally_likely)


def _uniformity_p_value(transformed: Floats) -> float:
    """Test whether these numbers are uniform on [0, 1], by the Kolmogorov-Smirnov test."""
    from scipy import stats  # importing it takes a second, which every plan of the workflow would wait for

    if not len(transformed):
        return 1.0
    return float(stats.kstest(transformed, "uniform").pvalue)
