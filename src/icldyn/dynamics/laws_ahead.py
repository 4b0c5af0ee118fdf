"""The true distributions of a built-in system's states several steps ahead."""

import numpy as np
from numpy.random import Generator

from icldyn.arrays import Floats
from icldyn.dynamics.ahead import Ahead
from icldyn.dynamics.laws import on_grid
from icldyn.dynamics.serialisation import Scale, grid_edges
from icldyn.dynamics.series import Series
from icldyn.dynamics.systems import Iterated, MarkovChain, System, WhiteNoise

TRUE_PATHS = 20_000  # simulated paths, where the true distribution is estimated by sampling


def has_law_ahead(system: System) -> bool:
    """Say whether ``law_ahead`` applies to this system. A deterministic system is compared with its own trajectory."""
    return isinstance(system, MarkovChain | Iterated | WhiteNoise) and not system.deterministic


def law_ahead(system: System, series: Series, origin: int, steps: int, rng: Generator) -> Ahead:
    """Give the true distributions of ``steps`` states from state ``origin`` on, given the unrounded state before."""
    if series.transition_matrix is not None:
        return chain_ahead(series.transition_matrix, series.codes[origin - 1], steps)
    if isinstance(system, Iterated):
        starts = np.full(TRUE_PATHS, series.values[origin - 1])
        return iterated_ahead(system, starts, series.scale, series.digits, steps, rng)
    return noise_ahead(system, series.scale, series.digits, steps)


def chain_ahead(matrix: Floats, symbol: int, steps: int) -> Ahead:
    """Give a Markov chain's exact distributions after ``symbol``, from the powers of its transition matrix."""
    return Ahead(np.array([np.linalg.matrix_power(matrix, step)[symbol] for step in range(1, steps + 1)]))


def iterated_ahead(system: Iterated, starts: Floats, scale: Scale, digits: int, steps: int, rng: Generator) -> Ahead:
    """Simulate one path from each of ``starts``, which are in the system's own units, and count the paths.

    A path that leaves the system's domain is dropped, since ``System.simulate`` also discards a trajectory that leaves
    it. If every path leaves, all are kept.
    """
    states = [starts]
    with np.errstate(all="ignore"):
        for _ in range(steps):
            noise = rng.standard_normal(len(starts))
            states.append(np.asarray(system.step(states[-1], noise)))  # type: ignore[arg-type]
        paths = np.array(states[1:]).T  # (paths, steps)
        stays_in_domain = np.vectorize(system.contains)(paths).all(axis=1)
        if stays_in_domain.any():
            paths = paths[stays_in_domain]
        return Ahead.of_values(scale.apply(paths), digits)


def noise_ahead(system: System, scale: Scale, digits: int, steps: int) -> Ahead:
    """Repeat the law of white noise for each step. That law is the same at every state, and for every seed."""
    laws = system.simulate(seed=0).law.scaled(scale)
    probabilities = on_grid(laws, grid_edges(digits))[0]
    return Ahead(np.tile(probabilities, (steps, 1)))
