"""Ways for all of a pass's tokens to attend to one block of keys, each of which also gives the log-sum-exp.

``query`` is (key heads, groups, tokens, width). ``keys`` and ``values`` are (key heads, length, width), and grouped
heads share them without a copy. ``mask`` is (tokens, length), to be added to the scores, and hides no whole row. Or it
is ``causal``: there are as many keys as tokens, and each token sees those up to its own.
"""

from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor

from icldyn.cpu_products import fastest_products

Part = tuple[Tensor, Tensor]  # output (key heads, groups, tokens, width) and log-sum-exp (key heads, groups, tokens)
Mask = Tensor | Literal["causal"] | None
Kernel = Callable[[Tensor, Tensor, Tensor, Mask, float], Part]

# The fused kernel loads this many half-precision numbers at a time, so each row must start at a multiple of it.
ALIGNMENT = 8


class FusedKernelError(RuntimeError):
    """The fused kernel cannot take this card, dtype or shape."""


def kernels_for(device: torch.device) -> tuple[Kernel, ...]:
    """The fastest first."""
    if device.type == "cpu":
        return (attend_on_cpu,)
    return (attend_fused, attend_by_products) if device.type == "cuda" else (attend_by_products,)


def attend_on_cpu(query: Tensor, keys: Tensor, values: Tensor, mask: Mask, scale: float) -> Part:
    groups, is_causal = query.shape[1], mask == "causal"
    # A group's heads pass as one head of more tokens, which the kernel tiles better. That would upset a causal mask.
    heads = query.flatten(0, 1) if is_causal else query.flatten(1, 2)
    bias = mask.repeat(groups, 1) if isinstance(mask, Tensor) else None
    _, tokens, width = heads.shape
    # The kernel multiplies one tile at a time: about a quarter of the queries, up to 256, by up to 512 keys.
    tile = min(tokens // 4, 256) * min(keys.shape[1], 512) * width
    with fastest_products(query.device, tile):
        # The public function runs this same kernel, but drops the log-sum-exp.
        output, score = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu(
            heads[None], keys[None], values[None], is_causal=is_causal, attn_mask=bias, scale=scale
        )
    return output.reshape(query.shape), score.reshape(query.shape[:3])


def attend_fused(query: Tensor, keys: Tensor, values: Tensor, mask: Mask, scale: float) -> Part:
    """CUDA's flash kernel or, where that cannot serve, its memory-efficient one. Both keep their scores in float32."""
    if query.shape[-1] % ALIGNMENT or values.shape[-1] % ALIGNMENT:
        raise FusedKernelError(f"a head's width must be a multiple of {ALIGNMENT}, not {query.shape[-1]}")
    _, groups, tokens, _ = query.shape
    # The kernels know no groups. So the members of a group pass as a batch, with a stride of 0 in the keys.
    query = query.transpose(0, 1)
    keys, values = (block.expand(groups, -1, -1, -1) for block in (keys, values))
    bias, causal = _bias(mask), mask == "causal"
    try:
        if bias is None and _flash_takes(query, keys, values):
            output, score, *_ = torch.ops.aten._scaled_dot_product_flash_attention(
                query, keys, values, is_causal=causal, scale=scale
            )
        else:
            aligned = None if bias is None else _aligned(bias).expand(*query.shape[:2], -1, -1)
            output, score, *_ = torch.ops.aten._scaled_dot_product_efficient_attention(
                query, keys, values, aligned, compute_log_sumexp=True, is_causal=causal, scale=scale
            )
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:
        raise FusedKernelError(str(error).strip().partition("\n")[0]) from error
    score = score.narrow(2, 0, tokens)  # the memory-efficient kernel pads it to a multiple of 32
    return output.transpose(0, 1), score.transpose(0, 1)


def _bias(mask: Mask) -> Tensor | None:
    """What is to be added to the scores, if anything."""
    return mask if isinstance(mask, Tensor) else None


def _aligned(bias: Tensor) -> Tensor:
    length = bias.shape[1]
    return torch.nn.functional.pad(bias, (0, -length % ALIGNMENT)).narrow(1, 0, length)


def _flash_takes(query: Tensor, keys: Tensor, values: Tensor) -> bool:
    """Whether the flash kernel has this card, dtype and width of head."""
    # The last four are the mask, dropout, causality and groups.
    call = torch.backends.cuda.SDPAParams(query, keys, values, None, 0.0, False, False)
    return query.is_cuda and torch.backends.cuda.can_use_flash_attention(call)


def capped(scores: Tensor, cap: float | None) -> Tensor:
    """Keep scores between -cap and cap, smoothly, as Gemma 2 does."""
    return cap * torch.tanh(scores / cap) if cap else scores


def attend_by_products(
    query: Tensor, keys: Tensor, values: Tensor, mask: Mask, scale: float, cap: float | None = None
) -> Part:
    """Plain matrix products, for any device. In float32, as bfloat16 would move a score near 100 by up to 0.25."""
    grouped = query.shape[1:3]
    scores = capped((query.float() * scale).flatten(1, 2) @ keys.float().mT, cap).unflatten(1, grouped)
    if mask == "causal":
        mask = scores.new_full(scores.shape[2:], -torch.inf).triu(1)
    if mask is not None:
        scores += mask
    peak = scores.amax(-1, keepdim=True)
    total = scores.sub_(peak).exp_().sum(-1, keepdim=True)
    output = (scores.flatten(1, 2) @ values.float()).unflatten(1, grouped) / total
    return output.to(query.dtype), (peak + total.log()).squeeze(-1)
