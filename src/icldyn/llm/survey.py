"""What can be known of a checkpoint without its weights."""

from functools import cache, partial
from typing import Any

import torch

from icldyn.dynamics.prompts import Format
from icldyn.hub import Source, asking
from icldyn.llm.limits import most_states
from icldyn.llm.model import load_description
from icldyn.llm.weights import network_class

_description = cache(load_description)


def reach(
    source: Source, prompt_format: Format, digits: int, n_states: int | None, variables: int
) -> tuple[str, int | None]:
    """The format that the checkpoint would read, and how many states its context holds in it."""
    config, tokens = _description(source)
    spelling = tokens.spelling(digits, prompt_format, n_states, variables)
    return str(spelling.format), most_states(config, spelling)


def parameters(source: Source) -> int:
    """Count the network's parameters. Tied weights count once, and a merged adapter adds none."""
    config, _ = _description(source)
    build = partial(network_class(config, source.name).from_config, config)
    with torch.device("meta"):
        network: Any = asking(source.name, source.revision, lambda: build(trust_remote_code=source.trust_remote_code))
    return int(network.num_parameters())
