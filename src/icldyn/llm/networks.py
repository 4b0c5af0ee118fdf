"""Operations on any transformers network, whatever its family. One is the plain pass, with no cache and no shortcut."""

import copy
import inspect
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import torch
from transformers import PreTrainedModel

from icldyn.arrays import Ints
from icldyn.cpu_products import fastest_products


def config_value(config: Any, name: str, default: Any) -> Any:
    """Read a setting that only some families have. One that is missing, None or zero gives the default."""
    value = getattr(config, name, None)
    return value if value else default


def head_width(text_config: Any) -> int:
    """Return the width of one attention head."""
    return int(config_value(text_config, "head_dim", text_config.hidden_size // text_config.num_attention_heads))


def body_of(network: Any) -> Any:
    """Find the network without its output layer.

    transformers' ``base_model`` will not do: it is another module in Llama 4, and under peft's wrapper.
    """
    for module in network.modules():
        if isinstance(module, PreTrainedModel) and module.get_output_embeddings() is None:
            return module
    return network


def copy_sharing_weights(network: Any) -> Any:
    """Copy a network's modules, but share its weights and its present hooks.

    A hook that is added to the copy does not touch the original.
    """
    shared = [*network.parameters(), *network.buffers()]
    for module in network.modules():
        shared += [*module._forward_pre_hooks.values(), *module._forward_hooks.values()]
    already_copied = {id(part): part for part in shared}
    return copy.deepcopy(network, already_copied)


@contextmanager
def using_attention(config: Any, implementation: str) -> Iterator[None]:
    """Have the network of this configuration use another attention function that is registered with transformers."""
    previous = config._attn_implementation
    config._attn_implementation = implementation
    try:
        yield
    finally:
        config._attn_implementation = previous


def fastest_products_in_pass(network: Any, tokens: int) -> AbstractContextManager[bool]:
    """Use the faster CPU library for the matrix products of a forward pass over this many tokens."""
    width = network.get_input_embeddings().weight.shape[1]
    return fastest_products(network.device, tokens * width**2)


def plain_logits(network: Any, tokens: Ints, positions: Ints) -> torch.Tensor:
    """Run one plain pass over ``tokens``, and return the logits at ``positions``, (positions, vocabulary)."""
    ids = torch.as_tensor(tokens, device=network.device)[None]
    # Count from the end, since a network may put tokens of its own before the prompt, as prompt tuning does.
    from_end = torch.as_tensor(positions - len(tokens))
    with fastest_products_in_pass(network, len(tokens)):
        if "logits_to_keep" in inspect.signature(network.forward).parameters:
            kept: torch.Tensor = network(input_ids=ids, use_cache=False, logits_to_keep=from_end).logits[0]
            return kept
        logits: torch.Tensor = network(input_ids=ids, use_cache=False).logits[0]
    return logits[from_end]
