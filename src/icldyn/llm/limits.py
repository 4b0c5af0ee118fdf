"""What a model's configuration says about the lengths it can take."""

from typing import Any

from icldyn.errors import InputError


def check_context(config: Any, name: str, tokens: int, states: int, stride: int) -> None:
    """Refuse a prompt longer than the model's context, saying how many states would fit."""
    limit = getattr(config, "max_position_embeddings", None)
    if (switch := _rope_switch(config)) is not None:  # past it, later states would change the earlier ones' PDFs
        limit = switch
    if limit is not None and tokens > limit:
        fit = (limit - (tokens - states * stride)) // stride
        raise InputError(
            f"{states} states need {tokens} tokens, but the context of {name} holds {limit}: at most {fit} states "
            f"of {stride} tokens each"
        )


def batching_obstacle(config: Any, tokens: int) -> str | None:
    """Why the batched path would be wrong at this length, if it would. A short self-check cannot see these."""
    window = getattr(config, "sliding_window", None) or getattr(config, "attention_chunk_size", None)
    if window and tokens > window:
        return f"it attends within a window of {window} tokens"
    if getattr(config, "attn_logit_softcapping", None):
        return "it soft-caps its attention scores"
    return None


def _rope_switch(config: Any) -> int | None:
    """The length past which LongRoPE changes every position's frequencies, for the models that use it."""
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") != "longrope":
        return None
    return int(rope.get("original_max_position_embeddings") or config.original_max_position_embeddings)
