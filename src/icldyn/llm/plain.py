"""A network's own forward pass, with no cache and no shortcut."""

import inspect
from typing import Any

import torch

from icldyn.arrays import Ints


def plain_logits(network: Any, tokens: Ints, positions: Ints) -> torch.Tensor:
    """(positions, vocabulary): the logits after these tokens of the prompt."""
    ids = torch.as_tensor(tokens, device=network.device)[None]
    # Counted from the end, since a network may put tokens of its own before the prompt, as prompt tuning does.
    from_end = torch.as_tensor(positions - len(tokens))
    if "logits_to_keep" in inspect.signature(network.forward).parameters:
        kept: torch.Tensor = network(input_ids=ids, use_cache=False, logits_to_keep=from_end).logits[0]
        return kept
    logits: torch.Tensor = network(input_ids=ids, use_cache=False).logits[0]
    return logits[from_end]
