"""Attention kernels that let all the tokens of a pass attend to one block of keys.

Unlike torch's public attention function, each kernel also returns the log-sum-exp of each query's scores. With it, the
results for several blocks of keys can be merged. Every kernel takes the same arguments:

    query           (key heads, groups, tokens, width). The query heads of a group share one key head
    keys, values    (key heads, length, width)
    mask            None; or (tokens, length), to be added to the scores, which must hide no whole row; or "causal",
                    where there are as many keys as tokens, and each token sees the keys up to its own
    scale           the factor by which a dot product is multiplied to give a score
"""

from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor

from icldyn.cpu_products import fastest_products

# Attention to some of the keys: the output, (key heads, groups, tokens, width), and the log-sum-exp of the scores,
# (key heads, groups, tokens).
AttentionPart = tuple[Tensor, Tensor]
Mask = Tensor | Literal["causal"] | None
Kernel = Callable[[Tensor, Tensor, Tensor, Mask, float], AttentionPart]

# The fused kernel loads this many half-precision numbers at a time, so each row must start at a multiple of it.
ALIGNMENT = 8


class FusedKernelError(RuntimeError):
    """The fused kernel cannot take this card, dtype or shape."""


def kernels_for(device: torch.device) -> tuple[Kernel, ...]:
    """List the kernels that can run on the device, the fastest first."""
    if device.type == "cpu":
        return (attend_on_cpu,)
    return (attend_fused, attend_by_products) if device.type == "cuda" else (attend_by_products,)


def attend_on_cpu(query: Tensor, keys: Tensor, values: Tensor, mask: Mask, scale: float) -> AttentionPart:
    """Attend by torch's flash attention for the CPU."""
    groups = query.shape[1]
    is_causal = mask == "causal"
    # The kernel tiles better if a group's heads are joined into one head with more tokens. That would break a causal
    # mask, so in that case each head stays separate.
    heads = query.flatten(0, 1) if is_causal else query.flatten(1, 2)
    bias = mask.repeat(groups, 1) if isinstance(mask, Tensor) else None
    _, tokens, width = heads.shape
    # The kernel multiplies one tile at a time: about a quarter of the queries, up to 256, by up to 512 keys.
    tile_size = min(tokens // 4, 256) * min(keys.shape[1], 512) * width
    with fastest_products(query.device, tile_size):
        # scaled_dot_product_attention runs this same kernel, but drops the log-sum-exp.
        output, log_sum_exp = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu(
            heads[None], keys[None], values[None], is_causal=is_causal, attn_mask=bias, scale=scale
        )
    return output.reshape(query.shape), log_sum_exp.reshape(query.shape[:3])


def attend_fused(query: Tensor, keys: Tensor, values: Tensor, mask: Mask, scale: float) -> AttentionPart:
    """Attend by CUDA's flash kernel where it applies, and otherwise by the memory-efficient kernel.

    Both keep their scores in float32.
    """
    if query.shape[-1] % ALIGNMENT or values.shape[-1] % ALIGNMENT:
        raise FusedKernelError(f"a head's width must be a multiple of {ALIGNMENT}, not {query.shape[-1]}")
    _, groups, tokens, _ = query.shape
    # These kernels know nothing of groups. So the groups become the batch dimension, along which the keys repeat
    # without a copy: (groups, key heads, tokens or length, width).
    query = query.transpose(0, 1)
    keys, values = (block.expand(groups, -1, -1, -1) for block in (keys, values))
    bias = _bias(mask)
    is_causal = mask == "causal"
    try:
        if bias is None and _flash_takes(query, keys, values):
            output, log_sum_exp, *_ = torch.ops.aten._scaled_dot_product_flash_attention(
                query, keys, values, is_causal=is_causal, scale=scale
            )
        else:
            aligned = None if bias is None else _aligned(bias).expand(*query.shape[:2], -1, -1)
            output, log_sum_exp, *_ = torch.ops.aten._scaled_dot_product_efficient_attention(
                query, keys, values, aligned, compute_log_sumexp=True, is_causal=is_causal, scale=scale
            )
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:
        raise FusedKernelError(str(error).strip().partition("\n")[0]) from error
    log_sum_exp = log_sum_exp.narrow(2, 0, tokens)  # the memory-efficient kernel pads it to a multiple of 32
    return output.transpose(0, 1), log_sum_exp.transpose(0, 1)


def _bias(mask: Mask) -> Tensor | None:
    """Return the tensor that is to be added to the scores, if the mask is one."""
    return mask if isinstance(mask, Tensor) else None


def _aligned(bias: Tensor) -> Tensor:
    """Copy a mask, (tokens, length), so that each row starts at a multiple of ``ALIGNMENT`` in memory."""
    length = bias.shape[1]
    return torch.nn.functional.pad(bias, (0, -length % ALIGNMENT)).narrow(1, 0, length)


def _flash_takes(query: Tensor, keys: Tensor, values: Tensor) -> bool:
    """Tell whether the flash kernel supports this card, dtype and width of head."""
    # The last four arguments are attn_mask, dropout, is_causal and enable_gqa.
    call = torch.backends.cuda.SDPAParams(query, keys, values, None, 0.0, False, False)
    return query.is_cuda and torch.backends.cuda.can_use_flash_attention(call)


def capped(scores: Tensor, cap: float | None) -> Tensor:
    """Keep scores between -cap and cap, smoothly, as Gemma 2 does."""
    return cap * torch.tanh(scores / cap) if cap else scores


def attend_by_products(
    query: Tensor, keys: Tensor, values: Tensor, mask: Mask, scale: float, cap: float | None = None
) -> AttentionPart:
    """Attend by plain matrix products, on any device.

    The scores are in float32, since bfloat16 would move a score near 100 by up to 0.25.
    """
    groups_and_tokens = query.shape[1:3]
    # (key heads, groups, tokens, length)
    scores = capped((query.float() * scale).flatten(1, 2) @ keys.float().mT, cap).unflatten(1, groups_and_tokens)
    if mask == "causal":
        mask = scores.new_full(scores.shape[2:], -torch.inf).triu(1)
    if mask is not None:
        scores += mask
    peak = scores.amax(-1, keepdim=True)
    weights = scores.sub_(peak).exp_()  # in place, to save memory
    total = weights.sum(-1, keepdim=True)
    output = (weights.flatten(1, 2) @ values.float()).unflatten(1, groups_and_tokens) / total
    return output.to(query.dtype), (peak + total.log()).squeeze(-1)
