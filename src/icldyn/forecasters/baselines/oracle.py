"""A predictor that knows the law and the scale but sees only the digits. Its loss is the price of rounding."""

from typing import Any

import numpy as np
from numpy.random import Generator

from icldyn.arrays import Floats
from icldyn.dynamics.ahead import Ahead
from icldyn.dynamics.laws import Gaussian, on_grid
from icldyn.dynamics.laws_ahead import TRUE_PATHS, chain_ahead, iterated_ahead, noise_ahead
from icldyn.dynamics.serialisation import Scale, cell_width, grid_edges
from icldyn.dynamics.series import Series
from icldyn.dynamics.systems import SYSTEMS, Iterated, Lorenz, MarkovChain, System, WhiteNoise
from icldyn.errors import InputError
from icldyn.forecasters.forecast import Forecast, Observed
from icldyn.forecasters.forecaster import Baseline

# The filter tracks this many parts of a bin, each by enough points that a map of slope 4 leaves no part unvisited.
PARTS, POINTS_PER_PART = 8, 4
ENSEMBLE, INFLATION = 64, 1.03


def has_oracle(system: System) -> bool:
    return isinstance(system, MarkovChain | Iterated | Lorenz | WhiteNoise)


class Oracle(Baseline):
    """Of the series it reads the scale and a chain's matrix, and no value."""

    name, label, colour = "oracle", "oracle (rounding floor)", "#000000"
    runs_on, privileged = (), True

    def __init__(self, series: Series, system: str, parameters: dict[str, Any]) -> None:
        self._system, self._scale, self._matrix = SYSTEMS[system](**parameters), series.scale, series.transition_matrix
        if not has_oracle(self._system):
            raise InputError(
                f"the oracle has no filter for {type(self._system).__name__}; it has one for each of MarkovChain, "
                "Iterated, Lorenz and WhiteNoise"
            )

    def each_state(self, observed: Observed, first: int = 0) -> Forecast:
        """The law of each state given the digits before it. Where state 0 is a point, it is given a uniform law."""
        if isinstance(self._system, Lorenz):
            law = _ensemble_filter(observed, self._system, self._scale)[0]
            return Forecast(Gaussian(law.mean[first:], law.sigma[first:]))
        if isinstance(self._system, Iterated):
            return Forecast(_grid_filter(observed, self._system, self._scale)[0][first:])
        if self._matrix is not None:
            return Forecast(np.vstack([np.ones(observed.symbols), self._matrix[observed.codes[:-1]]])[first:])
        return Forecast(noise_ahead(self._system, self._scale, observed.digits, len(observed) - first).weights)

    def ahead(self, past: Observed, steps: int, paths: int, rng: Generator) -> Ahead:
        """From where the digits leave the present state. Its paths are cheap, so it draws more than were asked for."""
        system, scale = self._system, self._scale
        if isinstance(system, Lorenz):
            ensembles = [_ensemble_filter(past, system, scale)[1]]
            while len(ensembles) < steps:
                ensembles.append(system.advance(ensembles[-1]))
            return Ahead.of_values(scale.apply(np.array(ensembles)[:, 0].T), past.digits)
        if isinstance(system, Iterated):
            belief = _grid_filter(past, system, scale)[1]
            points = rng.choice(len(belief), TRUE_PATHS, p=belief / belief.sum()) + rng.uniform(size=TRUE_PATHS)
            starts = scale.invert((past.codes[-1] + points / len(belief)) * cell_width(past.digits))
            return iterated_ahead(system, starts, scale, past.digits, steps, rng)
        if self._matrix is not None:
            return chain_ahead(self._matrix, past.codes[-1], steps)
        return noise_ahead(system, scale, past.digits, steps)


def _grid_filter(observed: Observed, system: Iterated, scale: Scale) -> tuple[Floats, Floats]:
    """Bayes' rule on where in its bin each state lies. Returns each state's weights, and that belief about the last."""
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
    return weights, belief


def _ensemble_filter(observed: Observed, system: Lorenz, scale: Scale) -> tuple[Gaussian, Floats]:
    """An ensemble Kalman filter for the hidden y and z, which treats rounding as noise. It is close to Bayes' rule.

    Returns each state's law, and the ensemble of the state after the last.
    """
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
    return Gaussian(mean, sigma).scaled(scale), members
