"""Checking the arguments that extraction and sampling share, and turning a caller's states into a prompt."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from icldyn.arrays import Ints
from icldyn.dynamics.prompts import Format
from icldyn.dynamics.serialisation import MOST_SYMBOLS, check_variable_count
from icldyn.errors import InputError
from icldyn.llm.language_model import LanguageModel
from icldyn.llm.layout import Prompt
from icldyn.llm.model import require_language_model

Codes = Sequence[int] | Sequence[Sequence[int]] | Ints  # (states,) or (states, variables)
Method = Literal["auto", "reference"]


def require_method(method: Method) -> None:
    if method not in ("auto", "reference"):
        raise InputError(f"method must be 'auto' or 'reference', not {method!r}")


def series_codes(codes: Codes, digits: int) -> Ints:
    """Check the codes of a series of values, and return them as an array of the same shape."""
    if not isinstance(digits, int | np.integer) or not 1 <= digits <= 4:
        raise InputError(f"digits must be 1, 2, 3 or 4, not {digits!r}")
    states = _integers_below(codes, 10**digits, most_dimensions=2)
    check_variable_count(states[0].size)
    return states


def series_prompt(model: LanguageModel, codes: Codes, digits: int, prompt_format: Format) -> Prompt:
    """Check a series of values, and write it as the model's prompt."""
    return require_language_model(model).tokens.prompt(series_codes(codes, digits), digits, prompt_format)


def chain_prompt(model: LanguageModel, states: Sequence[int] | Ints, n_states: int, prompt_format: Format) -> Prompt:
    """Check the states of a Markov chain with ``n_states`` symbols, and write them as the model's prompt."""
    if not isinstance(n_states, int | np.integer) or not 2 <= n_states <= MOST_SYMBOLS:
        raise InputError(f"n_states must be 2 to {MOST_SYMBOLS}, not {n_states!r}")
    return require_language_model(model).tokens.prompt(_integers_below(states, n_states), 1, prompt_format, n_states)


def _integers_below(codes: Codes, limit: int, most_dimensions: int = 1) -> Ints:
    """Convert codes to an array of integers, and refuse any that is not a whole number from 0 to ``limit - 1``."""
    try:
        values = np.asarray(codes)
    except ValueError:
        raise InputError("every state must have the same number of variables") from None
    is_numeric = values.dtype.kind in "iuf"  # signed, unsigned or floating
    if not 1 <= values.ndim <= most_dimensions or not values.size or not is_numeric:
        raise InputError(f"the states must be a non-empty list of integers, not {values.dtype} of shape {values.shape}")
    is_valid = (values >= 0) & (values < limit) & (values == np.floor(values))
    if not is_valid.all():
        state = np.argwhere(~is_valid)[0, 0]
        raise InputError(f"state {state} is {values[state]}, but each must be an integer from 0 to {limit - 1}")
    return values.astype(np.int64)
