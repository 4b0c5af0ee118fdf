"""The GPT-2 body for a compiled step. One compiled block serves every layer, so depth adds nothing to the wait."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention.flex_attention import flex_attention
from transformers import GPT2Model

from icldyn.ode.body import BodyPass

Attention = Callable[[Tensor, Tensor, Tensor], Tensor]

NARROWEST_FLEX_HEAD = 16
TILES: Any = {}


def _causal(score: Tensor, _prompt: Tensor, _head: Tensor, query: Tensor, key: Tensor) -> Tensor:
    return torch.where(key <= query, score, -torch.inf)


def _in_tf32(query: Tensor, key: Tensor, value: Tensor) -> Any:
    """The usual kernels ignore the choice of TF32, and are then the slowest part of a step."""
    return flex_attention(query, key, value, _causal, kernel_options=TILES)


def _as_usual(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    return torch.nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True)


def _block(block: Any, hidden: Tensor, attend: Attention) -> Any:
    parts = block.attn.c_attn(block.ln_1(hidden)).unflatten(-1, (3, block.attn.num_heads, -1))
    attended = attend(*(part.transpose(1, 2) for part in parts.unbind(2)))
    hidden = hidden + block.attn.c_proj(attended.transpose(1, 2).flatten(2).contiguous())
    return hidden + block.mlp(block.ln_2(hidden))


def compiled_pass(tf32: bool) -> BodyPass:
    compiled = torch.compile(_block, dynamic=False, fullgraph=True)

    def run(body: GPT2Model, tokens: Tensor) -> Any:
        wide = body.config.n_embd // body.config.n_head >= NARROWEST_FLEX_HEAD
        hidden = tokens + body.wpe.weight[: tokens.shape[1]]
        for block in body.h:
            hidden = compiled(block, hidden, _in_tf32 if tf32 and wide else _as_usual)
        return body.ln_f(hidden)

    return run
