"""The definition of each built-in system. The defaults and the equation numbers are the first paper's.

In the formulas, x′ is the state after x, and z is a standard normal draw.
"""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from numpy.random import Generator

from icldyn.arrays import Floats
from icldyn.dynamics.laws import Gaussian, Uniform, point
from icldyn.dynamics.serialisation import MOST_SYMBOLS
from icldyn.dynamics.systems.base import LARGEST_VALUE, Iterated, System, Trajectory, WhiteNoise
from icldyn.dynamics.systems.chains import chain_trajectory
from icldyn.dynamics.systems.registry import SYSTEMS, built_in
from icldyn.errors import InputError

LONGEST_EULER_STEP = 0.02  # with a longer step, explicit Euler is unstable on the Lorenz system


@built_in("markov")
@dataclass(frozen=True)
class MarkovChain(System):
    """A chain of ``n_states`` symbols that starts at symbol 0.

    Each seed has its own transition matrix, whose rows are uniform draws divided by their sum.
    """

    title = "Markov chain"

    horizon: int = 1500
    n_states: int = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 2 <= self.n_states <= MOST_SYMBOLS:
            raise InputError(f"n_states must be 2 to {MOST_SYMBOLS}, not {self.n_states}")

    def draw(self, rng: Generator) -> Trajectory:
        matrix = rng.uniform(size=(self.n_states, self.n_states))
        matrix /= matrix.sum(axis=1, keepdims=True)
        thresholds = matrix.cumsum(axis=1)[:, :-1]  # each row's CDF, without its final 1
        symbols = [0]
        for uniform in rng.uniform(size=self.horizon - 1):
            symbols.append(int(np.searchsorted(thresholds[symbols[-1]], uniform)))
        return chain_trajectory(np.array(symbols, dtype=float), matrix)


def is_chain(name: str) -> bool:
    """Say whether this names a built-in system whose states are symbols."""
    return name in SYSTEMS and issubclass(SYSTEMS[name], MarkovChain)


@built_in("brownian")
@dataclass(frozen=True)
class BrownianMotion(Iterated):
    """x′ = x + μ·dt + σ·√dt·z."""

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
    """x′ = x + drift + σ·x·√dt·z (Eq. 10).

    The drift is μ·dt in the authors' code and μ·x·dt in their text, and ``drift`` chooses between the two.
    """

    title = "Geometric Brownian motion"
    stationary = False

    dt: float = 0.2
    sigma: float = 0.6
    mu: float | None = None  # by default σ²/2
    x0: float = 10.0
    drift: Literal["authors", "text"] = "authors"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.x0 > 0:
            raise InputError(f"x0 must be above 0, not {self.x0}")

    @property
    def _mu_dt(self) -> float:
        mu = self.sigma**2 / 2 if self.mu is None else self.mu
        return mu * self.dt

    def first(self, rng: Generator) -> float:
        return self.x0

    def step(self, x: float, z: float) -> float:
        drift = self._mu_dt * x if self.drift == "text" else self._mu_dt
        return x + drift + self.sigma * x * math.sqrt(self.dt) * z

    def transition(self, x: Floats) -> Gaussian:
        drift = self._mu_dt * x if self.drift == "text" else self._mu_dt
        return Gaussian(x + drift, self.sigma * np.abs(x) * math.sqrt(self.dt))

    def contains(self, x: float) -> bool:
        return 0 < x < LARGEST_VALUE


@dataclass(frozen=True)
class Logistic(Iterated):
    """The base of the two logistic maps: f(x) = r·x·(1 − x), on the domain (0, 1)."""

    r: float = 3.9

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.r <= 4:
            raise InputError(f"r must be 1 to 4, not {self.r}")

    def step(self, x: float, z: float) -> float:
        return self.r * x * (1 - x)

    def contains(self, x: float) -> bool:
        return 0 < x < 1


@built_in("noisy_logistic")
@dataclass(frozen=True)
class NoisyLogisticMap(Logistic):
    """x′ = f(x + σ·z). Its law is taken to be the Gaussian that linearising f gives (Eq. 1).

    As in the authors' series, state 0 is one step after ``x0``.
    """

    title = "Noisy logistic map"

    sigma: float = 0.0136
    x0: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.x0 < 1:
            raise InputError(f"x0 must be between 0 and 1, not {self.x0}")

    def first(self, rng: Generator) -> float:
        return self.step(self.x0, rng.standard_normal())

    def step(self, x: float, z: float) -> float:
        return super().step(x + self.sigma * z, 0)

    def transition(self, x: Floats) -> Gaussian:
        return Gaussian(self.r * x * (1 - x), np.abs(self.sigma * self.r * (1 - 2 * x)))


@built_in("logistic")
@dataclass(frozen=True)
class LogisticMap(Logistic):
    """x′ = f(x), from a start that is uniform on (0, 1)."""

    title = "Logistic map"
    deterministic = True

    def first(self, rng: Generator) -> float:
        return rng.uniform()

    def transition(self, x: Floats) -> Gaussian:
        return point(self.r * x * (1 - x))


@built_in("lorenz")
@dataclass(frozen=True)
class Lorenz(System):
    """The x coordinate of the Lorenz system, sampled every ``dt``. The coordinates y and z are hidden.

    Explicit Euler is unstable with a step of 0.1, so it takes ``substeps`` shorter steps from one sample to the next.
    """

    title = "Lorenz system"
    deterministic = True
    x0_range: ClassVar[tuple[float, float]] = (0.0, 0.3)  # each seed draws its first x uniformly from this range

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
        is_stable = self.integrator == "adaptive" or self.dt / self.substeps <= LONGEST_EULER_STEP
        if not is_stable:
            raise InputError(
                f"substeps must be at least dt / {LONGEST_EULER_STEP} for explicit Euler to be stable, "
                f"not {self.substeps}"
            )

    def velocity(self, state: Floats) -> Floats:
        """Give the time derivative of ``state``, whose first axis holds x, y and z."""
        x, y, z = state
        return np.array([self.sigma * (y - x), x * (self.rho - z) - y, x * y - self.beta * z])

    def advance(self, state: Floats) -> Floats:
        """Integrate for the time ``dt``. ``state`` is (3,), or (3, members) for an ensemble."""
        if self.integrator == "adaptive":
            from scipy.integrate import solve_ivp  # slow to import, and rarely wanted

            def flat_velocity(_time: float, flat_state: Floats) -> Floats:
                return self.velocity(flat_state.reshape(state.shape)).ravel()

            solution = solve_ivp(flat_velocity, (0, self.dt), state.ravel(), method="DOP853", rtol=1e-9, atol=1e-9)
            return solution.y[:, -1].reshape(state.shape)
        for _ in range(self.substeps):
            state = state + self.dt / self.substeps * self.velocity(state)
        return state

    def draw(self, rng: Generator) -> Trajectory:
        states: list[Floats] = [np.array([rng.uniform(*self.x0_range), self.y0, self.z0])]
        while len(states) < self.horizon:
            states.append(self.advance(states[-1]))
        values = np.array(states)[:, 0]
        if not np.isfinite(values).all():  # the integrator is at fault, so a draw from another start would not help
            raise InputError(f"{self} diverged; raise its substeps")
        return Trajectory(values, point(values))


@built_in("ou")
@dataclass(frozen=True)
class OrnsteinUhlenbeck(Iterated):
    """x′ = x − θ·x·dt + σ·√dt·z."""

    title = "Ornstein-Uhlenbeck"

    dt: float = 0.2
    sigma: float = 0.8
    theta: float = 0.5
    x0: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.theta * self.dt < 2:
            raise InputError(f"theta must be below 2 / dt for the steps to be stable, not {self.theta}")

    def first(self, rng: Generator) -> float:
        return self.x0

    def step(self, x: float, z: float) -> float:
        return x - self.theta * x * self.dt + self.sigma * math.sqrt(self.dt) * z

    def transition(self, x: Floats) -> Gaussian:
        return Gaussian((1 - self.theta * self.dt) * x, np.full_like(x, self.sigma * math.sqrt(self.dt)))


@built_in("gaussian_noise")
@dataclass(frozen=True)
class GaussianNoise(WhiteNoise):
    """Independent standard normal draws."""

    title = "Gaussian white noise"

    def draw(self, rng: Generator) -> Trajectory:
        return Trajectory(rng.standard_normal(self.horizon), Gaussian(np.zeros(self.horizon), np.ones(self.horizon)))


@built_in("uniform_noise")
@dataclass(frozen=True)
class UniformNoise(WhiteNoise):
    """Independent uniform draws from [0, 1)."""

    title = "Uniform white noise"

    def draw(self, rng: Generator) -> Trajectory:
        return Trajectory(rng.uniform(size=self.horizon), unit_uniform(self.horizon))


def unit_uniform(states: int) -> Uniform:
    """Give each of so many states the uniform law on [0, 1), whose mean is ½ and whose σ is 1/√12."""
    return Uniform(np.full(states, 0.5), np.full(states, 12**-0.5))
