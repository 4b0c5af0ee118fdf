"""Where the numbers of a series stand among the tokens of its prompt.

A *word* is a token that carries data, and so a token that the model is asked to predict. Usually it is a digit. It is a
whole number if the tokenizer has one token for each number, and it is a symbol in a Markov chain. All other tokens,
such as commas and spaces, are taken as given. In the shape of an array, ``choices`` is the number of different words:
10 if they are digits. Here are the states 84 and 20 under four tokenizers and formats:

    LLaMA-2, format paper     <s> ▁ 8 4 , 2 0 ,         a word is a digit
    LLaMA-3, format paper     <s> 84 , 20 ,             a word is a number
    GPT-2, format spaced      <s> ▁8 ▁4 , ▁2 ▁0 ,       a word is a digit with its space
    LLaMA-3, format spaced    <s> ▁ 8 ▁ 4 , ▁ 2 ▁ 0 ,   a word is a digit, and its space is a token too

The last line, worked through:

    position   0     1     2     3     4     5           6     7     8     9     10
    token      <s>   ▁     8     ▁     4     ,           ▁     2     ▁     0     ,
    role       lead  lead  word  gap   word  separator   gap   word  gap   word  separator

The lead is 2 tokens, each word takes 2 tokens with its gap, and the stride from one state to the next is
2 × 2 + 1 = 5 tokens. So state 1 starts at position 2 + 5 = 7. The output at a position predicts the next token, so the
softmax over the first digit of state 1 is read at position 6, and the softmax over its second digit at position 8. The
prompt's ``readouts`` are therefore [[1, 3], [6, 8]].

A series of several variables is one stream of numbers, in which only the separators tell where a state ends:
``84,20;36,70;``. Variable ``v`` of state ``t`` is number ``t * variables + v`` of the stream. The refiners treat each
number as a state of its own.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from icldyn.arrays import Ints
from icldyn.dynamics.prompts import PromptFormat


@dataclass(frozen=True, eq=False)
class TokenLayout:
    """The token ids with which one tokenizer writes one prompt format, at one number of digits."""

    format: str | PromptFormat
    digits: int
    chain: bool  # whether the states are the symbols of a Markov chain
    lead: list[int]  # all the tokens before the first word
    words: Ints  # (choices,) the token of each digit, number or symbol
    gap: list[int]  # the tokens before each word but the first of the prompt
    separator: list[int]  # the tokens after a state
    variables: int = 1
    # With several variables: the layout of one variable, whose separator is the one between variables.
    variable_layout: "TokenLayout | None" = None

    @property
    def whole(self) -> bool:
        """Whether the words are whole numbers or symbols, rather than ten digits. There is then no tree to refine.

        A chain's format with exactly ten symbols is not whole: its symbols are treated as digits.
        """
        return len(self.words) != 10

    @property
    def words_per_number(self) -> int:
        return 1 if self.whole else self.digits

    @property
    def tokens_per_word(self) -> int:
        """The distance, in tokens, from one word of a number to the next."""
        return 1 + len(self.gap)

    @property
    def stride(self) -> int:
        """The distance, in tokens, from one state to the next."""
        last_number = self.words_per_number * self.tokens_per_word + len(self.separator)
        return (self.variables - 1) * self._variable_stride + last_number

    @property
    def of_one_variable(self) -> "TokenLayout":
        return self if self.variable_layout is None else self.variable_layout

    @property
    def _variable_stride(self) -> int:
        """The distance, in tokens, from one variable of a state to the next."""
        return self.variable_layout.stride if self.variable_layout else 0

    def separator_after(self, variable: int) -> list[int]:
        if self.variable_layout and variable < self.variables - 1:
            return self.variable_layout.separator
        return self.separator

    def start(self, number: Any) -> Any:
        """Find the position of a number's first word. ``number`` is an index into the stream, or an array of them."""
        state, variable = divmod(number, self.variables)
        return len(self.lead) + state * self.stride + variable * self._variable_stride

    def size(self, states: int) -> int:
        """Count the tokens in a prompt of this many states."""
        return len(self.lead) + states * self.stride - len(self.gap)

    def encode(self, codes: Ints) -> list[int]:
        """Write codes, (states,) or (states, variables), as the tokens of a prompt. It ends with a separator."""
        tokens = list(self.lead)
        for index, words in enumerate(self._words_of(codes).tolist()):
            for word in words[:-1]:
                tokens += [word, *self.gap]
            tokens += [words[-1], *self.separator_after(index % self.variables), *self.gap]
        return tokens[: len(tokens) - len(self.gap)]  # no word follows the last gap

    def encode_number(self, code: int) -> list[int]:
        """Write the first number of a state, and the separator and the gap that lead up to the next number."""
        return self.encode(np.array([code]))[len(self.lead) :] + self.gap

    def prompt(self, codes: Ints) -> "Prompt":
        return Prompt(np.array(self.encode(codes)), codes.ravel(), self)

    def _words_of(self, codes: Ints) -> Ints:
        """Look up the tokens of each number's words, (numbers, words per number)."""
        numbers = codes.reshape(-1, 1)
        if self.whole:
            return self.words[numbers]
        place_values = 10 ** np.arange(self.digits)[::-1]
        return self.words[numbers // place_values % 10]


@dataclass(frozen=True)
class Prompt:
    """A series as the model reads it."""

    tokens: Ints  # (tokens,)
    codes: Ints  # (numbers,) the stream: the variables of each state in turn
    layout: TokenLayout

    @property
    def states(self) -> int:
        return len(self.codes) // self.layout.variables

    @property
    def digits(self) -> int:
        return self.layout.digits

    @property
    def readouts(self) -> Ints:
        """The positions whose outputs predict the prompt's own words, (numbers, words per number)."""
        layout = self.layout
        starts = layout.start(np.arange(len(self.codes)))
        word_positions = starts[:, None] + layout.tokens_per_word * np.arange(layout.words_per_number)
        return word_positions - 1

    def locate(self, depth: int, nodes: Ints) -> tuple[Ints, Ints]:
        """Find where each node's number starts, and how many leading digits the node shares with that number.

        A node is a prefix of ``depth`` digits, numbered ``number * 10**depth + prefix``. If number 1 is 203, then at
        depth 2 the node 120 shares two digits, the node 127 shares one, and the node 150 shares none. Both results are
        (nodes,).
        """
        number, prefix = np.divmod(nodes, 10**depth)
        shared_digits = np.zeros(len(nodes), int)
        for length in range(1, depth + 1):
            matches = prefix // 10 ** (depth - length) == self.codes[number] // 10 ** (self.digits - length)
            shared_digits[matches] = length
        return self.layout.start(number), shared_digits
