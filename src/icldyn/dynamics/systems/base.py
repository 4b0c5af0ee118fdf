"""The base classes of the built-in systems, and how a system is simulated from a seed."""

import zlib
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from icldyn.arrays import Floats
from icldyn.dynamics.laws import Gaussian, Law
from icldyn.errors import InputError

MAX_ATTEMPTS = 2000  # draws of one seed, before a system that keeps diverging is refused
MOST_STATES = 1_000_000  # in a trajectory
LARGEST_VALUE = 1e150  # a larger state counts as diverged, well before its square would overflow
POSITIVE_PARAMETERS = ("dt", "sigma", "substeps", "theta")  # checked in every system that has them


@dataclass(frozen=True)
class Trajectory:
    """A simulated series and its true law, in the system's own units."""

    values: Floats  # (states,)
    law: Law  # row t is the distribution of state t, given the states before it
    attempts: int = 1  # how many trajectories were drawn, up to this one that stayed in the system's domain
    transition_matrix: Floats | None = None  # only of a Markov chain


@dataclass(frozen=True)
class System:
    """A system whose dataclass fields are its parameters. A subclass defines ``title`` and ``draw``.

    A system is always simulated for ``horizon`` states, however many of them are used. So a short series is a prefix
    of a longer series with the same seed.
    """

    title: ClassVar[str]  # as figures show it
    deterministic: ClassVar[bool] = False
    stationary: ClassVar[bool] = True  # False for a random walk, whose values settle into no distribution

    horizon: int = 1000

    def __post_init__(self) -> None:
        if not 2 <= self.horizon <= MOST_STATES:
            raise InputError(f"horizon must be 2 to {MOST_STATES:,}, not {self.horizon}")
        for name in POSITIVE_PARAMETERS:
            if hasattr(self, name) and not getattr(self, name) > 0:
                raise InputError(f"{name} must be above 0, not {getattr(self, name)}")

    def draw(self, rng: Generator) -> Trajectory | None:
        """Draw one trajectory of ``horizon`` states. Return None if it leaves the system's domain."""
        raise NotImplementedError

    def simulate(self, seed: int) -> Trajectory:
        """Draw trajectories until one is finite and stays in the domain, and return that one.

        The random numbers depend on the class's name, the seed and the attempt. They do not depend on the parameters.
        """
        class_hash = zlib.crc32(type(self).__name__.encode())
        for attempt in range(1, MAX_ATTEMPTS + 1):
            trajectory = self.draw(np.random.default_rng([class_hash, seed, attempt]))
            if trajectory is not None and np.isfinite(trajectory.values).all():
                return replace(trajectory, attempts=attempt)
        raise InputError(
            f"{self} diverged in all {MAX_ATTEMPTS} draws of seed {seed}; lower its noise, step or horizon"
        )


@dataclass(frozen=True)
class Iterated(System):
    """A system of one variable whose next state depends only on the present state and on fresh noise.

    A subclass defines ``first``, ``step`` and ``transition``. State 0 counts as known, so its law is a point mass.
    """

    def first(self, rng: Generator) -> float:
        """Give state 0."""
        raise NotImplementedError

    def step(self, x: float, z: float) -> float:
        """Give the state after ``x``, where ``z`` is a standard normal draw. It must work on arrays too."""
        raise NotImplementedError

    def transition(self, x: Floats) -> Gaussian:
        """Give the law of the next state, after each state in ``x``."""
        raise NotImplementedError

    def contains(self, x: float) -> bool:
        """Say whether the state ``x`` is in the system's domain."""
        return abs(x) < LARGEST_VALUE

    def draw(self, rng: Generator) -> Trajectory | None:
        states = [self.first(rng)]
        for z in rng.standard_normal(self.horizon - 1).tolist():
            states.append(self.step(states[-1], z))
            if not self.contains(states[-1]):
                return None
        values = np.array(states)
        later_law = self.transition(values[:-1])
        law = Gaussian(np.r_[values[0], later_law.mean], np.r_[0.0, later_law.sigma])
        return Trajectory(values, law)


@dataclass(frozen=True)
class WhiteNoise(System):
    """A system whose law is the same at every state of every trajectory."""
