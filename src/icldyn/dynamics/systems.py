"""The built-in systems, each with its simulator and its true transition law. Defaults are the paper's."""

import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal, TypeVar

import numpy as np
from numpy.random import Generator

from icldyn.arrays import Floats
from icldyn.dynamics.laws import Categorical, Gaussian, Law, Uniform, point
from icldyn.dynamics.serialisation import MOST_SYMBOLS
from icldyn.errors import InputError, Wording

MAX_ATTEMPTS = 2000
MOST_STATES = 1_000_000
# The paper's claims are about these alone, whatever else is built in.
PAPER_SYSTEMS = (
    "markov",
    "brownian",
    "gbm",
    "noisy_logistic",
    "logistic",
    "lorenz",
    "ou",
    "gaussian_noise",
    "uniform_noise",
)


@dataclass(frozen=True)
class Trajectory:
    """``law`` row t is the distribution of state t given the past. ``attempts`` counts the draws it took."""

    values: Floats
    law: Law
    attempts: int = 1
    transition_matrix: Floats | None = None


@dataclass(frozen=True)
class System:
    """A system's fields are its parameters. It is always simulated for ``horizon`` states, however many are used."""

    title: ClassVar[str]
    deterministic: ClassVar[bool] = False
    stationary: ClassVar[bool] = True

    horizon: int = 1000

    def __post_init__(self) -> None:
        self._require("horizon", 2 <= self.horizon <= MOST_STATES, f"2 to {MOST_STATES:,}")
        for name in ("dt", "sigma", "substeps", "theta"):
            self._require(name, getattr(self, name, 1) > 0, "above 0")

    def _require(self, name: str, holds: bool, rule: Wording) -> None:
        if not holds:
            raise InputError(f"{name} must be {rule}, not {getattr(self, name)}")

    def draw(self, rng: Generator) -> Trajectory | None:
        """One trajectory, or None if it left the system's domain."""
        raise NotImplementedError

    def simulate(self, seed: int) -> Trajectory:
        """The first draw that stays in the domain, from streams that depend only on the system's kind and the seed."""
        kind = zlib.crc32(type(self).__name__.encode())
        for attempt in range(1, MAX_ATTEMPTS + 1):
            drawn = self.draw(np.random.default_rng([kind, seed, attempt]))
            if drawn is not None and np.isfinite(drawn.values).all():
                return Trajectory(drawn.values, drawn.law, attempt, drawn.transition_matrix)
        raise InputError(
            f"{self} diverged in all {MAX_ATTEMPTS} draws of seed {seed}; lower its noise, step or horizon"
        )


# In the order of their definitions, which is their order in figures and tables.
SYSTEMS: dict[str, type[System]] = {}
Kind = TypeVar("Kind", bound=type[System])


def built_in(name: str) -> Callable[[Kind], Kind]:
    """Enter a class in ``SYSTEMS`` under the name that settings use. Every field must have a default.

    The class's name seeds its random streams, so renaming the class changes its series.
    """

    def register(kind: Kind) -> Kind:
        if name in SYSTEMS:
            raise ValueError(f"the name {name} is taken by {SYSTEMS[name].__name__}; give {kind.__name__} another")
        SYSTEMS[name] = kind
        return kind

    return register


@built_in("markov")
@dataclass(frozen=True)
class MarkovChain(System):
    title = "Markov chain"

    horizon: int = 1500
    n_states: int = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("n_states", 2 <= self.n_states <= MOST_SYMBOLS, f"2 to {MOST_SYMBOLS}")

    def draw(self, rng: Generator) -> Trajectory:
        matrix = rng.uniform(size=(self.n_states, self.n_states))
        matrix /= matrix.sum(axis=1, keepdims=True)
        thresholds, states = matrix.cumsum(axis=1)[:, :-1], [0]
        for uniform in rng.uniform(size=self.horizon - 1):
            states.append(int(np.searchsorted(thresholds[states[-1]], uniform)))
        return chain_trajectory(np.array(states, dtype=float), matrix)


def is_chain(name: str) -> bool:
    """Whether this names a built-in system whose states are symbols."""
    return name in SYSTEMS and issubclass(SYSTEMS[name], MarkovChain)


def chain_trajectory(values: Floats, matrix: Floats) -> Trajectory:
    states = values.astype(int)
    rows = np.vstack([np.eye(len(matrix))[states[0]], matrix[states[:-1]]])
    return Trajectory(values, Categorical(rows), transition_matrix=matrix)


def stationary_distribution(matrix: Floats) -> Floats:
    """The left eigenvector of a row-stochastic matrix for eigenvalue 1."""
    values, vectors = np.linalg.eig(matrix.T)
    vector = vectors[:, np.argmin(np.abs(values - 1))].real
    return vector / vector.sum()


@dataclass(frozen=True)
class Iterated(System):
    """A system whose next state depends on the present one alone. Its first state is known: a point."""

    def first(self, rng: Generator) -> float:
        raise NotImplementedError

    def step(self, x: float, z: float) -> float:
        """The next state, given a standard normal draw."""
        raise NotImplementedError

    def transition(self, x: Floats) -> Gaussian:
        """The law of the state after each of ``x``."""
        raise NotImplementedError

    def contains(self, x: float) -> bool:
        return abs(x) < 1e150

    def draw(self, rng: Generator) -> Trajectory | None:
        states = [self.first(rng)]
        for z in rng.standard_normal(self.horizon - 1).tolist():
            states.append(self.step(states[-1], z))
            if not self.contains(states[-1]):
                return None
        values = np.array(states)
        after = self.transition(values[:-1])
        return Trajectory(values, Gaussian(np.r_[values[0], after.mean], np.r_[0.0, after.sigma]))


@built_in("brownian")
@dataclass(frozen=True)
class BrownianMotion(Iterated):
    title = "Brownian motion"
    stationary = False

    dt: float = 0.2
    sigma: float = 0.8
    mu: float = 0.0
    x0: float = 0.0

    def first(self, rng: Generator) -> float:
        return self.x0

    def step(self, x: float, z: float) -> float:
        return x + self.mu * self.dt + self.sigma * math.sqrt(self.dt) * z

    def transition(self, x: Floats) -> Gaussian:
        return Gaussian(x + self.mu * self.dt, np.full_like(x, self.sigma * math.sqrt(self.dt)))


@built_in("gbm")
@dataclass(frozen=True)
class GeometricBrownianMotion(Iterated):
    """Eq. 10. The authors' code adds μ·dt where their text has μ·x·dt; ``mu`` defaults to σ²/2."""

    title = "Geometric Brownian motion"
    stationary = False

    dt: float = 0.2
    sigma: float = 0.6
    mu: float | None = None
    x0: float = 10.0
    drift: Literal["authors", "text"] = "authors"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("x0", self.x0 > 0, "above 0")

    @property
    def _rate(self) -> float:
        return (self.sigma**2 / 2 if self.mu is None else self.mu) * self.dt

    def first(self, rng: Generator) -> float:
        return self.x0

    def step(self, x: float, z: float) -> float:
        return x + self._rate * (x if self.drift == "text" else 1) + self.sigma * x * math.sqrt(self.dt) * z

    def transition(self, x: Floats) -> Gaussian:
        mean = x + self._rate * (x if self.drift == "text" else 1)
        return Gaussian(mean, self.sigma * np.abs(x) * math.sqrt(self.dt))

    def contains(self, x: float) -> bool:
        return 0 < x < 1e150


@dataclass(frozen=True)
class Logistic(Iterated):
    """What the two logistic maps share: f(x) = r·x·(1 − x) on (0, 1)."""

    r: float = 3.9

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("r", 1 <= self.r <= 4, "1 to 4")

    def step(self, x: float, z: float) -> float:
        return self.r * x * (1 - x)

    def contains(self, x: float) -> bool:
        return 0 < x < 1


@built_in("noisy_logistic")
@dataclass(frozen=True)
class NoisyLogisticMap(Logistic):
    """x ← f(x + ε), with the linearised law of Eq. 1. As the authors' series do, it starts one step after ``x0``."""

    title = "Noisy logistic map"

    sigma: float = 0.0136
    x0: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("x0", 0 < self.x0 < 1, "between 0 and 1")

    def first(self, rng: Generator) -> float:
        return self.step(self.x0, rng.standard_normal())

    def step(self, x: float, z: float) -> float:
        return super().step(x + self.sigma * z, 0)

    def transition(self, x: Floats) -> Gaussian:
        return Gaussian(self.r * x * (1 - x), np.abs(self.sigma * self.r * (1 - 2 * x)))


@built_in("logistic")
@dataclass(frozen=True)
class LogisticMap(Logistic):
    title = "Logistic map"
    deterministic = True

    def first(self, rng: Generator) -> float:
        return rng.uniform()

    def transition(self, x: Floats) -> Gaussian:
        return point(self.r * x * (1 - x))


@built_in("lorenz")
@dataclass(frozen=True)
class Lorenz(System):
    """The x coordinate, sampled every ``dt``. Explicit Euler is unstable at 0.1, so it takes ``substeps``."""

    title = "Lorenz system"
    deterministic = True
    x0_range: ClassVar[tuple[float, float]] = (0.0, 0.3)

    dt: float = 0.1
    sigma: float = 10.0
    rho: float = 28.0
    beta: float = 8 / 3
    y0: float = 2.01
    z0: float = 23.02
    integrator: Literal["euler", "adaptive"] = "euler"
    substeps: int = 100

    def __post_init__(self) -> None:
        super().__post_init__()
        stable = self.integrator == "adaptive" or self.dt / self.substeps <= 0.02
        self._require("substeps", stable, "at least dt / 0.02 for explicit Euler to be stable")

    def velocity(self, state: Floats) -> Floats:
        x, y, z = state
        return np.array([self.sigma * (y - x), x * (self.rho - z) - y, x * y - self.beta * z])

    def advance(self, state: Floats) -> Floats:
        """(3, ...) states, one sample later."""
        if self.integrator == "adaptive":
            from scipy.integrate import solve_ivp  # slow to import, and rarely wanted

            def flow(_: float, flat: Floats) -> Floats:
                return self.velocity(flat.reshape(state.shape)).ravel()

            solution = solve_ivp(flow, (0, self.dt), state.ravel(), method="DOP853", rtol=1e-9, atol=1e-9)
            return solution.y[:, -1].reshape(state.shape)
        for _ in range(self.substeps):
            state = state + self.dt / self.substeps * self.velocity(state)
        return state

    def draw(self, rng: Generator) -> Trajectory:
        states: list[Floats] = [np.array([rng.uniform(*self.x0_range), self.y0, self.z0])]
        while len(states) < self.horizon:
            states.append(self.advance(states[-1]))
        values = np.array(states)[:, 0]
        if not np.isfinite(values).all():  # another x0 would fare no better
            raise InputError(f"{self} diverged; raise its substeps")
        return Trajectory(values, point(values))


@built_in("ou")
@dataclass(frozen=True)
class OrnsteinUhlenbeck(Iterated):
    title = "Ornstein-Uhlenbeck"

    dt: float = 0.2
    sigma: float = 0.8
    theta: float = 0.5
    x0: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("theta", self.theta * self.dt < 2, "below 2 / dt for the steps to be stable")

    def first(self, rng: Generator) -> float:
        return self.x0

    def step(self, x: float, z: float) -> float:
        return x - self.theta * x * self.dt + self.sigma * math.sqrt(self.dt) * z

    def transition(self, x: Floats) -> Gaussian:
        return Gaussian((1 - self.theta * self.dt) * x, np.full_like(x, self.sigma * math.sqrt(self.dt)))


@dataclass(frozen=True)
class WhiteNoise(System):
    """A system whose law is the same at every state of every trajectory."""


@built_in("gaussian_noise")
@dataclass(frozen=True)
class GaussianNoise(WhiteNoise):
    title = "Gaussian white noise"

    def draw(self, rng: Generator) -> Trajectory:
        return Trajectory(rng.standard_normal(self.horizon), Gaussian(np.zeros(self.horizon), np.ones(self.horizon)))


@built_in("uniform_noise")
@dataclass(frozen=True)
class UniformNoise(WhiteNoise):
    title = "Uniform white noise"

    def draw(self, rng: Generator) -> Trajectory:
        return Trajectory(rng.uniform(size=self.horizon), unit_uniform(self.horizon))


def unit_uniform(states: int) -> Uniform:
    return Uniform(np.full(states, 0.5), np.full(states, 12**-0.5))
