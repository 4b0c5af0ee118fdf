"""Transition laws: the true distribution of each state of a series, given the states before it.

One object holds the laws of a whole series, so each field has an entry or a row for each state. With several variables
it has one for each number of the stream. Every kind of law has:

mean, sigma     Each state's mean and standard deviation, (states,).
scaled(scale)   The same laws on the scaled axis.
between(edges)  Each state's probability in each interval [edge, next edge), (states, intervals).

The names of the classes and of their fields are written into series files.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from icldyn.arrays import Floats
from icldyn.dynamics.serialisation import Scale, cell_width, chain_digits


@dataclass(frozen=True)
class Gaussian:
    """Normal laws. A ``sigma`` of 0 makes a point mass, which is the law of a deterministic system."""

    mean: Floats
    sigma: Floats

    def scaled(self, scale: Scale) -> "Gaussian":
        return Gaussian(scale.apply(self.mean), self.sigma * scale.slope)

    def between(self, edges: Floats) -> Floats:
        offset = edges - self.mean[:, None]
        has_noise = self.sigma[:, None] > 0
        point_z = np.where(offset > 0, np.inf, -np.inf)
        z = np.where(has_noise, offset / np.where(has_noise, self.sigma[:, None], 1), point_z)
        # Work from the nearer tail, where the CDF keeps its relative precision.
        tail = scipy.special.ndtr(-np.abs(z))
        left_tail, right_tail = tail[:, :-1], tail[:, 1:]
        holds_mean = (z[:, :-1] < 0) & (z[:, 1:] >= 0)
        return np.where(holds_mean, 1 - left_tail - right_tail, np.abs(right_tail - left_tail))


@dataclass(frozen=True)
class Uniform:
    """Uniform laws, each on an interval of width √12·σ around its mean."""

    mean: Floats
    sigma: Floats

    def scaled(self, scale: Scale) -> "Uniform":
        return Uniform(scale.apply(self.mean), self.sigma * scale.slope)

    def between(self, edges: Floats) -> Floats:
        width = np.sqrt(12) * self.sigma[:, None]
        cdf = np.clip(0.5 + (edges - self.mean[:, None]) / width, 0, 1)
        return np.diff(cdf)


@dataclass(frozen=True)
class Categorical:
    """The laws of a chain. Symbol k lies at the centre of cell k, so these laws are always on the scaled axis."""

    probabilities: Floats  # (states, symbols)

    @property
    def _positions(self) -> Floats:
        """Each symbol's place on the scaled axis."""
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
        positions = self._positions[:, None]
        in_interval = (edges[:-1] <= positions) & (positions < edges[1:])  # (symbols, intervals)
        return self.probabilities @ in_interval


@dataclass(frozen=True)
class Binned:
    """Laws of any shape, such as a user's. They are known only by their moments and their probability in each cell."""

    mean: Floats
    sigma: Floats
    mass: Floats  # (states, 10**digits): on the cells of the scaled axis, even before the moments are scaled

    def scaled(self, scale: Scale) -> "Binned":
        return Binned(scale.apply(self.mean), self.sigma * scale.slope, self.mass)

    def between(self, edges: Floats) -> Floats:
        if len(edges) != self.mass.shape[1] + 1:
            raise ValueError(f"the law is known on {self.mass.shape[1]} bins, not on {len(edges) - 1}")
        return self.mass.copy()


Law = Gaussian | Uniform | Categorical | Binned
LAWS = {law_class.__name__: law_class for law_class in (Gaussian, Uniform, Categorical, Binned)}


def point(values: Floats) -> Gaussian:
    """Make laws that are point masses at these values."""
    return Gaussian(values, np.zeros_like(values))


def rows_of(law: Law, rows: slice) -> Law:
    """Keep the laws of some states only."""
    return type(law)(**{name: array[rows] for name, array in vars(law).items()})


def on_grid(law: Law, edges: Floats) -> Floats:
    """Give each state's probability in each bin, renormalised to sum to 1 over the bins: (states, bins).

    A law that lies wholly outside the bins puts all its probability in the nearest bin.
    """
    mass = law.between(edges)
    off_grid = np.flatnonzero(mass.sum(axis=1) == 0)
    nearest_bin = np.where(law.mean[off_grid] < edges[0], 0, -1)
    mass[off_grid, nearest_bin] = 1
    return mass / mass.sum(axis=1, keepdims=True)
