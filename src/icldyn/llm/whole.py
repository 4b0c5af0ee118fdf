"""A token for each number, or for each symbol of a chain: one forward pass gives every bin of every state."""

import inspect

import numpy as np
import torch

from icldyn.dynamics.pdfs import levels_of
from icldyn.dynamics.refinement import Levels
from icldyn.llm import readout
from icldyn.llm.model import LanguageModel
from icldyn.llm.tokens import Prompt


class NumberReader:
    def __init__(self, model: LanguageModel, prompt: Prompt) -> None:
        ids = torch.as_tensor(prompt.tokens, device=model.device)[None]
        places = torch.as_tensor(prompt.readouts[:, 0])
        if "logits_to_keep" in inspect.signature(model.network.forward).parameters:
            logits = model.network(input_ids=ids, use_cache=False, logits_to_keep=places).logits[0]
        else:
            logits = model.network(input_ids=ids, use_cache=False).logits[0][places]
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
