"""A predictor that knows the law and the scale but sees only the digits. Its loss is the price of rounding."""

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.laws import Gaussian, on_grid
from icldyn.dynamics.serialisation import Scale, cell_width, grid_edges
from icldyn.dynamics.systems import Iterated, Lorenz, MarkovChain, System, WhiteNoise
from icldyn.errors import InputError
from icldyn.forecasters.forecast import Forecast, Observed

# The filter tracks this many parts of a bin, each by enough points that a map of slope 4 leaves no part unvisited.
PARTS, POINTS_PER_PART = 8, 4
ENSEMBLE, INFLATION = 64, 1.03


def has_oracle(system: System) -> bool:
    return isinstance(system, MarkovChain | Iterated | Lorenz | WhiteNoise)


def oracle(observed: Observed, system: System, scale: Scale, transition_matrix: Floats | None = None) -> Forecast:
    """The law of each state given the digits before it. Where state 0 is a point, it is given a uniform law."""
    if isinstance(system, MarkovChain):
        if transition_matrix is None:
            raise ValueError("the oracle of a Markov chain needs the series' transition matrix")
        return Forecast(np.vstack([np.ones(observed.symbols), transition_matrix[observed.codes[:-1]]]))
    if isinstance(system, Iterated):
        return _grid_filter(observed, system, scale)
    if isinstance(system, Lorenz):
        return _ensemble_filter(observed, system, scale)
    if isinstance(system, WhiteNoise):
        law = on_grid(system.simulate(0).law.scaled(scale), grid_edges(observed.digits))[0]
        return Forecast(np.tile(law, (len(observed.codes), 1)))
    raise InputError(
        f"the oracle has no filter for {type(system).__name__}; it has one for each of MarkovChain, Iterated, Lorenz "
        "and WhiteNoise"
    )


def _grid_filter(observed: Observed, system: Iterated, scale: Scale) -> Forecast:
    """Bayes' rule on where in its bin each state lies."""
    codes, cell, edges = observed.codes, cell_width(observed.digits), grid_edges(observed.digits)
    offsets = (np.arange(PARTS * POINTS_PER_PART) + 0.5) / (PARTS * POINTS_PER_PART)
    weights, belief = np.ones((len(codes), observed.symbols)), np.ones(len(offsets))
    for state in range(1, len(codes)):
        law = system.transition(scale.invert((codes[state - 1] + offsets) * cell)).scaled(scale)
        # Each point stands for the stretch up to its neighbours, which a deterministic law would leave empty.
        law = Gaussian(law.mean, np.maximum(law.sigma, np.maximum(np.abs(np.gradient(law.mean)) / 2, cell / 100)))
        weights[state] = belief / belief.sum() @ on_grid(law, edges)
        parts = belief @ law.between((codes[state] + np.arange(PARTS + 1) / PARTS) * cell)
        belief = np.repeat(parts / parts.sum() if parts.any() else np.ones(PARTS), POINTS_PER_PART)
    return Forecast(weights)


def _ensemble_filter(observed: Observed, system: Lorenz, scale: Scale) -> Forecast:
    """An ensemble Kalman filter for the hidden y and z, which treats rounding as noise. It is close to Bayes' rule."""
    rng, x = np.random.default_rng(0), scale.invert(observed.centres)
    noise = (cell_width(observed.digits) / scale.slope) ** 2 / 12
    members = np.array([rng.uniform(*system.x0_range, ENSEMBLE), *np.full((ENSEMBLE, 2), (system.y0, system.z0)).T])
    mean, sigma = np.empty(len(x)), np.empty(len(x))
    for state, seen in enumerate(x):
        centre = members.mean(axis=1, keepdims=True)
        spread = members - centre
        covariance = spread @ spread[0][:, None] / (ENSEMBLE - 1)
        mean[state], sigma[state] = centre[0, 0], np.sqrt(covariance[0, 0])
        gain = covariance / (covariance[0] + noise)
        spread -= gain * spread[0] / (1 + np.sqrt(noise / (covariance[0] + noise)))  # the square-root update
        # A little jitter keeps the members apart where the flow contracts.
        jitter = 0.02 * np.sqrt(noise) * rng.standard_normal(members.shape)
        members = system.advance(centre + gain * (seen - centre[0]) + INFLATION * spread + jitter)
    return Forecast(Gaussian(mean, sigma).scaled(scale))
