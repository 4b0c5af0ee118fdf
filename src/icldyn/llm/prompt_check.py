"""Checking a shortcut against one plain forward pass over the prompt that is really read.

The self-check's prompts are short, and a network may behave otherwise past some length, or at some positions. So the
shortcut replays tokens of the real prompt as branches: tokens that it feeds by themselves, after the prompt up to their
position. Each must give what the plain pass gave there.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol
from weakref import WeakKeyDictionary

import numpy as np

from icldyn.arrays import Floats, Ints
from icldyn.llm import readout
from icldyn.llm.changes import fingerprint, patches
from icldyn.llm.model import LanguageModel
from icldyn.llm.plain import plain_logits
from icldyn.llm.precision import rounding_gap
from icldyn.llm.selfcheck import allowed_gap, unrounded_logits
from icldyn.llm.tokens import Prompt, Spelling

PROBES = 16  # tokens that are replayed, for a network that cannot change


class Shortcut(Protocol):
    def replay(self, positions: Ints) -> Floats:
        """(positions, words): the log-probabilities after these tokens of the prompt, each fed as a branch."""


class _Verdict(NamedTuple):
    tokens: int  # in the prompt that was checked
    fault: str | None

    def covers(self, tokens: int) -> bool:
        """A pass holds for shorter prompts too, and a fault for longer ones."""
        return tokens >= self.tokens if self.fault else tokens <= self.tokens


_verdicts: WeakKeyDictionary[LanguageModel, dict[tuple[str, Spelling, int], _Verdict]] = WeakKeyDictionary()


def fault_on_prompt(
    model: LanguageModel, prompt: Prompt, name: str, shortcut: Callable[[], Shortcut], pass_size: int
) -> str | None:
    """Say what is wrong with the shortcut on this prompt, if anything.

    Loaded weights are checked once, and again only on a longer prompt. A network that is the caller's, or has hooks, is
    checked at each call. It replays ``pass_size`` tokens, as many as its largest pass: a hook may act on any row.
    """
    if model.borrowed or patches(model.network):
        return _compare(model, prompt, shortcut(), pass_size)
    verdicts = _verdicts.setdefault(model, {})
    key = name, prompt.spelling, fingerprint(model)
    tokens = len(prompt.tokens)
    if key not in verdicts or not verdicts[key].covers(tokens):
        verdicts[key] = _Verdict(tokens, _compare(model, prompt, shortcut(), min(PROBES, pass_size)))
    return verdicts[key].fault


def _compare(model: LanguageModel, prompt: Prompt, shortcut: Shortcut, probes: int) -> str | None:
    readouts = prompt.readouts[prompt.readouts > 0]  # a branch needs a token to hang off
    if not len(readouts):
        return None
    from_last = np.linspace(len(readouts) - 1, 0, probes).round().astype(int)
    positions = readouts[from_last[::-1]]
    distinct, repeated = np.unique(positions, return_inverse=True)
    words = prompt.spelling.words
    with unrounded_logits(model, words):
        expected = readout.log_probabilities(plain_logits(model.network, prompt.tokens, distinct), words)
        found = shortcut.replay(positions)
    gap = float(np.abs(np.exp(found) - np.exp(expected[repeated])).max())
    if gap <= allowed_gap(model) or gap <= rounding_gap(model.network, prompt):
        return None
    return f"is off by {gap:.2g} in a probability, on a prompt of {len(prompt.tokens)} tokens"
