"""What can be known of a checkpoint without its weights."""

from functools import cache
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from icldyn.llm.limits import most_states
from icldyn.llm.model import load_description, unavailable

Source = tuple[str, str | None, bool]  # a hub id or folder, a revision, and whether its own code may run

_description = cache(load_description)


def reach(source: Source, digits: int, prompt_format: str, chain: bool) -> tuple[str, int | None]:
    """The format that the checkpoint would read, and how many states its context holds in it."""
    config, tokens = _description(*source)
    spelling = tokens.spelling(digits, prompt_format, chain)
    return spelling.format, most_states(config, spelling)


def parameters(source: Source) -> int:
    """Tied weights count once."""
    try:
        with torch.device("meta"):
            network: Any = AutoModelForCausalLM.from_config(_description(*source)[0], trust_remote_code=source[2])
    except ValueError as error:
        raise unavailable(*source[:2], error) from error
    return int(network.num_parameters())
