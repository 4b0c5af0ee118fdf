"""Counting a checkpoint's parameters and checking its heads, without downloading or loading its weights."""

from functools import partial
from typing import Any

import torch

from icldyn.hub import Source, with_hub_retries
from icldyn.llm.ablation import Ablation
from icldyn.llm.heads import layers_and_heads
from icldyn.llm.model import load_description
from icldyn.llm.weights import network_class


def parameters(source: Source) -> int:
    """Count the network's parameters. Tied weights count once, and a merged adapter adds none."""
    return int(_without_weights(source).num_parameters())


def check_ablation(source: Source, ablate: Any) -> None:
    """Raise ``InputError`` unless the network has the heads that the setting ``ablate`` asks for."""
    ablation = Ablation.parse(ablate)
    layers, heads = layers_and_heads(_without_weights(source), source.name)
    ablation.require_within(source.name, layers, heads)


def _without_weights(source: Source) -> Any:
    """Build the network on the meta device, where tensors have shapes but take no memory."""
    config, _ = load_description(source)
    build = partial(network_class(config, source.name).from_config, config)
    with torch.device("meta"):
        return with_hub_retries(source.name, source.revision, lambda: build(trust_remote_code=source.trust_remote_code))
