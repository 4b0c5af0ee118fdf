"""From values to digit codes. Predictions and truths live on the scaled axis [0, 10)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from icldyn.arrays import Floats, Ints
from icldyn.errors import InputError

LOW, HIGH = 1.5, 8.5
MOST_SYMBOLS = 100  # of a chain
MOST_VARIABLES = 16  # of a state


@dataclass(frozen=True)
class Scale:
    """The affine map that takes ``smallest`` to 1.5 and ``largest`` to 8.5. Of several variables, both are arrays."""

    smallest: Any
    largest: Any

    @classmethod
    def of(cls, values: Floats) -> "Scale":
        """``values`` is (states,) or (states, variables)."""
        if len(flat := np.flatnonzero(~(values.max(axis=0) > values.min(axis=0)))):
            which = "the series" if values.ndim == 1 else f"variable {flat[0]}"
            value = values[0].flat[flat[0]]
            raise InputError(f"{which} is constant at {value:g}, so it cannot be scaled to [{LOW}, {HIGH}]")
        return cls.between(values.min(axis=0), values.max(axis=0))

    @classmethod
    def between(cls, smallest: Any, largest: Any) -> "Scale":
        """From numbers, or lists of them."""
        return cls(*(np.array(end, float) if np.ndim(end) else float(end) for end in (smallest, largest)))

    def ends(self) -> dict[str, Any]:
        """As files have them."""
        return {name: np.asarray(end).tolist() for name, end in vars(self).items()}

    def variable(self, index: int) -> "Scale":
        return Scale.between(np.ravel(self.smallest)[index], np.ravel(self.largest)[index])

    @property
    def slope(self) -> Any:
        return (HIGH - LOW) / (self.largest - self.smallest)

    def apply(self, values: Floats) -> Floats:
        return LOW + (HIGH - LOW) * ((values - self.smallest) / (self.largest - self.smallest))

    def invert(self, scaled: Floats) -> Floats:
        return self.smallest + (scaled - LOW) / self.slope


def require_few(variables: int) -> None:
    if variables > MOST_VARIABLES:
        raise InputError(f"a state may have at most {MOST_VARIABLES} variables, not {variables}")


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


def stretches(codes: Ints, prompts: Ints | None) -> list[tuple[Ints, int]]:
    """List each prompt's codes, and the first state that it predicts. Each change of scale starts a new prompt.

    ``prompts`` has a row for each scale, padded with −1. With none, the series has one scale.
    """
    if prompts is None:
        return [(codes, 0)]
    rows = [row[row >= 0][: len(codes)] for row in prompts]
    firsts = [0, *map(len, rows[:-1])]
    return [(row, first) for row, first in zip(rows, firsts, strict=True) if first < len(codes)]
