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
class ObservedCodes:
    """The codes of a series, which are all that a language model sees of it. They come with no true law and no scale.

    Several variables are flattened into one stream. Each number of the stream then counts as a state, in ``len``, in
    ``before`` and in a forecaster's methods.
    """

    codes: Ints  # (states,)
    digits: int
    symbols: int  # the number of possible codes: the size of a chain's alphabet, or else 10**digits
    chain: bool = False
    variables: int = 1

    @classmethod
    def of(cls, series: Series) -> "ObservedCodes":
        return cls.of_codes(series.codes, series.digits, series.symbols)

    @classmethod
    def of_codes(cls, codes: Ints, digits: int, symbols: int | None = None) -> "ObservedCodes":
        """Wrap codes of the shape (states,) or (states, variables). Give ``symbols`` only for a chain."""
        possible_codes = symbols if symbols else 10**digits
        return cls(codes.ravel(), digits, possible_codes, chain=bool(symbols), variables=codes[0].size)

    def variable(self, index: int) -> "ObservedCodes":
        """Keep the codes of one variable."""
        return replace(self, codes=self.codes[index :: self.variables].copy(), variables=1)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def centres(self) -> Floats:
        """The centre of each code's cell, on the scaled axis."""
        return decode(self.codes, self.digits)

    def before(self, state: int) -> "ObservedCodes":
        """Copy the states before this one. A NumPy view would expose the later states through its ``base``."""
        return replace(self, codes=self.codes[:state].copy())


class Normal(NamedTuple):
    """A normal distribution on the scaled axis."""

    mean: float
    sigma: float


# The prediction of one state: a normal distribution, or a weight for each code. The weights need not sum to 1.
Prediction = Normal | Floats
# What a forecaster predicts while it has too little to fit. It has the mean and σ of a uniform distribution on [0, 10).
VAGUE = Normal(5.0, 10 / 12**0.5)


def clip_to_axis(value: float) -> float:
    """Move a value that lies off the scaled axis to the nearer end."""
    return min(max(value, 0), 10)


def weights_of(prediction: Prediction, digits: int) -> Floats:
    """Turn a prediction into a probability for each code."""
    if isinstance(prediction, Normal):
        gaussian = Gaussian(np.array([prediction.mean], float), np.array([prediction.sigma], float))
        return on_grid(gaussian, grid_edges(digits))[0]
    return prediction / prediction.sum()


@dataclass(frozen=True, repr=False)
class Forecast:
    """A forecaster's predicted distribution of each state of a series.

    Attributes:
        distribution: Gaussians on the scaled axis, or weights of (states, codes) that need not sum to 1. With several
            variables, it has a row for each number of the stream.
        extras: further arrays that the forecaster wants stored, by name.
    """

    distribution: Gaussian | Floats
    extras: dict[str, np.ndarray] = field(default_factory=dict)
    # icldyn.predict sets these, to tell icldyn.score which series was predicted, and by what.
    digits: int = 0
    codes: Ints | None = None
    view: View = "joint"  # whether several variables were read as one stream, or each "alone"
    predictor: str = ""

    @property
    def state_shape(self) -> tuple[int, ...]:
        """() for one variable, or else (variables,)."""
        return () if self.codes is None else self.codes.shape[1:]

    def __len__(self) -> int:
        rows = self.distribution.mean if isinstance(self.distribution, Gaussian) else self.distribution
        return len(rows) // math.prod(self.state_shape)

    def __repr__(self) -> str:
        return f"Forecast(states={len(self)}, digits={self.digits})"

    def probabilities(self, temperature: float = 1.0) -> Floats:
        """Give the probability of every code: (states, 10**digits), or (states, variables, 10**digits).

        The shape is that of a language model's ``probabilities()``. The temperature must be 1.
        """
        if temperature != 1:
            raise InputError("only a language model's predictions take a temperature; leave it out")
        return self.on_codes(self.digits).reshape(len(self), *self.state_shape, -1)

    def each_start(self) -> list["Forecast"]:
        """List a forecast for each random start from which a network was trained. Other forecasts list themselves."""
        if "starts/mean" not in self.extras:
            return [self]
        starts = zip(self.extras["starts/mean"], self.extras["starts/sigma"], strict=True)
        return [Forecast(Gaussian(mean, sigma)) for mean, sigma in starts]

    def on_codes(self, digits: int) -> Floats:
        """Give the probability of every code of so many digits: (rows, 10**digits). A chain's unused codes get 0."""
        if isinstance(self.distribution, Gaussian):
            return on_grid(self.distribution, grid_edges(digits))
        unused_codes = 10**digits - self.distribution.shape[1]
        weights = np.pad(self.distribution.astype(float), ((0, 0), (0, unused_codes)))
        return weights / weights.sum(axis=1, keepdims=True)
