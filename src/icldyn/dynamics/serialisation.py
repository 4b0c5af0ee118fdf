"""From values to digit codes. Predictions and truths live on the scaled axis [0, 10)."""

from dataclasses import dataclass

import numpy as np

from icldyn.arrays import Floats, Ints
from icldyn.errors import InputError

LOW, HIGH = 1.5, 8.5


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


# A chain's state k is the middle of bin k.
CHAIN_SCALE = Scale(LOW - 0.5, HIGH - 0.5)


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
