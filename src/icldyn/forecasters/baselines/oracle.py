"""The oracle, which knows the system's law and the scale, but sees only the codes.

A code does not say where in its cell a state lies, so the oracle cannot predict the true law exactly. Its loss is the
*quantisation error*: what rounding to a few digits costs even if the law is known.
"""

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
from icldyn.forecasters.forecast import Forecast, ObservedCodes
from icldyn.forecasters.forecaster import Baseline

# The grid filter cuts a cell into slices, and tracks the probability that the state lies in each slice. A slice is
# represented by enough points that a map of slope 4, the logistic map's steepest, sends a point to every slice.
SLICES = 8
POINTS_PER_SLICE = 4
POINTS = SLICES * POINTS_PER_SLICE

# The ensemble Kalman filter.
MEMBERS = 64
INFLATION = 1.03  # multiplies the ensemble's spread at each step
JITTER = 0.02  # keeps the members apart where the flow contracts; in standard deviations of the rounding error


def has_oracle(system: System) -> bool:
    return isinstance(system, MarkovChain | Iterated | Lorenz | WhiteNoise)


class Oracle(Baseline):
    """The oracle of a built-in system. It reads the scale and a chain's matrix from ``series``, but not the values."""

    name = "oracle"
    label = "oracle (quantisation error)"
    colour = "#000000"
    runs_on = ()
    privileged = True

    def __init__(self, series: Series, system: str, parameters: dict[str, Any]) -> None:
        self._system = SYSTEMS[system](**parameters)
        self._scale = series.scale
        self._matrix = series.transition_matrix
        if not has_oracle(self._system):
            raise InputError(
                f"the oracle has no filter for {type(self._system).__name__}; it has one for each of MarkovChain, "
                "Iterated, Lorenz and WhiteNoise"
            )

    def each_state(self, observed: ObservedCodes, first: int = 0) -> Forecast:
        """Give the distribution of each state from ``first`` on, given the codes before it.

        For a chain or an ``Iterated`` system, state 0 gets a uniform distribution.
        """
        if isinstance(self._system, Lorenz):
            predictions, _ = _ensemble_filter(observed, self._system, self._scale)
            return Forecast(Gaussian(predictions.mean[first:], predictions.sigma[first:]))
        if isinstance(self._system, Iterated):
            weights, _ = _grid_filter(observed, self._system, self._scale)
            return Forecast(weights[first:])
        if self._matrix is not None:
            weights = np.vstack([np.ones(observed.symbols), self._matrix[observed.codes[:-1]]])
            return Forecast(weights[first:])
        return Forecast(noise_ahead(self._system, self._scale, observed.digits, len(observed) - first).weights)

    def ahead(self, past: ObservedCodes, steps: int, paths: int, rng: Generator) -> Ahead:
        """Run the system forward from the filter's belief about the latest state.

        The argument ``paths`` is ignored. The oracle's paths are cheap, so it draws a number of its own.
        """
        system = self._system
        scale = self._scale
        if isinstance(system, Lorenz):
            _, members = _ensemble_filter(past, system, scale)
            ensembles = [members]
            while len(ensembles) < steps:
                ensembles.append(system.advance(ensembles[-1]))
            x_paths = np.array(ensembles)[:, 0].T  # (members, steps)
            return Ahead.of_values(scale.apply(x_paths), past.digits)
        if isinstance(system, Iterated):
            _, belief = _grid_filter(past, system, scale)
            points = rng.choice(POINTS, TRUE_PATHS, p=belief / belief.sum())
            place_in_cell = (points + rng.uniform(size=TRUE_PATHS)) / POINTS
            starts = scale.invert((past.codes[-1] + place_in_cell) * cell_width(past.digits))
            return iterated_ahead(system, starts, scale, past.digits, steps, rng)
        if self._matrix is not None:
            return chain_ahead(self._matrix, past.codes[-1], steps)
        return noise_ahead(system, scale, past.digits, steps)


def _grid_filter(observed: ObservedCodes, system: Iterated, scale: Scale) -> tuple[Floats, Floats]:
    """Track where in its cell each state lies, by Bayesian filtering on a grid of points across the cell.

    Give each state's predicted weights, (states, codes), and the belief about the last state, (POINTS,).
    """
    codes = observed.codes
    cell = cell_width(observed.digits)
    edges = grid_edges(observed.digits)
    points_in_cell = (np.arange(POINTS) + 0.5) / POINTS
    least_sigma = cell / 100  # for where the map is flat
    weights = np.ones((len(codes), observed.symbols))
    belief = np.ones(POINTS)
    for state in range(1, len(codes)):
        previous_values = scale.invert((codes[state - 1] + points_in_cell) * cell)
        laws = system.transition(previous_values).scaled(scale)
        # A deterministic law would leave gaps between the images of the points. Widen each law to cover its gaps.
        half_gaps = np.abs(np.gradient(laws.mean)) / 2
        laws = Gaussian(laws.mean, np.maximum(laws.sigma, np.maximum(half_gaps, least_sigma)))
        weights[state] = belief / belief.sum() @ on_grid(laws, edges)

        # The new belief is the prediction, restricted to the cell of the observed code.
        slice_edges = (codes[state] + np.arange(SLICES + 1) / SLICES) * cell
        slice_mass = belief @ laws.between(slice_edges)
        slice_belief = slice_mass / slice_mass.sum() if slice_mass.any() else np.ones(SLICES)
        belief = np.repeat(slice_belief, POINTS_PER_SLICE)
    return weights, belief


def _ensemble_filter(observed: ObservedCodes, system: Lorenz, scale: Scale) -> tuple[Gaussian, Floats]:
    """Track the Lorenz system's x, and its hidden y and z, by a square-root ensemble Kalman filter.

    The filter treats rounding as noise in the observation of x, and is close to exact Bayesian filtering. Give each
    state's prediction on the scaled axis, and the ensemble for the state after the last one, (3, MEMBERS).
    """
    rng = np.random.default_rng(0)
    observations = scale.invert(observed.centres)
    noise_variance = (cell_width(observed.digits) / scale.slope) ** 2 / 12  # of rounding, in the system's units
    first_x = rng.uniform(*system.x0_range, MEMBERS)
    members = np.array([first_x, np.full(MEMBERS, system.y0), np.full(MEMBERS, system.z0)])
    means = np.empty(len(observations))
    sigmas = np.empty(len(observations))
    for state, observation in enumerate(observations):
        centre = members.mean(axis=1, keepdims=True)
        deviations = members - centre
        covariance_with_x = deviations @ deviations[0][:, None] / (MEMBERS - 1)  # (3, 1)
        means[state] = centre[0, 0]
        sigmas[state] = np.sqrt(covariance_with_x[0, 0])

        innovation_variance = covariance_with_x[0] + noise_variance
        gain = covariance_with_x / innovation_variance
        updated_centre = centre + gain * (observation - centre[0])
        deviations -= gain * deviations[0] / (1 + np.sqrt(noise_variance / innovation_variance))
        jitter = JITTER * np.sqrt(noise_variance) * rng.standard_normal(members.shape)
        members = system.advance(updated_centre + INFLATION * deviations + jitter)
    return Gaussian(means, sigmas).scaled(scale), members
