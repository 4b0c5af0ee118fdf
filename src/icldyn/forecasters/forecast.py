"""What a baseline is given, and what it gives back."""

from dataclasses import dataclass, field

import numpy as np

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.laws import Gaussian, on_grid
from icldyn.dynamics.serialisation import decode, grid_edges

# The prediction before there is anything to fit: the mean and σ of a uniform law on [0, 10).
VAGUE_MEAN, VAGUE_SIGMA = 5.0, 10 / 12**0.5


@dataclass(frozen=True)
class Observed:
    """The digits that the language model saw. The prediction of state t may use ``codes[:t]`` only."""

    codes: Ints
    digits: int
    symbols: int  # codes run from 0 to symbols − 1

    @property
    def centres(self) -> Floats:
        return decode(self.codes, self.digits)


@dataclass(frozen=True)
class Forecast:
    """A distribution of each state: a Gaussian, or weights on the first codes, (states, symbols)."""

    distribution: Gaussian | Floats
    extras: dict[str, np.ndarray] = field(default_factory=dict)

    def probabilities(self, digits: int) -> Floats:
        """(states, 10**digits)."""
        if isinstance(self.distribution, Gaussian):
            return on_grid(self.distribution, grid_edges(digits))
        weights = np.pad(self.distribution.astype(float), ((0, 0), (0, 10**digits - self.distribution.shape[1])))
        return weights / weights.sum(axis=1, keepdims=True)
