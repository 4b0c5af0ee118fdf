"""Prompt formats: how a series of codes is written as the text that a model reads.

There are three built-in formats:

format    states 84, 20    a chain's 0, 1, 3    a state of two variables
paper     "84,20,"         "013"                "84,20;"
commas    "84,20,"         "0,1,3,"             "84,20;"
spaced    " 8 4, 2 0,"     " 0 1 3"             " 8 4, 2 0;"
"""

import math
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import cycle
from typing import Any, Literal, get_args

import numpy as np

from icldyn.arrays import Ints
from icldyn.dynamics.serialisation import MOST_SYMBOLS
from icldyn.errors import InputError

DIGITS = "0123456789"


@dataclass(frozen=True, repr=False)
class PromptFormat:
    """How a series is written as text. You can pass one wherever the name of a built-in format is accepted.

    Args:
        prefix: comes once, before the series.
        before_digit: comes before each digit, or before each symbol of a chain. A space there suits most tokenizers.
        after_variable: comes between the variables of one state. It is not used in a series of one variable.
        after_state: comes after each state. If this and ``after_variable`` are both commas, a state of several
            variables ends in a semicolon.
        symbols: are written in place of the digits 0, 1, 2 and so on. Give a string of characters, or a list of words.
        after_symbol: comes after each state of a chain. By default it is ``after_state``.

    >>> PromptFormat(prefix="Readings: ", after_state=";").text([84, 20], digits=2)
    'Readings: 84;20;'
    >>> PromptFormat(symbols="ABCDEFGHIJKL").text([0, 11, 3], chain=True)
    'A,L,D,'
    >>> PromptFormat().text([[12, 34], [56, 78]], digits=2)
    '12,34;56,78;'
    """

    prefix: str = ""
    before_digit: str = ""
    after_variable: str = ","
    after_state: str = ","
    symbols: Sequence[str] | None = None
    after_symbol: str | None = None

    def __post_init__(self) -> None:
        # The dataclass is frozen, so a field can only be replaced through object.__setattr__.
        if isinstance(self.symbols, np.ndarray):
            object.__setattr__(self, "symbols", self.symbols.tolist())
        for name, text in self.changes().items():
            if name != "symbols" and not isinstance(text, str):
                raise InputError(f"{name} must be text, not {text!r}; put it in quotes")
        if self.symbols is not None:
            object.__setattr__(self, "symbols", _canonical_symbols(self.symbols))

    def __repr__(self) -> str:
        arguments = [f"{name}={reprlib.repr(text)}" for name, text in self.changes().items()]
        return f"PromptFormat({', '.join(arguments)})"

    def changes(self) -> dict[str, Any]:
        """Give the fields that differ from their defaults, by name."""
        changed = [field.name for field in fields(self) if getattr(self, field.name) != field.default]
        return {name: getattr(self, name) for name in changed}

    @property
    def alphabet(self) -> Sequence[str]:
        """The text of each digit, or of each symbol of a chain."""
        return DIGITS if self.symbols is None else self.symbols

    @property
    def after_several(self) -> str:
        """The text that ends a state of several variables."""
        return ";" if self.after_state == self.after_variable == "," else self.after_state

    def require(self, n_states: int | None) -> None:
        """Check that the alphabet is long enough for a chain of ``n_states`` symbols, or for values if that is None.

        ``n_states`` is the size of the chain's alphabet, as in ``MarkovChain``, and not the length of the series.
        """
        needed = n_states if n_states else len(DIGITS)
        if len(self.alphabet) < needed:
            series = f"a chain of {n_states} symbols" if n_states else "a series of values, which has ten digits"
            raise InputError(
                f"a prompt format with {len(self.alphabet)} symbols cannot write {series}. Give the format more "
                "symbols, as in symbols: ABCDEFGHIJKL"
            )

    def text(self, codes: Sequence[int] | Sequence[Sequence[int]] | Ints, digits: int = 1, chain: bool = False) -> str:
        """Write the prompt for these codes, which are (states,) or (states, variables)."""
        stream = np.array(codes, object)
        limit = len(self.alphabet) if chain else 10**digits
        for code in stream.flat:
            if not (isinstance(code, int | np.integer) and 0 <= code < limit):
                raise InputError(f"each state must be an integer from 0 to {limit - 1}, not {code!r}")
        if not chain:
            self.require(None)

        words = [self.before_digit + symbol for symbol in self.alphabet]
        separators = self._separators(math.prod(stream.shape[1:]), chain)
        pieces = [self.prefix]
        for code, separator in zip(stream.flat, cycle(separators)):
            if chain:
                pieces.append(words[code])
            else:
                pieces.extend(words[int(digit)] for digit in f"{code:0{digits}d}")
            pieces.append(separator)
        return "".join(pieces)

    def _separators(self, variables: int, chain: bool) -> list[str]:
        """List the text that follows each number of one state."""
        if variables > 1:
            return [self.after_variable] * (variables - 1) + [self.after_several]
        if chain and self.after_symbol is not None:
            return [self.after_symbol]
        return [self.after_state]


def _canonical_symbols(symbols: Any) -> str | tuple[str, ...]:
    """Check a format's symbols, and give them in one standard form, so that equal formats compare equal."""
    if not isinstance(symbols, Sequence) or not all(isinstance(symbol, str) and symbol.strip() for symbol in symbols):
        raise InputError(f"symbols must be text with no spaces, or a list of words in quotes, not {symbols!r}")
    if len(set(symbols)) < len(symbols) or not 2 <= len(symbols) <= MOST_SYMBOLS:
        raise InputError(f"symbols must be 2 to {MOST_SYMBOLS} different characters or words, not {symbols!r}")
    if all(len(symbol) == 1 for symbol in symbols):
        return "".join(symbols)
    return tuple(symbols)


FORMATS = {
    "paper": PromptFormat(after_symbol=""),
    "commas": PromptFormat(),
    "spaced": PromptFormat(before_digit=" ", after_symbol=""),
}
# The ways to give a format: a built-in format's name, the format itself, or its fields as ``stored`` gives them.
Format = str | PromptFormat | Mapping[str, Any]

# A model reads several variables in one prompt ("joint"), or each variable in a prompt of its own ("alone").
View = Literal["joint", "alone"]
VIEWS: tuple[View, ...] = get_args(View)


def format_of(given: Format) -> PromptFormat:
    """Turn any way of giving a format into a ``PromptFormat``."""
    if isinstance(given, PromptFormat):
        return given
    if isinstance(given, Mapping) and given.keys() <= {field.name for field in fields(PromptFormat)}:
        return PromptFormat(**given)
    if not isinstance(given, str) or given not in FORMATS:
        raise InputError(f"prompt_format must be auto, {', '.join(FORMATS)} or an icldyn.PromptFormat, not {given!r}")
    return FORMATS[given]


def named(given: Format) -> str | PromptFormat:
    """Give the name of the built-in format that equals this format. If none does, give the format itself."""
    prompt_format = format_of(given)
    for name, built_in in FORMATS.items():
        if built_in == prompt_format:
            return name
    return prompt_format


def stored(given: Format | None) -> Any:
    """Give a format as it is written in settings and files: None, "auto", a built-in name, or its changed fields.

    "auto" leaves the format to be chosen for the model's tokenizer. A user's own name for a format is left out, so
    renaming a format runs no model again.
    """
    if given is None or given == "auto":
        return given
    name_or_format = named(given)
    return name_or_format.changes() if isinstance(name_or_format, PromptFormat) else name_or_format


def prompt_text(codes: Ints, digits: int, prompt_format: Format = "paper", chain: bool = False) -> str:
    """Write the prompt for these codes, which are (states,) or (states, variables)."""
    return format_of(prompt_format).text(codes, digits, chain)
