"""A network's own forward pass, with no cache and no shortcut."""

import inspect
from contextlib import AbstractContextManager
from typing import Any

import torch

from icldyn.arrays import Ints
from icldyn.cpu_products import fastest_products


def fastest_products_in_pass(network: Any, tokens: int) -> AbstractContextManager[bool]:
    """Choose the library of products for a pass over so many tokens."""
    width = network.get_input_embeddings().weight.shape[1]
    return fastest_products(network.device, tokens * width**2)


def plain_logits(network: Any, tokens: Ints, positions: Ints) -> torch.Tensor:
    """(positions, vocabulary): the logits after these tokens of the prompt."""
    ids = torch.as_tensor(tokens, device=network.device)[None]
    # Counted from the end, since a network may put tokens of its own before the prompt, as prompt tuning does.
    from_end = torch.as_tensor(positions - len(tokens))
    with fastest_products_in_pass(network, len(tokens)):
        if "logits_to_keep" in inspect.signature(network.forward).parameters:
            kept: torch.Tensor = network(input_ids=ids, use_cache=False, logits_to_keep=from_end).logits[0]
            return kept
        logits: torch.Tensor = network(input_ids=ids, use_cache=False).logits[0]
    return logits[from_end]
