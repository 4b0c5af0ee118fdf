"""How a series lines up with a tokenizer's tokens.

    LLaMA-2, format paper     <s> ▁ 8 4 , 2 0 ,         one token a digit
    LLaMA-3, format paper     <s> 84 , 20 ,             one token a number
    GPT-2, format spaced      <s> ▁8 ▁4 , ▁2 ▁0 ,       one token a digit, its space included
    LLaMA-3, format spaced    <s> ▁ 8 ▁ 4 , ▁ 2 ▁ 0 ,   a gap of one token before each digit

In the first line the lead is two tokens and the stride three, so state 1 starts at token 5, and the output at token 4
is the softmax over its first digit. In the last, the lead is two, the pitch two and the stride five.

Several variables are one stream of numbers, and only the separators tell where a state ends: <s> ▁ 8 4 , 2 0 ; 3 6 ,
"""

import math
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any

import numpy as np

from icldyn.arrays import Ints
from icldyn.dynamics.prompts import FORMATS, Format, PromptFormat, format_of, named
from icldyn.errors import InputError


@dataclass(frozen=True, eq=False)
class Spelling:
    """The tokens of one prompt format, at one number of digits."""

    format: str | PromptFormat
    digits: int
    chain: bool
    lead: list[int]  # all that comes before the first digit
    words: Ints  # the token of each digit, or of each number or symbol
    gap: list[int]  # between a digit, or a separator, and the next digit
    separator: list[int]  # after a state
    variables: int = 1
    within: "Spelling | None" = None  # of several variables: that of one, with the separator between them

    @property
    def whole(self) -> bool:
        """Whether a state is one token of other than ten, so that there is no tree of digits to refine."""
        return len(self.words) != 10

    @property
    def length(self) -> int:
        """Words to a number."""
        return 1 if self.whole else self.digits

    @property
    def pitch(self) -> int:
        """Tokens from one word of a number to the next."""
        return 1 + len(self.gap)

    @property
    def stride(self) -> int:
        """Tokens from one state to the next."""
        return self._offset(self.variables - 1) + self.length * self.pitch + len(self.separator)

    def _offset(self, variable: Any) -> Any:
        return variable * (self.within.stride if self.within else 0)

    def after(self, variable: int) -> list[int]:
        """The separator that follows it."""
        return self.within.separator if self.within and variable < self.variables - 1 else self.separator

    def start(self, number: Any) -> Any:
        """The position of a number's first word."""
        return len(self.lead) + number // self.variables * self.stride + self._offset(number % self.variables)

    def size(self, states: int) -> int:
        """Tokens in the prompt of so many states."""
        return len(self.lead) + states * self.stride - len(self.gap)

    def spell(self, codes: Ints) -> list[int]:
        stream, tokens = codes.reshape(-1, 1), list(self.lead)
        places = stream if self.whole else stream // 10 ** np.arange(self.digits)[::-1] % 10
        for (*first, last), after in zip(self.words[places].tolist(), cycle(map(self.after, range(self.variables)))):
            tokens += [token for word in first for token in (word, *self.gap)] + [last, *after, *self.gap]
        return tokens[: len(tokens) - len(self.gap)]

    def prompt(self, codes: Ints) -> "Prompt":
        return Prompt(np.array(self.spell(codes)), codes.ravel(), self)


@dataclass(frozen=True)
class Prompt:
    """``codes`` is the stream of numbers. What reads a prompt calls each of them a state."""

    tokens: Ints
    codes: Ints
    spelling: Spelling

    @property
    def states(self) -> int:
        return len(self.codes) // self.spelling.variables

    @property
    def digits(self) -> int:
        return self.spelling.digits

    @property
    def readouts(self) -> Ints:
        """(states, words): the positions whose outputs predict the prompt's own words."""
        spelling = self.spelling
        return spelling.start(np.arange(len(self.codes)))[:, None] + spelling.pitch * np.arange(spelling.length) - 1

    def locate(self, depth: int, nodes: Ints) -> tuple[Ints, Ints]:
        """For nodes of ``depth`` digits: where each one's state starts, and how many digits match the prompt's."""
        state, prefix = np.divmod(nodes, 10**depth)
        shared = np.zeros(len(nodes), int)
        for kept in range(1, depth + 1):
            shared += prefix // 10 ** (depth - kept) == self.codes[state] // 10 ** (self.digits - kept)
        return self.spelling.start(state), shared


class DigitTokens:
    """The ways in which a tokenizer can write numbers. ``layout`` is ``digit``, ``grouped`` or ``merged``."""

    def __init__(self, tokenizer: Any, name: str, config: Any = None) -> None:
        self._tokenizer, self._name = tokenizer, name
        self.first = first_token(tokenizer, config)
        if self.first is None:
            raise InputError(f"the tokenizer of {name} has neither a BOS nor an EOS token to put before the series")
        self._spellings: dict[tuple[PromptFormat, int, bool], Spelling | None] = {}
        plain = self._find(FORMATS["paper"], 3, False)
        self.layout = "merged" if plain is None else "grouped" if plain.whole else "digit"

    def spelling(
        self, digits: int, prompt_format: Format = "auto", n_states: int | None = None, variables: int = 1
    ) -> Spelling:
        """Of a series of values, or of a chain of ``n_states`` symbols.

        ``auto`` is the first format that lines up. For a tokenizer that merges digits irregularly, ``spaced`` is first.
        """
        automatic = sorted(FORMATS, key=lambda name: (name == "spaced") != (self.layout == "merged"))
        formats = [*map(format_of, automatic if prompt_format == "auto" else [prompt_format])]
        formats[0].require(n_states)
        digits, chain = 1 if n_states else digits, bool(n_states)
        for candidate in formats:
            if (
                found := self._of_several(candidate, digits, variables)
                if variables > 1
                else self._find(candidate, digits, chain)
            ):
                return found
        refused = FORMATS["spaced"] if prompt_format == "auto" else formats[0]
        raise self._refusal(refused, _states(_sample(refused, digits, chain), variables), digits, chain)

    def prompt(self, codes: Ints, digits: int, prompt_format: Format = "auto", n_states: int | None = None) -> Prompt:
        """``codes`` is (states,) or (states, variables)."""
        spelling = self.spelling(digits, prompt_format, n_states, math.prod(codes.shape[1:]))
        if not self._agrees(spelling, codes):
            raise self._refusal(format_of(spelling.format), codes, spelling.digits, spelling.chain)
        return spelling.prompt(codes)

    def ordinary_tokens(self) -> Ints:
        """List the vocabulary, without the special tokens and those that were added to it."""
        special = [*self._tokenizer.all_special_ids, *self._tokenizer.get_added_vocab().values()]
        return np.setdiff1d(np.arange(len(self._tokenizer)), special)

    def _of_several(self, prompt_format: PromptFormat, digits: int, variables: int) -> Spelling | None:
        """From the spellings of one variable with each of the two separators."""
        within, ending = (self._find(each, digits, False) for each in _by_separator(prompt_format))
        if not (within and ending):
            return None
        found = replace(ending, format=named(prompt_format), variables=variables, within=within)
        return found if self._agrees(found, _states(_sample(prompt_format, digits, False), variables)) else None

    def _find(self, *key: Any) -> Spelling | None:
        if key not in self._spellings:
            guesses = (self._guess(width, *key) for width in ([1, key[1]] if 1 < key[1] < 4 else [1]))
            fitting = (guess for guess in guesses if guess and self._agrees(guess, _sample(*key)))
            self._spellings[key] = None if self._unknown(*key) else next(fitting, None)
        return self._spellings[key]

    def _guess(self, width: int, prompt_format: PromptFormat, digits: int, chain: bool) -> Spelling | None:
        """Write each word of this width as a prompt by itself. Those must differ in one token, and nowhere else."""
        count = len(prompt_format.alphabet) if chain else 10**width
        alone = [self._encode(prompt_format.text([code], width, chain)) for code in range(count)]
        if len(set(map(len, alone))) > 1 or len(places := np.flatnonzero(np.ptp(alone, axis=0))) != 1:
            return None
        words, lead, after = np.array(alone)[:, places[0]], alone[0][: places[0]], alone[0][places[0] + 1 :]
        gap = self._encode(prompt_format.text([0, 0], width, chain))[len(alone[0]) : -len(after) - 1]
        spelling = Spelling(named(prompt_format), digits, chain, [self.first, *lead], words, gap, after)
        return spelling if len(set(words)) == count else None

    def _agrees(self, spelling: Spelling, codes: Ints) -> bool:
        text = format_of(spelling.format).text(codes, spelling.digits, spelling.chain)
        return self._encode(text) == spelling.spell(codes)[1:]

    def _unknown(self, prompt_format: PromptFormat, digits: int, chain: bool) -> list[str]:
        """The words of the format's own that the tokenizer would drop, or write as its token for the unknown."""
        if prompt_format in FORMATS.values():
            return []
        text = prompt_format.text(range(len(prompt_format.alphabet) if chain else 10), 1, chain)
        unknown = None if str(self._tokenizer.unk_token) in text else self._tokenizer.unk_token_id
        return [
            word
            for word in dict.fromkeys(text.split())
            if unknown in (tokens := self._encode(word))
            or any(self._encode(word.replace(character, "")) == tokens for character in set(word))
        ]

    def _encode(self, text: str) -> list[int]:
        try:
            return list(self._tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])
        except Exception:  # it has no narrower kind for a word that it lacks, and that makes a refusal
            return []

    def _refusal(self, prompt_format: PromptFormat, codes: Ints, digits: int, chain: bool) -> InputError:
        """It shows two states, and two that take another number of tokens if there are any."""

        def written(states: Ints) -> str:
            return prompt_format.text(states, digits, chain)

        about, pairs = f"the tokenizer of {self._name} ({type(self._tokenizer).__name__})", codes[:400]
        parts = _by_separator(prompt_format) if codes[0].size > 1 else [prompt_format]
        if unknown := [word for part in parts for word in self._unknown(part, digits, chain)]:
            text, fault = unknown[0], "has no token for part of"
        else:
            pairs = np.stack([pairs[:-1], pairs[1:]], axis=1) if len(pairs) > 1 else pairs[None]
            odd = (pair for pair in pairs if len(self._encode(written(pair))) != len(self._encode(written(pairs[0]))))
            text = written(np.r_[pairs[0], next(odd, codes[2:6])])
            fault = "does not give each symbol" if chain else "gives neither each digit nor each number"
            fault += " a token of its own in"
        pieces = self._tokenizer.convert_ids_to_tokens(self._encode(text := text[-60:]))
        spaced = (
            "Set prompt_format to auto or spaced." if prompt_format in FORMATS.values() else "Try before_digit: ' '."
        )
        return InputError(
            f"{about} {fault} the format {named(prompt_format)}: it reads {text!r} as {pieces}."
            + f" {spaced}" * (not unknown and not prompt_format.before_digit)
        )


def first_token(tokenizer: Any, config: Any) -> Any:
    """The token before a series: the tokenizer's BOS, or else the BOS of the model's configuration, or else the EOS.

    A family with no BOS starts each document after the previous one's EOS.
    """
    if tokenizer.bos_token_id is not None:
        return tokenizer.bos_token_id
    named = getattr(config.get_text_config(), "bos_token_id", None) if config else None
    # A configuration may hold its class's default, which in another vocabulary is a digit, or no token at all.
    if named in range(len(tokenizer)) and len(tokenizer.convert_ids_to_tokens(named)) > 1:
        return named
    return tokenizer.eos_token_id


def _by_separator(prompt_format: PromptFormat) -> list[PromptFormat]:
    return [
        replace(prompt_format, after_state=end) for end in (prompt_format.after_variable, prompt_format.after_several)
    ]


def _states(stream: Ints, variables: int) -> Ints:
    return stream[: len(stream) // variables * variables].reshape(-1, variables)


def _sample(prompt_format: PromptFormat, digits: int, chain: bool) -> Ints:
    """Every number; or every digit or symbol, followed by every other."""
    if digits > 1:
        return (np.arange(max(10**digits, 1000)) * 7 + 8420) % 10**digits
    count = len(prompt_format.alphabet) if chain else 10
    return np.column_stack(np.divmod(np.arange(count**2), count)).ravel()
