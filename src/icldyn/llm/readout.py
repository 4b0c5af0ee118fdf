"""From a model's logits over its whole vocabulary to what is kept of them."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from icldyn.arrays import Floats, Ints
from icldyn.llm.kernels import capped

# Rows of logits held in float32 at one time: a vocabulary can have a quarter of a million entries.
BLOCK = 128


def final_logits(logits: Tensor, config: Any) -> Tensor:
    """Scale and cap the output layer's logits, as the model's own forward pass would."""
    multiplier = getattr(config, "logit_scale", None) or 1  # Cohere's
    divisor = getattr(config, "logits_scaling", None) or 1  # Granite's
    if multiplier != divisor:
        logits = logits * (multiplier / divisor)
    return capped(logits, getattr(config, "final_logit_softcapping", None))


def log_probabilities(logits: Tensor, words: Ints) -> Floats:
    """(rows, words): the softmax over these tokens alone."""
    return logits[:, words].float().log_softmax(-1).cpu().numpy()


def log_inside(logits: Tensor, words: Ints) -> Floats:
    """(rows,): the log of the probability that the whole softmax gives these tokens."""
    blocks = (block.float() for block in logits.split(BLOCK))
    return torch.cat([block[:, words].logsumexp(-1) - block.logsumexp(-1) for block in blocks]).cpu().numpy()


def outside(log_inside_by_word: Floats) -> Floats:
    """(states,) from (states, words): the chance of leaving the digits at any word of the observed state."""
    return np.maximum(-np.expm1(log_inside_by_word.astype(float).sum(axis=1)), 0)
