"""A network's own forward pass, with no cache and no shortcut."""

import copy
import inspect
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import torch
from transformers import PreTrainedModel

from icldyn.arrays import Ints
from icldyn.cpu_products import fastest_products


def body_of(network: Any) -> Any:
    """Find the network without its output layer. ``base_model`` is not that in Llama 4, nor under peft's wrapper."""
    parts = (module for module in network.modules() if isinstance(module, PreTrainedModel))
    return next((part for part in parts if part.get_output_embeddings() is None), network)


def twin_of(network: Any) -> Any:
    """Copy a network's modules, but share its weights and hooks. A hook that is added later is not shared."""
    shared = [*network.parameters(), *network.buffers()]
    for module in network.modules():
        shared += [*module._forward_pre_hooks.values(), *module._forward_hooks.values()]
    return copy.deepcopy(network, {id(part): part for part in shared})


@contextmanager
def attending_by(config: Any, implementation: str) -> Iterator[None]:
    """Have the network of this configuration use another of transformers' attention functions."""
    usual, config._attn_implementation = config._attn_implementation, implementation
    try:
        yield
    finally:
        config._attn_implementation = usual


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
