"""Finding a network's attention heads, and setting the output of some of them to zero."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from icldyn.errors import InputError
from icldyn.llm.ablation import Head
from icldyn.llm.networks import copy_sharing_weights

# The linear layer whose input is the outputs of a layer's heads, side by side. These are its names in Llama and similar
# families, in GPT-2, and in GPT-NeoX.
_OUTPUT_PROJECTION = re.compile(r"(layers\.\d+\.self_attn\.o_proj|h\.\d+\.attn\.c_proj|layers\.\d+\.attention\.dense)$")


def output_projections(network: Any, name: str) -> list[torch.nn.Module]:
    """Find each layer's output projection, or refuse a network of another architecture."""
    projections = [module for path, module in network.named_modules() if _OUTPUT_PROJECTION.search(path)]
    config = network.config.get_text_config()
    if len(projections) != getattr(config, "num_hidden_layers", None):
        raise InputError(
            f"icldyn cannot look inside {name}, which is of the type {config.model_type}. It can in a network whose "
            "every layer has attention heads laid out as in Llama, GPT-2 or GPT-NeoX"
        )
    return projections


def layers_and_heads(network: Any, name: str) -> tuple[int, int]:
    """Count the layers, and the attention heads in each layer."""
    return len(output_projections(network, name)), network.config.get_text_config().num_attention_heads


@dataclass(frozen=True)
class ZeroHeads:
    """A hook on an output projection, which sets the output of some of the layer's heads to zero."""

    layer: int
    zeroed: tuple[int, ...]  # the indices of the heads to silence
    heads: int  # how many the layer has

    def __call__(self, _: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> torch.Tensor:
        by_head = inputs[0].unflatten(-1, (self.heads, -1)).clone()  # (batch, tokens, heads, width)
        for head in self.zeroed:
            by_head[..., head, :] = 0
        return by_head.flatten(-2)


def zeroed_heads(network: Any) -> tuple[Head, ...]:
    """List the heads that the network's hooks set to zero, in order."""
    zeroed: set[Head] = set()
    for module in network.modules():
        for hook in module._forward_pre_hooks.values():
            if isinstance(hook, ZeroHeads):
                zeroed.update((hook.layer, head) for head in hook.zeroed)
    return tuple(sorted(zeroed))


def without_heads(network: Any, name: str, zeroed: Sequence[Head]) -> Any:
    """Return a network in which these heads give zero. It shares the weights of ``network``, which stays intact."""
    ablated = copy_sharing_weights(network)
    _, heads = layers_and_heads(ablated, name)
    for layer, projection in enumerate(output_projections(ablated, name)):
        zeroed_in_layer = tuple(head for head_layer, head in zeroed if head_layer == layer)
        if zeroed_in_layer:
            projection.register_forward_pre_hook(ZeroHeads(layer, zeroed_in_layer, heads))
    return ablated
