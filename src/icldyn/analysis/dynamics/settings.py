"""Settings and names that several figures of the first study share."""

from collections.abc import Sequence
from dataclasses import dataclass

from icldyn.errors import InputError

# Where a temperature is applied, by the value of the setting temperature_form.
FORM_NAMES = {"density": "on the density", "digits": "on each digit"}
TEMPERATURE_REMARKS = {
    "density": "The temperature is applied to the finished density, as in the paper's code.",
    "digits": "The temperature is applied to each digit's softmax, as when a model samples.",
}
SMOOTHING = 10  # the number of states in the moving average that smooths the paper's curves

_MODEL_LABELS = {"published-llama2-13b": "LLaMA-13b", "published-llama2-70b": "LLaMA-70b"}


def model_label(model: str) -> str:
    """Give a model's name as figures show it. Only the authors' stored outputs have another name in tables."""
    return _MODEL_LABELS.get(model, model)


@dataclass(frozen=True)
class Example:
    """Which of a system's series a figure shows, and which state of that series. Both are counted from 0."""

    series: int = 0
    state: int | None = None  # by default, the last state that suits the figure

    def state_in(self, states: int) -> int:
        """Give the chosen state of a series of this length, or its last state if none was chosen."""
        if self.state is None:
            return states - 1
        if not 0 <= self.state < states:
            raise InputError(f"the figure's setting state is {self.state}, but the series has states 0 to {states - 1}")
        return self.state


def check_temperatures(temperatures: Sequence[float], highest: float | None = 1.0) -> None:
    """Refuse temperatures that are repeated, not positive, or above ``highest``.

    A partly refined prediction leaves a little probability, at most its tolerance, in bins that were not divided down
    to the last digit. That bound holds only up to temperature 1. So only a figure of one fully refined state may go
    higher.
    """
    if not temperatures or min(temperatures) <= 0 or len(set(temperatures)) < len(temperatures):
        raise InputError(f"temperatures must be distinct and above 0, not {list(temperatures)}")
    if highest is not None and max(temperatures) > highest:
        raise InputError(f"temperatures must be at most {highest:g} here, not {list(temperatures)}")
