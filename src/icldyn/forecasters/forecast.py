"""What a forecaster is given, and what it gives back."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.laws import Gaussian, on_grid
from icldyn.dynamics.prompts import View
from icldyn.dynamics.serialisation import decode, grid_edges
from icldyn.dynamics.series import Series
from icldyn.errors import InputError


@dataclass(frozen=True)
class Observed:
    """States as the language model saw them. Several variables are one stream, and each number counts as a state."""

    codes: Ints
    digits: int
    symbols: int  # codes run from 0 to symbols − 1
    chain: bool = False
    variables: int = 1

    @classmethod
    def of(cls, series: Series) -> "Observed":
        return cls.of_codes(series.codes, series.digits, series.symbols)

    @classmethod
    def of_codes(cls, codes: Ints, digits: int, symbols: int | None = None) -> "Observed":
        """``codes`` is (states,) or (states, variables)."""
        return cls(codes.ravel(), digits, symbols or 10**digits, bool(symbols), codes[0].size)

    def variable(self, index: int) -> "Observed":
        return replace(self, codes=self.codes[index :: self.variables].copy(), variables=1)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def centres(self) -> Floats:
        return decode(self.codes, self.digits)

    def before(self, state: int) -> "Observed":
        """A copy, since a view would still lead to the later states."""
        return replace(self, codes=self.codes[:state].copy())


class Normal(NamedTuple):
    mean: float
    sigma: float


# Of one state: a normal law on the scaled axis, or a weight on each code.
Prediction = Normal | Floats
# The prediction before there is anything to fit: the mean and σ of a uniform law on [0, 10).
VAGUE = Normal(5.0, 10 / 12**0.5)


def weights_of(prediction: Prediction, digits: int) -> Floats:
    if isinstance(prediction, Normal):
        return on_grid(Gaussian(*np.array([prediction]).T), grid_edges(digits))[0]
    return prediction / prediction.sum()


@dataclass(frozen=True, repr=False)
class Forecast:
    """A distribution of each state: a Gaussian, or weights on the first codes, (states, symbols)."""

    distribution: Gaussian | Floats
    extras: dict[str, np.ndarray] = field(default_factory=dict)
    # What it is of, where icldyn.predict has made it.
    digits: int = 0
    codes: Ints | None = None
    view: View = "joint"
    predictor: str = ""

    @property
    def state_shape(self) -> tuple[int, ...]:
        return () if self.codes is None else self.codes.shape[1:]

    def __len__(self) -> int:
        rows = self.distribution.mean if isinstance(self.distribution, Gaussian) else self.distribution
        return len(rows) // math.prod(self.state_shape)

    def __repr__(self) -> str:
        return f"Forecast(states={len(self)}, digits={self.digits})"

    def probabilities(self, temperature: float = 1.0) -> Floats:
        """In the shape of a language model's."""
        if temperature != 1:
            raise InputError("only a language model's predictions take a temperature; leave it out")
        return self.on_codes(self.digits).reshape(len(self), *self.state_shape, -1)

    def each_start(self) -> list["Forecast"]:
        """Of a forecaster that was trained from several random starts; or else itself."""
        laws = map(Gaussian, self.extras.get("starts/mean", ()), self.extras.get("starts/sigma", ()))
        return [*map(Forecast, laws)] or [self]

    def on_codes(self, digits: int) -> Floats:
        """(states, 10**digits)."""
        if isinstance(self.distribution, Gaussian):
            return on_grid(self.distribution, grid_edges(digits))
        weights = np.pad(self.distribution.astype(float), ((0, 0), (0, 10**digits - self.distribution.shape[1])))
        return weights / weights.sum(axis=1, keepdims=True)
