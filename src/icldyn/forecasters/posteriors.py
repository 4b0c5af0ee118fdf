"""The ideal learners: the exact posterior predictive of each built-in system that has one. See docs/ideal-learner.md.

Each function in ``POSTERIORS`` takes the past, and gives a weight for each code of the next state. It takes a value to
be the centre of its cell. The priors of the Gaussian systems are unchanged by an affine map, so these functions can
work on the scaled axis without knowing the scale.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import scipy

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.serialisation import grid_edges, rounding_variance
from icldyn.forecasters.forecast import ObservedCodes

QUADRATURE_NODES = 64  # one more is added for each symbol
# The bounds of the quadrature in √t have this margin. It is ten standard deviations of a gamma variable's square root.
MARGIN = 5.0


def next_symbol(counts: Ints) -> Floats:
    """Give the posterior mean of one row of a transition matrix, after symbol j has followed ``counts[j]`` times.

    The prior on a row of k symbols is k independent uniform draws u, divided by their sum S. With the counts nⱼ and
    their total N, the likelihood has a factor S⁻ᴺ. Writing that factor as a gamma integral over t lets each u be
    integrated by itself. With P the regularised lower incomplete gamma function, that leaves

        pⱼ ∝ (nⱼ + 1) ∫ t⁻ᵏ⁻¹ P(nⱼ + 2, t) ∏ᵢ≠ⱼ P(nᵢ + 1, t) dt.

    Below a lower bound on t, the integrand is negligible. Above an upper bound every P is 1, so the integral has a
    closed form. Between the bounds it is found by Gauss-Legendre quadrature in √t.
    """
    symbols = len(counts)
    largest_count = counts.max()
    low = max(np.sqrt(max(largest_count - symbols, 0)) - MARGIN, 0)
    high = np.sqrt(largest_count + 2) + MARGIN
    nodes, weights = _gauss_legendre(QUADRATURE_NODES + symbols)
    root_t = low + (high - low) * (nodes + 1) / 2

    p = scipy.special.gammainc([counts[:, None] + 1, counts[:, None] + 2], root_t**2)
    log_p_plus_1, log_p_plus_2 = np.log(np.maximum(p, np.finfo(float).tiny))  # each is (symbols, nodes)
    # The integral above the upper bound is high⁻²ᵏ / k, which may be too small for a float. So every term is divided
    # by it, and it becomes the 1 that is added below.
    log_measure = np.log(symbols * (high - low) * weights / root_t) - 2 * symbols * np.log(root_t / high)
    integrals = 1 + np.exp(log_measure + log_p_plus_1.sum(axis=0) - log_p_plus_1 + log_p_plus_2).sum(axis=1)
    unnormalised = (counts + 1) * integrals
    return unnormalised / unnormalised.sum()


@cache
def _gauss_legendre(nodes: int) -> tuple[Floats, Floats]:
    return np.polynomial.legendre.leggauss(nodes)


def markov_chain(past: ObservedCodes) -> Floats:
    """Predict a Markov chain. Its rows are independent, so only what has followed the present symbol counts."""
    successors = past.codes[1:][past.codes[:-1] == past.codes[-1]]
    return next_symbol(np.bincount(successors, minlength=past.symbols))


def gaussian_noise(past: ObservedCodes) -> Floats:
    """Predict independent Gaussian draws, whose mean and σ are unknown."""
    return _next_draw(past.centres, 0.0, past)


def brownian_motion(past: ObservedCodes) -> Floats:
    """Predict a walk of independent Gaussian steps, whose drift and σ are unknown."""
    values = past.centres
    return _next_draw(np.diff(values), values[-1], past)


def ornstein_uhlenbeck(past: ObservedCodes) -> Floats:
    """Predict x′ = a·x + b + σ·ε by Bayesian linear regression, with a prior that is flat in a, b and log σ."""
    values = past.centres
    pairs = len(values) - 1
    degrees = pairs - 2  # of freedom, after fitting a and b
    if degrees < 1 or np.ptp(past.codes[:-1]) == 0:
        return _no_posterior(past)
    centred = values - values[:-1].mean()
    successors = values[1:]
    sum_of_squares = centred[:-1] @ centred[:-1]
    fitted = successors.mean() + centred * (centred[:-1] @ successors) / sum_of_squares  # the mean after each state
    variance = np.sum((successors - fitted[:-1]) ** 2) / degrees
    leverage = 1 / pairs + centred[-1] ** 2 / sum_of_squares
    return _student_predictive(degrees, fitted[-1], variance, leverage, past.digits)


def _next_draw(draws: Floats, offset: float, past: ObservedCodes) -> Floats:
    """Predict ``offset`` plus one more Gaussian draw, with a prior that is flat in the mean and in log σ."""
    if len(draws) < 2:
        return _no_posterior(past)
    return _student_predictive(len(draws) - 1, offset + draws.mean(), draws.var(ddof=1), 1 / len(draws), past.digits)


def _no_posterior(past: ObservedCodes) -> Floats:
    """Give every code the same weight. A flat prior has no proper posterior until the past determines a fit."""
    return np.ones(past.symbols)


def _student_predictive(degrees: int, location: float, variance: float, leverage: float, digits: int) -> Floats:
    """Give a regression's posterior predictive: Student's t, with the squared scale ``variance`` · (1 + ``leverage``).

    Rounded values may fit exactly by chance, so the residuals' variance is taken to be at least that of rounding.
    """
    scale = np.sqrt(max(variance, rounding_variance(digits)) * (1 + leverage))
    return student_on_bins(degrees, location, scale, grid_edges(digits))


def student_on_bins(degrees: float, location: float, scale: float, edges: Floats) -> Floats:
    """Give the probability of each bin under Student's t, renormalised to sum to 1 over the bins.

    A distribution that lies wholly outside the bins puts all its probability in the nearest bin.
    """
    z = (edges - location) / scale
    tail = scipy.special.stdtr(degrees, -np.abs(z))  # the nearer tail keeps its relative precision
    holds_location = (z[:-1] < 0) & (z[1:] >= 0)
    mass = np.where(holds_location, 1 - tail[:-1] - tail[1:], np.abs(np.diff(tail)))
    if not mass.any():
        mass[0 if location < edges[0] else -1] = 1
    return mass / mass.sum()


# Listed by the system's name and not by its class, since a subclass of one of these systems may follow another law.
POSTERIORS: dict[str, Callable[[ObservedCodes], Floats]] = {
    "markov": markov_chain,
    "brownian": brownian_motion,
    "ou": ornstein_uhlenbeck,
    "gaussian_noise": gaussian_noise,
}
