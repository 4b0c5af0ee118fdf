"""Ways for all of a pass's tokens to attend to one block of keys, each of which also gives the log-sum-exp.

``query`` is (key heads, groups, tokens, width). ``keys`` and ``values`` are (key heads, length, width), and grouped
heads share them without a copy. ``mask`` is (tokens, length), to be added to the scores, and hides no whole row.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.backends.cuda import SDPAParams, can_use_flash_attention

Part = tuple[Tensor, Tensor]  # output (key heads, groups, tokens, width) and log-sum-exp (key heads, groups, tokens)
Kernel = Callable[[Tensor, Tensor, Tensor, Tensor | None, float], Part]

# The fused kernel loads this many half-precision numbers at a time, so each row must start at a multiple of it.
ALIGNMENT = 8


class FusedKernelError(RuntimeError):
    """The fused kernel cannot take this card, dtype or shape."""


def kernels_for(device: torch.device) -> tuple[Kernel, ...]:
    """The fastest first."""
    if device.type == "cpu":
        return (attend_on_cpu,)
    return (attend_fused, attend_by_products) if device.type == "cuda" else (attend_by_products,)


def attend_on_cpu(query: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, scale: float) -> Part:
    # With no mask, a group's heads can pass as one head of more tokens, which the kernel tiles better.
    heads = query.flatten(1, 2) if mask is None else query.flatten(0, 1)
    # The public function runs this same kernel, but drops the log-sum-exp.
    output, score = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu(
        heads[None], keys[None], values[None], attn_mask=mask, scale=scale
    )
    return output.reshape(query.shape), score.reshape(query.shape[:3])


def attend_fused(query: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, scale: float) -> Part:
    """CUDA's flash kernel or, where that cannot serve, its memory-efficient one. Both keep their scores in float32."""
    if query.shape[-1] % ALIGNMENT or values.shape[-1] % ALIGNMENT:
        raise FusedKernelError(f"a head's width must be a multiple of {ALIGNMENT}, not {query.shape[-1]}")
    try:
        if mask is None and _flash_takes(query, keys, values):
            return _attend_by_flash(query, keys, values, scale)
        return _attend_efficiently(query, keys, values, mask, scale)
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:
        raise FusedKernelError(str(error).strip().partition("\n")[0]) from error


def _flash_takes(query: Tensor, keys: Tensor, values: Tensor) -> bool:
    """Whether the flash kernel has this card, dtype and width of head."""
    if not query.is_cuda:
        return False
    heads = (part.unsqueeze(0) for part in (query.select(1, 0), keys, values))
    plain = None, 0.0, False, False  # no mask, dropout, causality or groups
    return can_use_flash_attention(SDPAParams(*(*heads, *plain)))


def _attend_by_flash(query: Tensor, keys: Tensor, values: Tensor, scale: float) -> Part:
    heads = (part.unsqueeze(0) for part in (query.flatten(1, 2), keys, values))  # a group passes as one long head
    output, score, *_ = torch.ops.aten._scaled_dot_product_flash_attention(*heads, scale=scale)
    return output.reshape(query.shape), score.reshape(query.shape[:3])


def _attend_efficiently(query: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, scale: float) -> Part:
    heads, groups, tokens, _ = query.shape
    length = keys.shape[1]
    # The kernel knows no groups. So key heads pass as its batch, and a group as heads with a stride of 0 in the keys.
    keys, values = (block.unsqueeze(1).expand(-1, groups, -1, -1) for block in (keys, values))
    if mask is not None:
        padded = torch.nn.functional.pad(mask, (0, -length % ALIGNMENT))
        mask = padded.narrow(1, 0, length).expand(heads, groups, -1, -1)
    output, score, *_ = torch.ops.aten._scaled_dot_product_efficient_attention(
        query, keys, values, mask, compute_log_sumexp=True, scale=scale
    )
    return output, score.narrow(2, 0, tokens)  # it is padded to a multiple of 32


def attend_by_products(query: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, scale: float) -> Part:
    """Plain matrix products, for any device. In float32, as bfloat16 would move a score near 100 by up to 0.25."""
    grouped = query.shape[1:3]
    scores = ((query.float() * scale).flatten(1, 2) @ keys.float().mT).unflatten(1, grouped)
    if mask is not None:
        scores += mask
    peak = scores.amax(-1, keepdim=True)
    total = scores.sub_(peak).exp_().sum(-1, keepdim=True)
    output = (scores.flatten(1, 2) @ values.float()).unflatten(1, grouped) / total
    return output.to(query.dtype), (peak + total.log()).squeeze(-1)
