"""Turning a network's output into probabilities of the words: the digits, numbers or symbols of a ``TokenLayout``."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from icldyn.arrays import Floats, Ints
from icldyn.llm.kernels import capped
from icldyn.llm.networks import config_value

# Rows of logits that are held in float32 at one time. A vocabulary can have a quarter of a million entries.
LOGIT_ROWS_AT_ONCE = 128


class WordOutputLayer:
    """A network's output layer, cut down to the rows of the words and converted to float32."""

    def __init__(self, network: Any, words: Ints) -> None:
        output_layer = network.get_output_embeddings()
        self._config = network.config.get_text_config()
        self._weight = output_layer.weight[words].float()  # (choices, width)
        self._bias = None if getattr(output_layer, "bias", None) is None else output_layer.bias[words].float()

    def log_probabilities(self, hidden: Tensor) -> Floats:
        """Turn final hidden states, (tokens, width), into the next word's log-probabilities, (tokens, choices)."""
        logits = torch.nn.functional.linear(hidden.to(self._weight), self._weight, self._bias)
        return final_logits(logits, self._config).log_softmax(-1).cpu().numpy()


def final_logits(logits: Tensor, config: Any) -> Tensor:
    """Scale and cap the output layer's logits, as the model's own forward pass would."""
    multiplier = config_value(config, "logit_scale", 1)  # Cohere's
    divisor = config_value(config, "logits_scaling", 1)  # Granite's
    if multiplier != divisor:
        logits = logits * (multiplier / divisor)
    return capped(logits, getattr(config, "final_logit_softcapping", None))


def log_probabilities(logits: Tensor, words: Ints) -> Floats:
    """Take the log-softmax over the words alone: from logits, (rows, vocabulary), to (rows, choices)."""
    return logits[:, words].float().log_softmax(-1).cpu().numpy()


def log_word_mass(logits: Tensor, words: Ints) -> Floats:
    """Compute the log of the words' total probability, under the softmax over the whole vocabulary.

    ``logits`` is (rows, vocabulary), and the result is (rows,).
    """
    blocks = (block.float() for block in logits.split(LOGIT_ROWS_AT_ONCE))
    return torch.cat([block[:, words].logsumexp(-1) - block.logsumexp(-1) for block in blocks]).cpu().numpy()


def outside_mass(log_word_masses: Floats) -> Floats:
    """Compute the probability that the model would write another token in place of any word of the observed state.

    ``log_word_masses`` is (states, words per number), and the result is (states,).
    """
    return np.maximum(-np.expm1(log_word_masses.astype(float).sum(axis=1)), 0)
