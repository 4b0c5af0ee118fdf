"""Attention for tokens that hang off a shared trunk, plugged into transformers as an attention function.

A trunk token attends to the trunk up to itself. A branch token attends to the trunk up to where its branch leaves
it, to the branch tokens above it, and to itself. The parts are computed apart and merged by their log-sum-exps, so the
long prefix that all of a pass's tokens see needs no mask, and no token is compared with another branch.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface

from icldyn.llm.kernels import Kernel, Mask, Part

IMPLEMENTATION = "icldyn_tree"


class KeyValueStore:
    """Keys and values of a fixed number of tokens, allocated once per layer on that layer's device."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self.layers: dict[int, tuple[Tensor, Tensor]] = {}

    def write(self, layer: int, start: int, key: Tensor, value: Tensor) -> None:
        if layer not in self.layers:
            self.layers[layer] = (self._allocate(key), self._allocate(value))
        for store, new in zip(self.layers[layer], (key, value), strict=True):
            store[:, start : start + new.shape[1]] = new

    def read(self, layer: int, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """The keys and the values of these tokens, each (key heads, tokens, width)."""
        keys, values = (store.transpose(0, 1)[tokens].transpose(0, 1) for store in self.layers[layer])
        return keys, values

    def _allocate(self, like: Tensor) -> Tensor:
        """A token's heads lie side by side, as the model gives them, so that it is copied as one row."""
        heads, _, width = like.shape
        return like.new_empty(self._capacity, heads, width).transpose(0, 1)


@dataclass
class TreePass:
    """What the tokens of one forward pass may attend to, and where their keys and values go."""

    kernel: Kernel
    trunk: KeyValueStore
    visible: Tensor  # (tokens,) how many trunk tokens each one sees; on the CPU
    is_trunk: bool
    keep: tuple[KeyValueStore, int] | None
    ancestors: list[tuple[KeyValueStore, Tensor]] = field(default_factory=list)  # a level's store, and rows or -1
    _masks: dict[torch.device, Tensor] = field(default_factory=dict)

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        """``query`` is (key heads, groups, tokens, width), ``key`` and ``value`` (key heads, tokens, width)."""
        if self.keep:
            self.keep[0].write(layer, self.keep[1], key, value)
        keys, values = self.trunk.layers[layer]
        # One common token stays in the masked part, so that no row of it is empty.
        common, reach = int(self.visible.min()) - 1, int(self.visible.max())
        mask: Mask = "causal" if self.is_trunk else self._mask(common, reach, query)
        parts = [self.kernel(query, keys[:, common:reach], values[:, common:reach], mask, scale)]
        if common:
            parts.append(self.kernel(query, keys[:, :common], values[:, :common], None, scale))
        if not self.is_trunk:
            parts.append(_attend_one(query, key, value, scale))
        for store, rows in self.ancestors:
            rows = rows.to(query.device)
            # A row of -1 reads the store's last token, which has been written, and is then given no weight.
            output, score = _attend_one(query, *store.read(layer, rows), scale)
            parts.append((output, score.masked_fill(rows < 0, -torch.inf)))
        return merge(parts)

    def _mask(self, start: int, stop: int, like: Tensor) -> Tensor:
        if like.device not in self._masks:
            hidden = torch.arange(start, stop, device=like.device) >= self.visible[:, None].to(like.device)
            self._masks[like.device] = like.new_zeros(hidden.shape).masked_fill(hidden, -torch.inf)
        return self._masks[like.device]


def merge(parts: list[Part]) -> Tensor:
    """Attention over all the parts' keys. It overwrites the first part."""
    merged = parts[0][0]
    weights = torch.stack([score for _, score in parts]).softmax(0).to(merged.dtype)[..., None]
    merged.mul_(weights[0])
    for (output, _), weight in zip(parts[1:], weights[1:], strict=True):
        merged.addcmul_(output, weight)
    return merged


def _attend_one(query: Tensor, key: Tensor, value: Tensor, scale: float) -> Part:
    """Each token against one key of its own."""
    return value[:, None], _dot_products(query, key) * scale


def _dot_products(query: Tensor, key: Tensor) -> Tensor:
    """(key heads, groups, tokens): each token's query times its own key, in float32."""
    if not query.is_cuda or query.dtype == torch.float32:
        return (query.float() * key[:, None].float()).sum(-1)
    # CUDA's matrix units sum half-precision products in float32. On them it is quicker to multiply all of a token's
    # queries by all of its keys, and to keep the pairs of the same head, than to copy both into float32.
    queries = query.permute(2, 0, 1, 3).flatten(1, 2)  # (tokens, key heads × groups, width)
    products = torch.bmm(queries, key.permute(1, 2, 0), out_dtype=torch.float32)
    by_head = products.unflatten(1, query.shape[:2])  # (tokens, key heads, groups, key heads)
    return by_head.diagonal(dim1=1, dim2=3).permute(2, 1, 0)


def _tree_attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    tree_pass: TreePass,
    scaling: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    output = tree_pass.attend(module.layer_idx, query[0].unflatten(0, (key.shape[1], -1)), key[0], value[0], scale)
    return output.flatten(0, 1).transpose(0, 1)[None].contiguous(), None


AttentionInterface.register(IMPLEMENTATION, _tree_attention)


@contextmanager
def using_tree_attention(config: Any) -> Iterator[None]:
    usual, config._attn_implementation = config._attn_implementation, IMPLEMENTATION
    try:
        yield
    finally:
        config._attn_implementation = usual
