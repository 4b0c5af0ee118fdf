"""One token for each number, or for each symbol of a chain: one forward pass gives every bin of every state."""

import numpy as np

from icldyn.dynamics.pdfs import levels_of
from icldyn.dynamics.refinement import Levels
from icldyn.llm import readout
from icldyn.llm.model import LanguageModel
from icldyn.llm.plain import plain_logits
from icldyn.llm.tokens import Prompt


class NumberReader:
    def __init__(self, model: LanguageModel, prompt: Prompt) -> None:
        logits = plain_logits(model.network, prompt.tokens, prompt.readouts[:, 0])
        self._digits, self._log_probs = prompt.digits, readout.log_probabilities(logits, prompt.spelling.words)
        self._chain = prompt.spelling.chain
        self.outside = readout.outside(readout.log_inside(logits, prompt.spelling.words)[:, None])

    def refine(self, state: int) -> Levels:
        """The tree of one state, summed from the numbers' probabilities. A chain's is one row of all its symbols."""
        joint = self._log_probs[state : state + 1]
        levels = [joint] if self._chain else levels_of(joint, self._digits)
        return [
            (state * 10**depth + np.arange(10**depth), rows.astype(np.float32)) for depth, rows in enumerate(levels)
        ]
