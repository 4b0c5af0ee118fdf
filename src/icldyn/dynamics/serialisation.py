"""From values to digit codes. Predictions and truths live on the scaled axis [0, 10)."""

from dataclasses import dataclass

import numpy as np

from icldyn.arrays import Floats, Ints
from icldyn.errors import InputError

LOW, HIGH = 1.5, 8.5
MOST_SYMBOLS = 100  # of a chain


@dataclass(frozen=True)
class Scale:
    """The affine map that takes ``smallest`` to 1.5 and ``largest`` to 8.5."""

    smallest: float
    largest: float

    @classmethod
    def of(cls, values: Floats) -> "Scale":
        if not values.max() > values.min():
            raise InputError(f"the series is constant at {values[0]:g}, so it cannot be scaled to [{LOW}, {HIGH}]")
        return cls(float(values.min()), float(values.max()))

    @property
    def slope(self) -> float:
        return (HIGH - LOW) / (self.largest - self.smallest)

    def apply(self, values: Floats) -> Floats:
        return LOW + (HIGH - LOW) * ((values - self.smallest) / (self.largest - self.smallest))

    def invert(self, scaled: Floats) -> Floats:
        return self.smallest + (scaled - LOW) / self.slope


def chain_digits(symbols: int) -> int:
    """Of the grid on which a chain's symbol k is bin k."""
    return 1 if symbols <= 10 else 2


def chain_scale(symbols: int) -> Scale:
    """It takes a chain's state k to the middle of bin k."""
    bins = 10 ** (chain_digits(symbols) - 1)
    return Scale(LOW * bins - 0.5, HIGH * bins - 0.5)


def cell_width(digits: int) -> float:
    return 10.0 ** (1 - digits)


def grid_edges(digits: int) -> Floats:
    return np.arange(10**digits + 1) / 10 ** (digits - 1)


def encode(scaled: Floats, digits: int) -> Ints:
    """Digits are truncated, so a code is its bin's left edge."""
    return np.clip(np.searchsorted(grid_edges(digits), scaled, side="right") - 1, 0, 10**digits - 1)


def decode(codes: Ints, digits: int) -> Floats:
    """The centre of each code's bin."""
    return (codes + 0.5) * cell_width(digits)
