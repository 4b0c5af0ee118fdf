"""Checking a shortcut against one plain pass over the prompt that is really being read.

The self-check's prompts are short, and a network may behave differently past some length, or at some positions. So the
shortcut *replays* some tokens of the real prompt: it feeds each token as a branch, after the prompt up to that token's
position. The result must be what the plain pass gave at that position.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol
from weakref import WeakKeyDictionary

import numpy as np

from icldyn.arrays import Floats, Ints
from icldyn.llm import readout
from icldyn.llm.fingerprints import fingerprint, patches
from icldyn.llm.language_model import LanguageModel
from icldyn.llm.layout import Prompt, TokenLayout
from icldyn.llm.networks import plain_logits
from icldyn.llm.precision import rounding_gap
from icldyn.llm.selfcheck import allowed_gap, unrounded_logits

REPLAYED_TOKENS = 16  # for a network that icldyn loaded, and that has no hooks


class Shortcut(Protocol):
    def replay(self, positions: Ints) -> Floats:
        """Feed these tokens of the prompt as branches. Return the log-probabilities after them, (positions, 10)."""


class _Outcome(NamedTuple):
    """The outcome of one check."""

    prompt_tokens: int
    fault: str | None

    def covers(self, prompt_tokens: int) -> bool:
        """Tell whether it also holds at this length. A success holds for shorter prompts, and a fault for longer."""
        return prompt_tokens >= self.prompt_tokens if self.fault else prompt_tokens <= self.prompt_tokens


_outcomes: WeakKeyDictionary[LanguageModel, dict[tuple[str, TokenLayout, int], _Outcome]] = WeakKeyDictionary()


def fault_on_prompt(
    model: LanguageModel, prompt: Prompt, name: str, make_shortcut: Callable[[], Shortcut], pass_size: int
) -> str | None:
    """Say what is wrong with the shortcut called ``name`` on this prompt. Return None if nothing is.

    A network that icldyn loaded is checked once, and again only on a longer prompt. A network that is the caller's, or
    that has hooks, is checked at each call. Such a network replays ``pass_size`` tokens, as many as the shortcut's
    largest pass, because a hook may act on any row of a pass.
    """
    if model.borrowed or patches(model.network):
        return _compare(model, prompt, make_shortcut(), pass_size)
    outcomes = _outcomes.setdefault(model, {})
    key = name, prompt.layout, fingerprint(model)
    if key not in outcomes or not outcomes[key].covers(len(prompt.tokens)):
        fault = _compare(model, prompt, make_shortcut(), min(REPLAYED_TOKENS, pass_size))
        outcomes[key] = _Outcome(len(prompt.tokens), fault)
    return outcomes[key].fault


def _compare(model: LanguageModel, prompt: Prompt, shortcut: Shortcut, count: int) -> str | None:
    """Replay ``count`` evenly spaced tokens, and describe the fault if the shortcut differs from the plain pass."""
    readouts = prompt.readouts[prompt.readouts > 0]  # a branch needs an earlier token to attend to
    if not len(readouts):
        return None
    # The spacing starts from the end, so that the last readout is always included. If count is more than the
    # number of readouts, some are repeated, so that a pass still has count tokens.
    from_last = np.linspace(len(readouts) - 1, 0, count).round().astype(int)
    positions = readouts[from_last[::-1]]
    distinct, inverse = np.unique(positions, return_inverse=True)
    words = prompt.layout.words
    with unrounded_logits(model, words):
        expected = readout.log_probabilities(plain_logits(model.network, prompt.tokens, distinct), words)
        actual = shortcut.replay(positions)
    gap = float(np.abs(np.exp(actual) - np.exp(expected[inverse])).max())
    if gap <= allowed_gap(model) or gap <= rounding_gap(model.network, prompt):
        return None
    return f"is off by {gap:.2g} in a probability, on a prompt of {len(prompt.tokens)} tokens"
