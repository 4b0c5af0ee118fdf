"""Hierarchy-PDF for prompts in which each state is one word, so that one forward pass gives every distribution.

That is so for a Markov chain, for numbers of one digit, and for a tokenizer that has a token for each number.
"""

import numpy as np

from icldyn.dynamics.pdfs import levels_of
from icldyn.dynamics.refinement import Levels
from icldyn.llm import readout
from icldyn.llm.language_model import LanguageModel
from icldyn.llm.layout import Prompt
from icldyn.llm.networks import plain_logits


class SinglePassRefiner:
    """A refiner that has no branches to feed.

    ``outside`` is (states,): the probability that the model gave to tokens other than the words.
    """

    def __init__(self, model: LanguageModel, prompt: Prompt) -> None:
        self._layout = prompt.layout
        logits = plain_logits(model.network, prompt.tokens, prompt.readouts[:, 0])  # (states, vocabulary)
        self._log_probs = readout.log_probabilities(logits, self._layout.words)  # (states, choices)
        self.outside = readout.outside_mass(readout.log_word_mass(logits, self._layout.words)[:, None])

    def refine(self, state: int) -> Levels:
        """Build one state's tree of digits, by summing the probabilities of the numbers that share each prefix.

        A chain's tree has one level: a row with all its symbols.
        """
        log_probs = self._log_probs[state : state + 1]
        levels = [log_probs] if self._layout.chain else levels_of(log_probs, self._layout.digits)
        tree: Levels = []
        for depth, level in enumerate(levels):
            nodes = state * 10**depth + np.arange(10**depth)
            tree.append((nodes, level.astype(np.float32)))
        return tree
