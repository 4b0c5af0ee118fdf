"""What can be known of a checkpoint without its weights."""

from functools import partial
from typing import Any

import torch

from icldyn.hub import Source, asking
from icldyn.llm.model import load_description
from icldyn.llm.weights import network_class


def parameters(source: Source) -> int:
    """Count the network's parameters. Tied weights count once, and a merged adapter adds none."""
    config, _ = load_description(source)
    build = partial(network_class(config, source.name).from_config, config)
    with torch.device("meta"):
        network: Any = asking(source.name, source.revision, lambda: build(trust_remote_code=source.trust_remote_code))
    return int(network.num_parameters())
