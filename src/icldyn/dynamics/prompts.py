"""The text that a model reads.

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


@dataclass(frozen=True, repr=False)
class PromptFormat:
    """How a series is written as text. It goes wherever a format's name does.

    Args:
        prefix: comes once, before the series.
        before_digit: comes before each digit, or symbol. A space there suits most tokenizers.
        after_variable: comes between the variables of one state. A series of one variable has none.
        after_state: comes after each state. If both are commas, a state of several variables ends in a semicolon.
        symbols: stand for 0, 1, 2 and so on, in place of the digits: a text of characters, or a list of words.
        after_symbol: comes after each state of a chain. By default ``after_state`` does.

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
        if isinstance(self.symbols, np.ndarray):
            object.__setattr__(self, "symbols", self.symbols.tolist())
        for name, text in self.changes().items():
            if name != "symbols" and not isinstance(text, str):
                raise InputError(f"{name} must be text, not {text!r}; put it in quotes")
        if (symbols := self.symbols) is None:
            return
        if not isinstance(symbols, Sequence) or not all(isinstance(each, str) and each.strip() for each in symbols):
            raise InputError(f"symbols must be text with no spaces, or a list of words in quotes, not {symbols!r}")
        if len(set(symbols)) < len(symbols) or not 2 <= len(symbols) <= MOST_SYMBOLS:
            raise InputError(f"symbols must be 2 to {MOST_SYMBOLS} different ones, not {symbols!r}")
        object.__setattr__(self, "symbols", "".join(symbols) if max(map(len, symbols)) == 1 else tuple(symbols))

    def __repr__(self) -> str:
        return f"PromptFormat({', '.join(f'{name}={reprlib.repr(text)}' for name, text in self.changes().items())})"

    def changes(self) -> dict[str, Any]:
        """The fields that are not at their defaults."""
        return {each.name: value for each in fields(self) if (value := getattr(self, each.name)) != each.default}

    @property
    def alphabet(self) -> Sequence[str]:
        return self.symbols or "0123456789"

    @property
    def after_several(self) -> str:
        """What ends a state of several variables."""
        return ";" if self.after_state == self.after_variable == "," else self.after_state

    def require(self, n_states: int | None) -> None:
        """Refuse a chain of so many symbols, or else a series of values, if there are too few to write it."""
        if (count := len(self.alphabet)) < (n_states or 10):
            series = f"a chain of {n_states} symbols" if n_states else "a series of values, which has ten digits"
            raise InputError(
                f"a prompt format with {count} symbols cannot write {series}. Give it one with enough, such as "
                "symbols: ABCDEFGHIJKL"
            )

    def text(self, codes: Sequence[int] | Sequence[Sequence[int]] | Ints, digits: int = 1, chain: bool = False) -> str:
        """The prompt of these states: (states,) or (states, variables)."""
        limit, given = len(self.alphabet) if chain else 10**digits, np.array(codes, object)
        if wrong := [code for code in given.flat if not (isinstance(code, int | np.integer) and 0 <= code < limit)]:
            raise InputError(f"each state must be an integer from 0 to {limit - 1}, not {wrong[0]!r}")
        if not chain:
            self.require(None)
        words = [self.before_digit + symbol for symbol in self.alphabet]
        after = [self.after_symbol if chain and self.after_symbol is not None else self.after_state]
        if (variables := math.prod(given.shape[1:])) > 1:
            after = [self.after_variable] * (variables - 1) + [self.after_several]
        numbers = ([code] if chain else map(int, f"{code:0{digits}d}") for code in given.flat)
        written = ("".join(words[place] for place in number) + end for number, end in zip(numbers, cycle(after)))
        return self.prefix + "".join(written)


FORMATS = {
    "paper": PromptFormat(after_symbol=""),
    "commas": PromptFormat(),
    "spaced": PromptFormat(before_digit=" ", after_symbol=""),
}
# Several variables are read in one prompt, or each in a prompt of its own.
View = Literal["joint", "alone"]
VIEWS: tuple[View, ...] = get_args(View)
Format = str | PromptFormat | Mapping[str, Any]  # a built-in one's name, a format, or its fields as they are stored


def format_of(given: Format) -> PromptFormat:
    if isinstance(given, PromptFormat):
        return given
    if isinstance(given, Mapping) and given.keys() <= {each.name for each in fields(PromptFormat)}:
        return PromptFormat(**given)
    if not isinstance(given, str) or given not in FORMATS:
        raise InputError(f"prompt_format must be auto, {', '.join(FORMATS)} or an icldyn.PromptFormat, not {given!r}")
    return FORMATS[given]


def named(given: Format) -> str | PromptFormat:
    """A built-in format's name, or else the format."""
    own = format_of(given)
    return next((name for name, built_in in FORMATS.items() if built_in == own), own)


def stored(given: Format | None) -> Any:
    """As keys and files have it. A user's name for a format is not part of it, so renaming one reruns no model."""
    found = given if given is None or given == "auto" else named(given)
    return found.changes() if isinstance(found, PromptFormat) else found


def prompt_text(codes: Ints, digits: int, prompt_format: Format = "paper", chain: bool = False) -> str:
    return format_of(prompt_format).text(codes, digits, chain)
