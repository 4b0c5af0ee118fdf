"""Finding out how a tokenizer writes numbers.

Nothing is assumed of a tokenizer. A ``TokenLayout`` is guessed from the tokens of the shortest prompts, and is accepted
only if it then reproduces the tokenizer's output on a long sample. Each real prompt is checked in the same way.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from icldyn.arrays import Ints
from icldyn.dynamics.prompts import FORMATS, Format, PromptFormat, format_of, named
from icldyn.errors import InputError
from icldyn.llm.layout import Prompt, TokenLayout

_MOST_DIGITS_IN_A_TOKEN = 3  # in a tokenizer that has a token for each number, as LLaMA-3's does

# For the example in an error message.
_STATES_SEARCHED = 400
_CHARACTERS_SHOWN = 60


class DigitTokens:
    """A tokenizer, and the layouts in which it can write numbers."""

    def __init__(self, tokenizer: Any, name: str, config: Any = None) -> None:
        self._tokenizer = tokenizer
        self._name = name
        self.first_token = first_token(tokenizer, config)
        if self.first_token is None:
            raise InputError(f"the tokenizer of {name} has neither a BOS nor an EOS token to put before the series")
        self._layouts: dict[tuple[PromptFormat, int, bool], TokenLayout | None] = {}
        self.digit_style = self._classify()

    def layout(
        self, digits: int, prompt_format: Format = "auto", n_states: int | None = None, variables: int = 1
    ) -> TokenLayout:
        """Find the layout of a series of values, or of a Markov chain with ``n_states`` symbols.

        A format is refused unless each digit, number or symbol gets a token of its own. ``auto`` takes the first
        built-in format that meets that condition.
        """
        candidates = self._candidate_formats(prompt_format)
        candidates[0].require(n_states)
        chain = bool(n_states)
        if chain:
            digits = 1
        for candidate in candidates:
            if variables > 1:
                layout = self._layout_of_several(candidate, digits, variables)
            else:
                layout = self._layout_of_one(candidate, digits, chain)
            if layout:
                return layout
        refused = FORMATS["spaced"] if prompt_format == "auto" else candidates[0]
        sample = _as_states(_sample_codes(refused, digits, chain), variables)
        raise self._refusal(refused, sample, digits, chain)

    def prompt(self, codes: Ints, digits: int, prompt_format: Format = "auto", n_states: int | None = None) -> Prompt:
        """Write codes, (states,) or (states, variables), as a prompt, and check it against the tokenizer."""
        layout = self.layout(digits, prompt_format, n_states, variables=math.prod(codes.shape[1:]))
        if not self._agrees(layout, codes):
            raise self._refusal(format_of(layout.format), codes, layout.digits, layout.chain)
        return layout.prompt(codes)

    def ordinary_tokens(self) -> Ints:
        """List the vocabulary, without the special tokens and the tokens that were added to it."""
        special = [*self._tokenizer.all_special_ids, *self._tokenizer.get_added_vocab().values()]
        return np.setdiff1d(np.arange(len(self._tokenizer)), special)

    def _classify(self) -> str:
        """Name the way in which the tokenizer splits numbers of three digits, such as ``842,036,``.

        ``digit`` is one token for each digit, ``grouped`` is one token for each number, and ``merged`` is irregular.
        """
        layout = self._layout_of_one(FORMATS["paper"], digits=3, chain=False)
        if layout is None:
            return "merged"
        return "grouped" if layout.whole else "digit"

    def _candidate_formats(self, prompt_format: Format) -> list[PromptFormat]:
        """List the formats to try, in order. ``spaced`` comes first only for a tokenizer that merges digits."""
        if prompt_format != "auto":
            return [format_of(prompt_format)]
        unspaced = [built_in for name, built_in in FORMATS.items() if name != "spaced"]
        if self.digit_style == "merged":
            return [FORMATS["spaced"], *unspaced]
        return [*unspaced, FORMATS["spaced"]]

    def _layout_of_several(self, prompt_format: PromptFormat, digits: int, variables: int) -> TokenLayout | None:
        """Build the layout of several variables from two layouts of one variable: one for each separator."""
        inner_format, last_format = _format_per_separator(prompt_format)
        inner_variable = self._layout_of_one(inner_format, digits, chain=False)
        last_variable = self._layout_of_one(last_format, digits, chain=False)
        if inner_variable is None or last_variable is None:
            return None
        layout = replace(
            last_variable, format=named(prompt_format), variables=variables, variable_layout=inner_variable
        )
        sample = _as_states(_sample_codes(prompt_format, digits, chain=False), variables)
        return layout if self._agrees(layout, sample) else None

    def _layout_of_one(self, prompt_format: PromptFormat, digits: int, chain: bool) -> TokenLayout | None:
        """Find the layout of one variable, or None if there is none. The answer is remembered."""
        key = prompt_format, digits, chain
        if key not in self._layouts:
            self._layouts[key] = self._search(prompt_format, digits, chain)
        return self._layouts[key]

    def _search(self, prompt_format: PromptFormat, digits: int, chain: bool) -> TokenLayout | None:
        """Try one token for each digit, and then one token for each number."""
        if self._unknown_text(prompt_format, digits, chain):
            return None
        word_widths = [1, digits] if 1 < digits <= _MOST_DIGITS_IN_A_TOKEN else [1]
        for width in word_widths:
            layout = self._guess(width, prompt_format, digits, chain)
            if layout and self._agrees(layout, _sample_codes(prompt_format, digits, chain)):
                return layout
        return None

    def _guess(self, width: int, prompt_format: PromptFormat, digits: int, chain: bool) -> TokenLayout | None:
        """Guess a layout whose words have ``width`` digits, from the prompts of one word: ``0,``, ``1,`` and so on.

        Those prompts must differ at exactly one position, which is the word's. The lead comes before that position,
        and the separator after it.
        """
        choices = len(prompt_format.alphabet) if chain else 10**width
        prompts = [self._tokenize(prompt_format.text([code], width, chain)) for code in range(choices)]
        if len({len(prompt) for prompt in prompts}) > 1:
            return None
        varying_positions = np.flatnonzero(np.ptp(prompts, axis=0))
        if len(varying_positions) != 1:
            return None
        (position,) = varying_positions
        words = np.array(prompts)[:, position]
        if len(set(words)) != choices:
            return None
        lead = [self.first_token, *prompts[0][:position]]
        separator = prompts[0][position + 1 :]
        # A prompt of two states is the prompt of one state, and then the gap, a word and the separator.
        two_states = self._tokenize(prompt_format.text([0, 0], width, chain))
        gap = two_states[len(prompts[0]) : -len(separator) - 1]
        return TokenLayout(named(prompt_format), digits, chain, lead, words, gap, separator)

    def _agrees(self, layout: TokenLayout, codes: Ints) -> bool:
        """Tell whether the layout writes these codes with the tokens that the tokenizer gives for their text."""
        text = format_of(layout.format).text(codes, layout.digits, layout.chain)
        return [self.first_token, *self._tokenize(text)] == layout.encode(codes)

    def _unknown_text(self, prompt_format: PromptFormat, digits: int, chain: bool) -> list[str]:
        """List the pieces of a user's format that the tokenizer cannot write in full. Pieces are split at spaces."""
        if prompt_format in FORMATS.values():
            return []
        choices = len(prompt_format.alphabet) if chain else 10
        text = prompt_format.text(range(choices), 1, chain)
        # A format may name the token for unknown text on purpose.
        unknown_token = None if str(self._tokenizer.unk_token) in text else self._tokenizer.unk_token_id
        pieces = dict.fromkeys(text.split())
        return [piece for piece in pieces if self._loses_text(piece, unknown_token)]

    def _loses_text(self, text: str, unknown_token: int | None) -> bool:
        """Tell whether the tokenizer writes some of the text as ``unknown_token``, or drops one of its characters."""
        tokens = self._tokenize(text)
        if unknown_token in tokens:
            return True
        return any(self._tokenize(text.replace(character, "")) == tokens for character in set(text))

    def _tokenize(self, text: str) -> list[int]:
        """Tokenize text with no special tokens. Text that the tokenizer rejects gives no tokens, so no layout fits."""
        try:
            return list(self._tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])
        except Exception:  # the tokenizers library raises a bare Exception for text outside its vocabulary
            return []

    def _refusal(self, prompt_format: PromptFormat, codes: Ints, digits: int, chain: bool) -> InputError:
        """Make the error for a format that does not suit the tokenizer, with an example of how it is tokenized."""
        formats = _format_per_separator(prompt_format) if codes[0].size > 1 else [prompt_format]
        unknown = [piece for part in formats for piece in self._unknown_text(part, digits, chain)]
        if unknown:
            text = unknown[0]
            fault = "has no token for part of"
        else:
            text = self._irregular_example(prompt_format, codes, digits, chain)
            fault = "does not give each symbol" if chain else "gives neither each digit nor each number"
            fault += " a token of its own in"
        if unknown or prompt_format.before_digit:
            advice = ""
        elif prompt_format in FORMATS.values():
            advice = " Set prompt_format to auto or spaced."
        else:
            advice = " Try before_digit: ' '."
        text = text[-_CHARACTERS_SHOWN:]
        tokens = self._tokenizer.convert_ids_to_tokens(self._tokenize(text))
        return InputError(
            f"the tokenizer of {self._name} ({type(self._tokenizer).__name__}) {fault} the format "
            f"{named(prompt_format)}: it reads {text!r} as {tokens}.{advice}"
        )

    def _irregular_example(self, prompt_format: PromptFormat, codes: Ints, digits: int, chain: bool) -> str:
        """Write the first two states, and then two successive states that take a different number of tokens.

        If there are no such states, the example is the first six states.
        """

        def count_tokens(states: Ints) -> int:
            return len(self._tokenize(prompt_format.text(states, digits, chain)))

        first_pair = codes[:2]
        usual_count = count_tokens(first_pair)
        for start in range(min(len(codes), _STATES_SEARCHED) - 1):
            pair = codes[start : start + 2]
            if count_tokens(pair) != usual_count:
                return prompt_format.text(np.concatenate([first_pair, pair]), digits, chain)
        return prompt_format.text(codes[:6], digits, chain)


def first_token(tokenizer: Any, config: Any) -> Any:
    """Choose the token that comes before a series.

    It is the tokenizer's beginning-of-sequence token (BOS), or else the BOS that the model's configuration names, or
    else the end-of-sequence token (EOS). A model with no BOS was trained with each document after the last one's EOS.
    """
    if tokenizer.bos_token_id is not None:
        return tokenizer.bos_token_id
    configured = getattr(config.get_text_config(), "bos_token_id", None) if config else None
    # A configuration may hold its class's default id. In this vocabulary that may be a digit, or no token at all.
    if configured in range(len(tokenizer)) and len(tokenizer.convert_ids_to_tokens(configured)) > 1:
        return configured
    return tokenizer.eos_token_id


def _format_per_separator(prompt_format: PromptFormat) -> list[PromptFormat]:
    """Split a format of several variables in two: the format of an inner variable, and that of a state's last."""
    return [
        replace(prompt_format, after_state=prompt_format.after_variable),
        replace(prompt_format, after_state=prompt_format.after_several),
    ]


def _as_states(stream: Ints, variables: int) -> Ints:
    """Reshape a stream of numbers to (states, variables), and drop any numbers that are left over."""
    states = len(stream) // variables
    return stream[: states * variables].reshape(-1, variables)


def _sample_codes(prompt_format: PromptFormat, digits: int, chain: bool) -> Ints:
    """Make a series on which to test a layout.

    With several digits, the series has every number. With one, it has every pair of digits or symbols in succession.
    """
    if digits > 1:
        # Steps of 7 reach every number, since 7 and 10 have no common factor. The start is arbitrary.
        start, step = 8420, 7
        return (start + step * np.arange(max(10**digits, 1000))) % 10**digits
    choices = len(prompt_format.alphabet) if chain else 10
    first, second = np.divmod(np.arange(choices**2), choices)
    return np.column_stack([first, second]).ravel()
