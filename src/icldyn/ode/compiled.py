"""The GPT-2 body's forward pass, as kernels from ``torch.compile``.

One compiled block serves every layer, so a deeper model takes no longer to compile.
"""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention.flex_attention import flex_attention
from transformers import GPT2Model

from icldyn.ode.body import BodyPass

# From queries, keys and values, each (prompts, heads, tokens, head width), to an output of that shape.
Attention = Callable[[Tensor, Tensor, Tensor], Tensor]

NARROWEST_FLEX_HEAD = 16  # flex_attention needs heads of at least this width
# The tile sizes that were fastest on an H100, for the paper's prompts of 81 tokens. With torch's default tiles, a
# training step takes 10% longer.
FLEX_TILES: Any = {
    "fwd_BLOCK_M": 32,
    "fwd_BLOCK_N": 32,
    "fwd_num_warps": 2,
    "fwd_num_stages": 2,
    "bwd_BLOCK_M1": 32,
    "bwd_BLOCK_N1": 64,
    "bwd_BLOCK_M2": 64,
    "bwd_BLOCK_N2": 32,
    "bwd_num_warps": 4,
    "bwd_num_stages": 2,
}


def compiled_pass(tf32: bool) -> BodyPass:
    """Make a pass that equals ``plain_pass`` up to rounding. It is compiled when it first runs, for that one shape."""
    # The compiler advises TF32 in a warning, but that choice is the recipe's.
    warnings.filterwarnings("ignore", "TensorFloat32 tensor cores")
    run_block = torch.compile(_block, dynamic=False, fullgraph=True)

    def body_pass(body: GPT2Model, tokens: Tensor) -> Any:
        head_width = body.config.n_embd // body.config.n_head
        attend = _flex_attention if tf32 and head_width >= NARROWEST_FLEX_HEAD else _default_attention
        hidden = tokens + body.wpe.weight[: tokens.shape[1]]
        for block in body.h:
            hidden = run_block(block, hidden, attend)
        return body.ln_f(hidden)

    return body_pass


def _block(block: Any, hidden: Tensor, attend: Attention) -> Any:
    """Apply one of transformers' GPT-2 blocks to ``hidden``, (prompts, tokens, width), with the given attention."""
    projected = block.attn.c_attn(block.ln_1(hidden))
    by_head = projected.unflatten(-1, (3, block.attn.num_heads, -1))  # (prompts, tokens, 3, heads, head width)
    query, key, value = (part.transpose(1, 2) for part in by_head.unbind(2))
    attended = attend(query, key, value).transpose(1, 2).flatten(2)  # (prompts, tokens, width)
    hidden = hidden + block.attn.c_proj(attended.contiguous())
    return hidden + block.mlp(block.ln_2(hidden))


def _default_attention(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    return torch.nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True)


def _flex_attention(query: Tensor, key: Tensor, value: Tensor) -> Any:
    """Attend in TF32. The default attention kernels ignore the TF32 setting, and would be a step's slowest part."""
    return flex_attention(query, key, value, _hide_later_tokens, kernel_options=FLEX_TILES)


def _hide_later_tokens(score: Tensor, _prompt: Tensor, _head: Tensor, query_at: Tensor, key_at: Tensor) -> Tensor:
    """Mask an attention score if the key's position is after the query's."""
    return torch.where(key_at <= query_at, score, -torch.inf)
