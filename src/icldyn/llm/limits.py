"""What a model's configuration says about the length of the prompts that it can read."""

from typing import Any

from icldyn.errors import InputError
from icldyn.llm.layout import TokenLayout


def most_states(config: Any, layout: TokenLayout) -> int | None:
    """Count the states that the model's context holds. Return None if it has no limit."""
    limit = context_length(config.get_text_config())
    return None if limit is None else (limit - layout.size(0)) // layout.stride


def check_context(config: Any, name: str, layout: TokenLayout, states: int) -> None:
    """Refuse a prompt that is longer than the model's context, and say how many states would fit."""
    limit = most_states(config, layout)
    if limit is not None and states > limit:
        raise InputError(
            f"{states} states need {layout.size(states)} tokens, but the context of {name} holds "
            f"{context_length(config.get_text_config())}: at most {limit} states of {layout.stride} tokens each"
        )


def tree_attention_obstacle(config: Any, tokens: int) -> str | None:
    """Say why tree attention would be wrong on a prompt of this length. Return None if no reason is known.

    The checks against plain passes cannot be relied on for this: the error is smaller than half precision's rounding.

    The one known reason is Llama 4's. It scales each query by the token's index in the pass, which in tree attention
    is not the token's position in the prompt.
    """
    config = config.get_text_config()
    if getattr(config, "attn_temperature_tuning", False) and tokens >= config.floor_scale:  # Llama 4's
        return f"cannot scale queries by their place in a pass, as this model does from {config.floor_scale} tokens on"
    return None


def context_length(config: Any) -> int | None:
    """Count the tokens that the model's context holds. Return None if it has no limit."""
    rope = getattr(config, "rope_parameters", None)
    if rope and rope.get("rope_type") == "longrope":
        # Past its original length, LongRoPE changes the frequencies at every position. The predictions of early states
        # would then depend on how many states follow them.
        if original_length := rope.get("original_max_position_embeddings"):
            return int(original_length)
        return int(config.original_max_position_embeddings)
    limit = getattr(config, "max_position_embeddings", None)
    if not limit:
        limit = getattr(config, "max_seq_len", None)
    return limit if limit and limit > 0 else None
