"""How a series lines up with a tokenizer's tokens.

LLaMA-2 reads ``84,20,`` as ``<s> ▁ 8 4 , 2 0 ,``. The lead is two tokens and the stride three, so state 1 starts at
token 5, and the output at token 4 is the softmax over its first digit.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from icldyn.arrays import Ints
from icldyn.dynamics.serialisation import prompt_text
from icldyn.errors import InputError

_SYMBOLS = "0123456789,"


@dataclass(frozen=True)
class Prompt:
    tokens: Ints
    codes: Ints
    digits: int
    lead: int
    stride: int

    def locate(self, depth: int, nodes: Ints) -> tuple[Ints, Ints]:
        """For nodes of ``depth`` digits: where each one's state starts, and how many digits match the prompt's."""
        state, prefix = np.divmod(nodes, 10**depth)
        shared = np.zeros(len(nodes), int)
        for kept in range(1, depth + 1):
            shared += prefix // 10 ** (depth - kept) == self.codes[state] // 10 ** (self.digits - kept)
        return self.lead + state * self.stride, shared


class DigitTokens:
    """A tokenizer that gives each digit and comma a token of its own; any other is refused."""

    def __init__(self, tokenizer: Any, name: str) -> None:
        self._tokenizer, self._name = tokenizer, name
        # A family with no BOS starts each document after the previous one's EOS.
        first = tokenizer.bos_token_id if tokenizer.bos_token_id is not None else tokenizer.eos_token_id
        if first is None:
            raise InputError(f"the tokenizer of {name} has neither a BOS nor an EOS token to put before the series")
        tokens = self._encode(_SYMBOLS)
        own = tokens[-len(_SYMBOLS) :]
        if [tokenizer.decode([token]).strip() for token in own] != list(_SYMBOLS):
            raise self._refusal(_SYMBOLS)
        self._ids = dict(zip(_SYMBOLS, own, strict=True))
        self._lead = [first, *tokens[: -len(_SYMBOLS)]]
        self.digit_ids = np.array(own[:10])
        self.prompt(np.arange(1000), 3, ",")

    def length(self, states: int, digits: int, separator: str) -> int:
        """Tokens in the prompt of so many states."""
        return len(self._lead) + states * (digits + len(separator))

    def prompt(self, codes: Ints, digits: int, separator: str) -> Prompt:
        text = prompt_text(codes, digits, separator)
        tokens = self._lead + [self._ids[symbol] for symbol in text]
        if self._encode(text) != tokens[1:]:
            raise self._refusal(text)
        return Prompt(np.array(tokens), codes, digits, len(self._lead), digits + len(separator))

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])

    def _refusal(self, text: str) -> InputError:
        pieces = self._tokenizer.convert_ids_to_tokens(self._encode(text[:24]))
        return InputError(
            f"the tokenizer of {self._name} ({type(self._tokenizer).__name__}) does not give each digit its own token: "
            f"it reads {text[:24]!r} as {pieces}. Use a model that does, such as LLaMA-2, Mistral, Qwen or SmolLM2."
        )
