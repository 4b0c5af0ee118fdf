"""The posterior predictive of each built-in family that has an exact one. See docs/ideal-learner.md.

Each function takes the past, and gives a weight for each code of the next state. A value is taken to be the centre of
its bin. The priors of the Gaussian families are the same on any affine scale, so the scale need not be known.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import scipy

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.serialisation import cell_width, grid_edges
from icldyn.forecasters.forecast import Observed

NODES = 64  # of the quadrature, with one more for each symbol
REACH = 5.0  # ten standard deviations of the square root of a gamma variable


def next_symbol(counts: Ints) -> Floats:
    """Give the posterior mean of a row of transition probabilities, after these counts of its k symbols.

    The prior is k independent uniforms u, divided by their sum S. Writing S⁻ᴺ as a gamma integral over t lets each u be
    integrated by itself. With P the regularised lower incomplete gamma function, that leaves

        pⱼ ∝ (nⱼ + 1) ∫ t⁻ᵏ⁻¹ P(nⱼ + 2, t) ∏ᵢ≠ⱼ P(nᵢ + 1, t) dt.

    The integrand is negligible below one bound on t, and is t⁻ᵏ⁻¹ above another. Between them it is integrated in √t.
    """
    symbols, most = len(counts), counts.max()
    low, high = max(np.sqrt(max(most - symbols, 0)) - REACH, 0), np.sqrt(most + 2) + REACH
    nodes, weights = _gauss_legendre(NODES + symbols)
    roots = low + (high - low) * (nodes + 1) / 2
    below = scipy.special.gammainc([counts[:, None] + 1, counts[:, None] + 2], roots**2)
    as_seen, with_one_more = np.log(np.maximum(below, np.finfo(float).tiny))  # each is (symbols, nodes)
    # Every term is divided by the integral above the upper bound, high⁻²ᵏ / k, which may be too small for a float.
    log_measure = np.log(symbols * (high - low) * weights / roots) - 2 * symbols * np.log(roots / high)
    integrals = 1 + np.exp(log_measure + as_seen.sum(axis=0) - as_seen + with_one_more).sum(axis=1)
    unnormalised = (counts + 1) * integrals
    return unnormalised / unnormalised.sum()


@cache
def _gauss_legendre(nodes: int) -> tuple[Floats, Floats]:
    return np.polynomial.legendre.leggauss(nodes)


def markov_chain(past: Observed) -> Floats:
    """The rows are independent, so only what has followed the present symbol counts."""
    successors = past.codes[1:][past.codes[:-1] == past.codes[-1]]
    return next_symbol(np.bincount(successors, minlength=past.symbols))


def gaussian_noise(past: Observed) -> Floats:
    """Independent draws, with an unknown mean and σ."""
    return _next_draw(past.centres, 0.0, past)


def brownian_motion(past: Observed) -> Floats:
    """Independent steps, with an unknown drift and σ."""
    values = past.centres
    return _next_draw(np.diff(values), values[-1], past)


def ornstein_uhlenbeck(past: Observed) -> Floats:
    """x′ = a·x + b + σ·ε, with a prior that is flat in a, b and log σ."""
    values = past.centres
    pairs = len(values) - 1
    if pairs < 3 or not np.ptp(past.codes[:-1]):
        return _improper(past)
    centred, following = values - values[:-1].mean(), values[1:]
    spread = centred[:-1] @ centred[:-1]
    fitted = following.mean() + centred * (centred[:-1] @ following) / spread
    variance = np.sum((following - fitted[:-1]) ** 2) / (pairs - 2)
    leverage = 1 / pairs + centred[-1] ** 2 / spread
    return _student(pairs - 2, fitted[-1], variance, leverage, past.digits)


def _next_draw(draws: Floats, offset: float, past: Observed) -> Floats:
    """Predict ``offset`` plus one more Gaussian draw, with a prior that is flat in the mean and in log σ."""
    if len(draws) < 2:
        return _improper(past)
    return _student(len(draws) - 1, offset + draws.mean(), draws.var(ddof=1), 1 / len(draws), past.digits)


def _improper(past: Observed) -> Floats:
    """Until the past is enough to fit, there is no posterior, and every code is as likely as any other."""
    return np.ones(past.symbols)


def _student(degrees: int, location: float, variance: float, leverage: float, digits: int) -> Floats:
    """Rounded values may fit exactly by chance, so the residuals' variance is at least that of rounding."""
    scale = np.sqrt(max(variance, cell_width(digits) ** 2 / 12) * (1 + leverage))
    return student_on_bins(degrees, location, scale, grid_edges(digits))


def student_on_bins(degrees: float, location: float, scale: float, edges: Floats) -> Floats:
    """Give the probability of each bin under Student's t. One that misses them all falls in the nearest."""
    z = (edges - location) / scale
    tail = scipy.special.stdtr(degrees, -np.abs(z))  # the nearer tail keeps its relative precision
    mass = np.where((z[:-1] < 0) & (z[1:] >= 0), 1 - tail[:-1] - tail[1:], np.abs(np.diff(tail)))
    if not mass.any():
        mass[0 if location < edges[0] else -1] = 1
    return mass / mass.sum()


# By the system's name, since a class that derives from one of these may follow another law.
POSTERIORS: dict[str, Callable[[Observed], Floats]] = {
    "markov": markov_chain,
    "brownian": brownian_motion,
    "ou": ornstein_uhlenbeck,
    "gaussian_noise": gaussian_noise,
}
