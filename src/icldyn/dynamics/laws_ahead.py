"""The true distributions of several states ahead."""

import numpy as np
from numpy.random import Generator

from icldyn.arrays import Floats
from icldyn.dynamics.ahead import Ahead
from icldyn.dynamics.laws import on_grid
from icldyn.dynamics.serialisation import Scale, grid_edges
from icldyn.dynamics.series import Series
from icldyn.dynamics.systems import Iterated, MarkovChain, System, WhiteNoise

TRUE_PATHS = 20_000


def chain_ahead(matrix: Floats, symbol: int, steps: int) -> Ahead:
    return Ahead(np.array([np.linalg.matrix_power(matrix, step + 1)[symbol] for step in range(steps)]))


def noise_ahead(system: System, scale: Scale, digits: int, steps: int) -> Ahead:
    return Ahead(np.tile(on_grid(system.simulate(0).law.scaled(scale), grid_edges(digits))[0], (steps, 1)))


def iterated_ahead(system: Iterated, starts: Floats, scale: Scale, digits: int, steps: int, rng: Generator) -> Ahead:
    """A path from each start. Those that leave the system's domain are dropped, as such series are."""
    states = [starts]
    with np.errstate(all="ignore"):
        for _ in range(steps):
            states.append(np.asarray(system.step(states[-1], rng.standard_normal(len(starts)))))  # type: ignore[arg-type]
        paths = np.array(states[1:]).T
        survived = np.vectorize(system.contains)(paths).all(axis=1)
        return Ahead.of_values(scale.apply(paths[survived] if survived.any() else paths), digits)


def has_law_ahead(system: System) -> bool:
    return isinstance(system, MarkovChain | Iterated | WhiteNoise) and not system.deterministic


def law_ahead(system: System, series: Series, origin: int, steps: int, rng: Generator) -> Ahead:
    """The true law of the states from ``origin`` on, given the exact state before it."""
    if series.transition_matrix is not None:
        return chain_ahead(series.transition_matrix, series.codes[origin - 1], steps)
    if isinstance(system, Iterated):
        starts = np.full(TRUE_PATHS, series.values[origin - 1])
        return iterated_ahead(system, starts, series.scale, series.digits, steps, rng)
    return noise_ahead(system, series.scale, series.digits, steps)
