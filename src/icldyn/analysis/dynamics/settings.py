"""Settings that several figures share."""

from collections.abc import Sequence
from dataclasses import dataclass

from icldyn.errors import InputError

FORM_NAMES = {"density": "on the density", "digits": "on each digit"}  # where a temperature is applied
SMOOTHING = 10  # states, in the paper's curves


@dataclass(frozen=True)
class Example:
    """Which of a system's series to show, counted from 0, and which state: by default the last that suits."""

    series: int = 0
    state: int | None = None

    def state_in(self, states: int) -> int:
        if self.state is not None and not 0 <= self.state < states:
            raise InputError(f"the figure's setting state is {self.state}, but the series has states 0 to {states - 1}")
        return states - 1 if self.state is None else self.state


def check_temperatures(temperatures: Sequence[float], highest: float | None = 1.0) -> None:
    """The tolerance holds up to temperature 1, so a figure of all states cannot go higher."""
    if not temperatures or min(temperatures) <= 0 or len(set(temperatures)) < len(temperatures):
        raise InputError(f"temperatures must be distinct and above 0, not {list(temperatures)}")
    if highest is not None and max(temperatures) > highest:
        raise InputError(f"temperatures must be at most {highest:g} here, not {list(temperatures)}")
