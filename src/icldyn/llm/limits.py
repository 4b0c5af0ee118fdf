"""What a model's configuration says about the lengths it can take."""

from typing import Any

from icldyn.errors import InputError
from icldyn.llm.tokens import Spelling


def most_states(config: Any, spelling: Spelling) -> int | None:
    """How many states the model's context holds; None if it has no limit."""
    limit = context_length(config.get_text_config())
    return None if limit is None else (limit - spelling.size(0)) // spelling.stride


def check_context(config: Any, name: str, spelling: Spelling, states: int) -> None:
    """Refuse a prompt longer than the model's context, saying how many states would fit."""
    if (fit := most_states(config, spelling)) is not None and states > fit:
        raise InputError(
            f"{states} states need {spelling.size(states)} tokens, but the context of {name} holds "
            f"{context_length(config.get_text_config())}: at most {fit} states of {spelling.stride} tokens each"
        )


def tree_attention_obstacle(config: Any, tokens: int) -> str | None:
    """Say why tree attention would be slightly wrong at this length, by less than half precision lets a check see."""
    config = config.get_text_config()
    if getattr(config, "attn_temperature_tuning", False) and tokens >= config.floor_scale:  # Llama 4's
        return f"cannot scale queries by their place in a pass, as this model does from {config.floor_scale} tokens on"
    return None


def context_length(config: Any) -> int | None:
    """How many tokens the model's context holds; None if it has no limit."""
    rope = getattr(config, "rope_parameters", None) or {}
    # Past its original length LongRoPE changes every position's frequencies, and so the earlier states' PDFs.
    if rope.get("rope_type") == "longrope":
        return int(rope.get("original_max_position_embeddings") or config.original_max_position_embeddings)
    limit = getattr(config, "max_position_embeddings", None) or getattr(config, "max_seq_len", None)
    return limit if limit and limit > 0 else None
