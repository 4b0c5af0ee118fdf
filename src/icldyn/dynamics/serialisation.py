"""From a system's values to the codes that a model reads, and back.

A ``Scale`` maps values onto the scaled axis [0, 10). ``encode`` then keeps a scaled value's leading digits.

A scale usually spans the whole series, which shows the model something of the future. A series may instead be *scaled
by its past alone*: the first few states set the first scale, and each later scale is set by past values only.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from icldyn.arrays import Floats, Ints
from icldyn.errors import InputError

# As in the paper, a series is scaled to this range. That leaves room on the axis for the tails of a distribution.
LOW, HIGH = 1.5, 8.5
MOST_SYMBOLS = 100  # in a chain's alphabet
MOST_VARIABLES = 16  # in a state


@dataclass(frozen=True)
class Scale:
    """The affine map from a system's own units to the scaled axis: ``smallest`` goes to 1.5, and ``largest`` to 8.5.

    Both fields are floats, or arrays with an entry for each variable. If a series is scaled by its past alone, they
    have an entry for each state.
    """

    smallest: Any
    largest: Any

    @classmethod
    def of(cls, values: Floats) -> "Scale":
        """Make the scale that spans these values, which are (states,) or (states, variables)."""
        smallest = values.min(axis=0)
        largest = values.max(axis=0)
        constant_variables = np.flatnonzero(~(largest > smallest))
        if len(constant_variables):
            variable = constant_variables[0]
            subject = "the series" if values.ndim == 1 else f"variable {variable}"
            value = values[0].flat[variable]
            raise InputError(f"{subject} is constant at {value:g}, so it cannot be scaled to [{LOW}, {HIGH}]")
        return cls.between(smallest, largest)

    @classmethod
    def between(cls, smallest: Any, largest: Any) -> "Scale":
        """Make a scale from two numbers, or from two lists with a number for each variable."""
        return cls(_float_or_array(smallest), _float_or_array(largest))

    def ends(self) -> dict[str, Any]:
        """Give ``smallest`` and ``largest`` as plain numbers or lists, for a file. ``between`` reads them back."""
        return {"smallest": np.asarray(self.smallest).tolist(), "largest": np.asarray(self.largest).tolist()}

    def variable(self, index: int) -> "Scale":
        """Give the scale of one variable."""
        return Scale.between(np.ravel(self.smallest)[index], np.ravel(self.largest)[index])

    @property
    def slope(self) -> Any:
        """The length on the scaled axis of one of the system's units."""
        return (HIGH - LOW) / (self.largest - self.smallest)

    def apply(self, values: Floats) -> Floats:
        """Map values from the system's units to the scaled axis."""
        return LOW + (HIGH - LOW) * ((values - self.smallest) / (self.largest - self.smallest))

    def invert(self, scaled: Floats) -> Floats:
        """Map values from the scaled axis to the system's units."""
        return self.smallest + (scaled - LOW) / self.slope


def _float_or_array(numbers: Any) -> float | Floats:
    return np.array(numbers, float) if np.ndim(numbers) else float(numbers)


def check_variable_count(variables: int) -> None:
    """Refuse a state of more than ``MOST_VARIABLES`` variables."""
    if variables > MOST_VARIABLES:
        raise InputError(f"a state may have at most {MOST_VARIABLES} variables, not {variables}")


def chain_digits(symbols: int) -> int:
    """Give the number of digits that a chain needs, so that each of its symbols has a code."""
    return 1 if symbols <= 10 else 2


def chain_scale(symbols: int) -> Scale:
    """Give the scale that takes a chain's symbol k to the centre of cell k."""
    cells_per_unit = 10 ** (chain_digits(symbols) - 1)
    # Symbol k goes to (k + ½) / cells_per_unit. Solving that for k at LOW and at HIGH gives the two ends.
    return Scale(LOW * cells_per_unit - 0.5, HIGH * cells_per_unit - 0.5)


def cell_width(digits: int) -> float:
    """Give the width of a cell on the scaled axis: 0.1 for two digits."""
    return 10.0 ** (1 - digits)


def rounding_variance(digits: int) -> float:
    """Give the variance of the error that rounding to a cell's centre makes. That error is uniform across the cell."""
    return cell_width(digits) ** 2 / 12


def rounding_sigma(digits: int) -> float:
    """Give the standard deviation of the error that rounding to a cell's centre makes."""
    return cell_width(digits) / 12**0.5


def grid_edges(digits: int) -> Floats:
    """Give the edges of all the cells, from 0 to 10: (10**digits + 1,)."""
    return np.arange(10**digits + 1) / 10 ** (digits - 1)


def encode(scaled: Floats, digits: int) -> Ints:
    """Give the code of each scaled value. Digits are truncated, so 8.47 has the two-digit code 84.

    A value off the axis gets the nearest code.
    """
    cells = np.searchsorted(grid_edges(digits), scaled, side="right") - 1
    return np.clip(cells, 0, 10**digits - 1)


def decode(codes: Ints, digits: int) -> Floats:
    """Give the centre of each code's cell: 8.45 for the two-digit code 84."""
    return (codes + 0.5) * cell_width(digits)


def stretches(codes: Ints, prompts: Ints | None) -> list[tuple[Ints, int]]:
    """List the prompts that a model reads of a series: each prompt's codes, and the first state that it predicts.

    Usually a series has one scale and ``prompts`` is None, so there is one prompt. If a series is scaled by its past
    alone, each change of scale starts a new prompt, which writes the series from its start on the new scale.
    ``prompts`` then has a row of codes for each scale, padded with −1.
    """
    if prompts is None:
        return [(codes, 0)]
    listed = []
    first_state = 0
    for row in prompts:
        if first_state >= len(codes):  # the series was cut before this scale came into use
            break
        prompt_codes = row[row >= 0][: len(codes)]
        listed.append((prompt_codes, first_state))
        first_state = len(prompt_codes)
    return listed
