"""How a series lines up with a tokenizer's tokens.

    LLaMA-2, format paper     <s> ▁ 8 4 , 2 0 ,         one token a digit
    LLaMA-3, format paper     <s> 84 , 20 ,             one token a number
    GPT-2, format spaced      <s> ▁8 ▁4 , ▁2 ▁0 ,       one token a digit, its space included
    LLaMA-3, format spaced    <s> ▁ 8 ▁ 4 , ▁ 2 ▁ 0 ,   a gap of one token before each digit

In the first line the lead is two tokens and the stride three, so state 1 starts at token 5, and the output at token 4
is the softmax over its first digit. In the last, the lead is two, the pitch two and the stride five.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from icldyn.arrays import Ints
from icldyn.dynamics.prompts import FORMATS, prompt_text, punctuation
from icldyn.errors import InputError


@dataclass(frozen=True, eq=False)
class Spelling:
    """The tokens of one prompt format, at one number of digits."""

    format: str
    digits: int
    chain: bool
    lead: list[int]  # all that comes before the first digit
    words: Ints  # the token of each digit, or of each number
    gap: list[int]  # between a digit, or a separator, and the next digit
    separator: list[int]

    @property
    def whole(self) -> bool:
        """Whether a state of several digits is one token."""
        return len(self.words) > 10

    @property
    def length(self) -> int:
        """Words to a state."""
        return 1 if self.whole else self.digits

    @property
    def pitch(self) -> int:
        """Tokens from one word of a state to the next."""
        return 1 + len(self.gap)

    @property
    def stride(self) -> int:
        """Tokens from one state to the next."""
        return self.length * self.pitch + len(self.separator)

    def start(self, state: Any) -> Any:
        """The position of a state's first word."""
        return len(self.lead) + state * self.stride

    def size(self, states: int) -> int:
        """Tokens in the prompt of so many states."""
        return int(self.start(states)) - len(self.gap)

    def spell(self, codes: Ints) -> list[int]:
        places = codes[:, None] if self.whole else codes[:, None] // 10 ** np.arange(self.digits)[::-1] % 10
        tokens = list(self.lead)
        for *first, last in self.words[places].tolist():
            tokens += [token for word in first for token in (word, *self.gap)] + [last, *self.separator, *self.gap]
        return tokens[: self.size(len(codes))]


@dataclass(frozen=True)
class Prompt:
    tokens: Ints
    codes: Ints
    spelling: Spelling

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

    def __init__(self, tokenizer: Any, name: str) -> None:
        self._tokenizer, self._name = tokenizer, name
        # A family with no BOS starts each document after the previous one's EOS.
        self._first = tokenizer.bos_token_id if tokenizer.bos_token_id is not None else tokenizer.eos_token_id
        if self._first is None:
            raise InputError(f"the tokenizer of {name} has neither a BOS nor an EOS token to put before the series")
        self._spellings: dict[tuple[str, int, bool], Spelling | None] = {}
        plain = self._find("paper", 3, False)
        self.layout = "merged" if plain is None else "grouped" if plain.whole else "digit"
        self.spelling(3)

    def spelling(self, digits: int, prompt_format: str = "auto", chain: bool = False) -> Spelling:
        """``auto`` is the first format that lines up; for a tokenizer that merges digits irregularly, ``spaced``."""
        if prompt_format not in ("auto", *FORMATS):
            raise InputError(f"prompt_format must be auto, {', '.join(FORMATS)}, not {prompt_format!r}")
        formats = (prompt_format,) if prompt_format != "auto" else ("spaced",) if self.layout == "merged" else FORMATS
        for candidate in formats:
            if found := self._find(candidate, digits, chain):
                return found
        raise self._refusal(
            prompt_text(np.array([8420, 1503, 3629, 9175]) % 10**digits, digits, candidate, chain), candidate
        )

    def prompt(self, codes: Ints, digits: int, prompt_format: str = "auto", chain: bool = False) -> Prompt:
        spelling = self.spelling(digits, prompt_format, chain)
        if not self._agrees(spelling, codes):
            raise self._refusal(prompt_text(codes, digits, spelling.format, chain), spelling.format)
        return Prompt(np.array(spelling.spell(codes)), codes, spelling)

    def _find(self, *key: Any) -> Spelling | None:
        if key not in self._spellings:
            digits = key[1]
            guesses = (self._guess(width, *key) for width in ([1, digits] if 1 < digits < 4 else [1]))
            every = np.arange(max(10**digits, 1000)) * 7 % 10**digits if digits > 1 else _digit_pairs()
            self._spellings[key] = next((guess for guess in guesses if guess and self._agrees(guess, every)), None)
        return self._spellings[key]

    def _guess(self, width: int, prompt_format: str, digits: int, chain: bool) -> Spelling | None:
        """Read the spelling off a list of all the words of this width, if each of them is one token."""
        space, separator = punctuation(prompt_format, chain)
        words = [f"{number:0{width}d}" for number in range(10**width)]
        tokens = self._encode("".join(space + word + separator for word in words))
        texts = [self._tokenizer.decode([token]).strip() for token in tokens]
        places = [place for place, text in enumerate(texts) if text.isdigit()]
        if [texts[place] for place in places] != words:
            return None
        after = tokens[places[-1] + 1 :]
        gap = tokens[places[0] + 1 + len(after) : places[1]]
        lead = [self._first, *tokens[: places[0]]]
        return Spelling(prompt_format, digits, chain, lead, np.array(tokens)[places], gap, after)

    def _agrees(self, spelling: Spelling, codes: Ints) -> bool:
        text = prompt_text(codes, spelling.digits, spelling.format, spelling.chain)
        return self._encode(text) == spelling.spell(codes)[1:]

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])

    def _refusal(self, text: str, prompt_format: str) -> InputError:
        pieces = self._tokenizer.convert_ids_to_tokens(self._encode(text[:24]))
        advice = "" if prompt_format == "spaced" else " Set prompt_format to auto or spaced."
        return InputError(
            f"the tokenizer of {self._name} ({type(self._tokenizer).__name__}) gives neither each digit nor each "
            f"number a token of its own in the format {prompt_format}: it reads {text[:24]!r} as {pieces}.{advice}"
        )


def _digit_pairs() -> Ints:
    """Every digit followed by every digit."""
    return np.column_stack(np.divmod(np.arange(100), 10)).ravel()
