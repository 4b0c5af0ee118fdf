"""True distributions of the next state. Every field has one entry, or one row, for each number of a series."""

from dataclasses import dataclass

import numpy as np
import scipy

from icldyn.arrays import Floats
from icldyn.dynamics.serialisation import Scale, cell_width, chain_digits


@dataclass(frozen=True)
class Gaussian:
    """A point mass where ``sigma`` is 0."""

    mean: Floats
    sigma: Floats

    def scaled(self, scale: Scale) -> "Gaussian":
        return Gaussian(scale.apply(self.mean), self.sigma * scale.slope)

    def between(self, edges: Floats) -> Floats:
        """(states, bins): the probability of each interval [edge, next edge)."""
        offset, spread = edges - self.mean[:, None], self.sigma[:, None] > 0
        z = np.where(spread, offset / np.where(spread, self.sigma[:, None], 1), np.where(offset > 0, np.inf, -np.inf))
        # Work from the nearer tail, where the CDF keeps its relative precision.
        tail = scipy.special.ndtr(-np.abs(z))
        left, right = tail[:, :-1], tail[:, 1:]
        return np.where((z[:, :-1] < 0) & (z[:, 1:] >= 0), 1 - left - right, np.abs(right - left))


@dataclass(frozen=True)
class Uniform:
    mean: Floats
    sigma: Floats

    def scaled(self, scale: Scale) -> "Uniform":
        return Uniform(scale.apply(self.mean), self.sigma * scale.slope)

    def between(self, edges: Floats) -> Floats:
        return np.diff(np.clip(0.5 + (edges - self.mean[:, None]) / (np.sqrt(12) * self.sigma[:, None]), 0, 1))


@dataclass(frozen=True)
class Categorical:
    """``probabilities`` is (states, symbols). Symbol k stands in the middle of bin k."""

    probabilities: Floats

    @property
    def _positions(self) -> Floats:
        symbols = self.probabilities.shape[1]
        return (np.arange(symbols) + 0.5) * cell_width(chain_digits(symbols))

    @property
    def mean(self) -> Floats:
        return (self.probabilities * self._positions).sum(axis=1)

    @property
    def sigma(self) -> Floats:
        return np.sqrt((self.probabilities * (self._positions - self.mean[:, None]) ** 2).sum(axis=1))

    def scaled(self, scale: Scale) -> "Categorical":
        return self

    def between(self, edges: Floats) -> Floats:
        return self.probabilities @ ((edges[:-1] <= self._positions[:, None]) & (self._positions[:, None] < edges[1:]))


@dataclass(frozen=True)
class Binned:
    """Any law, by its moments and its mass in each bin of one grid: (states, 10**digits)."""

    mean: Floats
    sigma: Floats
    mass: Floats

    def scaled(self, scale: Scale) -> "Binned":
        return Binned(scale.apply(self.mean), self.sigma * scale.slope, self.mass)

    def between(self, edges: Floats) -> Floats:
        if len(edges) != self.mass.shape[1] + 1:
            raise ValueError(f"the law is known on {self.mass.shape[1]} bins, not on {len(edges) - 1}")
        return self.mass.copy()


Law = Gaussian | Uniform | Categorical | Binned
LAWS = {law.__name__: law for law in (Gaussian, Uniform, Categorical, Binned)}


def point(values: Floats) -> Gaussian:
    return Gaussian(values, np.zeros_like(values))


def rows_of(law: Law, rows: slice) -> Law:
    return type(law)(**{name: array[rows] for name, array in vars(law).items()})


def on_grid(law: Law, edges: Floats) -> Floats:
    """The law on bins by its CDF, renormalised. One that misses them altogether falls in the nearest."""
    mass = law.between(edges)
    lost = np.flatnonzero(mass.sum(axis=1) == 0)
    mass[lost, np.where(law.mean[lost] < edges[0], 0, -1)] = 1
    return mass / mass.sum(axis=1, keepdims=True)
