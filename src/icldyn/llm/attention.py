"""Attention for tokens that hang off a shared trunk, plugged into transformers as an attention function.

A trunk token attends to the trunk up to itself. A branch token attends to the trunk up to where its branch leaves
it, to the branch tokens above it, and to itself. The parts are computed apart and merged by their log-sum-exps, so the
long prefix that all of a pass's tokens see needs no mask, and no token is compared with another branch.
A layer's window hides the keys before it, and its attention sinks are one more part, with no value.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface

from icldyn.arrays import Ints
from icldyn.llm.kernels import Kernel, Part, attend_by_products, capped
from icldyn.llm.windows import KeyRanges, MaskFunction, keep_mask_function

TREE_ATTENTION = "icldyn_tree"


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


@dataclass(frozen=True)
class LayerAttention:
    """How one layer attends in one forward pass."""

    index: int
    scale: float
    cap: float | None = None  # of its scores, which tanh keeps between -cap and cap
    window_starts: Ints | None = None  # (tokens,) the first position that each token sees; None if all see position 0

    def kernel(self, usual: Kernel) -> Kernel:
        """The fused kernels cannot cap their scores."""
        return partial(attend_by_products, cap=self.cap) if self.cap else usual


class Attending(Protocol):
    def attend(self, layer: LayerAttention, query: Tensor, key: Tensor, value: Tensor) -> list[Part]:
        """``query`` is (key heads, groups, tokens, width), ``key`` and ``value`` (key heads, tokens, width)."""


@dataclass
class TreePass:
    """What the tokens of one forward pass may attend to, and where their keys and values go."""

    kernel: Kernel
    trunk: KeyValueStore
    positions: Ints  # (tokens,)
    visible: Ints  # (tokens,) how many trunk tokens each one sees
    is_trunk: bool
    keep: tuple[KeyValueStore, int] | None
    # The store of each earlier position in a branch, up to the one just before, and each token's row there or -1.
    ancestors: list[tuple[KeyValueStore, Tensor]] = field(default_factory=list)
    _ranges: dict[tuple[int, torch.device], KeyRanges] = field(default_factory=dict)

    @classmethod
    def along_trunk(cls, kernel: Kernel, trunk: KeyValueStore, positions: Ints) -> "TreePass":
        """Describe a pass that adds the prompt's next tokens to the trunk."""
        return cls(kernel, trunk, positions, positions + 1, True, (trunk, int(positions[0])))

    def attend(self, layer: LayerAttention, query: Tensor, key: Tensor, value: Tensor) -> list[Part]:
        if self.keep:
            self.keep[0].write(layer.index, self.keep[1], key, value)
        parts = self._attend_to_trunk(layer, query)
        if not self.is_trunk:
            parts.append(_attend_one(layer, query, key, value))
        for distance, (store, rows) in enumerate(reversed(self.ancestors), 1):
            rows = rows.to(query.device)
            unseen = rows < 0  # such a row reads the store's last token, which has been written
            if layer.window_starts is not None:
                unseen |= torch.as_tensor(self.positions - distance < layer.window_starts, device=query.device)
            output, score = _attend_one(layer, query, *store.read(layer.index, rows))
            parts.append((output, score.masked_fill(unseen, -torch.inf)))
        return parts

    def _attend_to_trunk(self, layer: LayerAttention, query: Tensor) -> list[Part]:
        kernel, (keys, values) = layer.kernel(self.kernel), self.trunk.layers[layer.index]
        # The keys that all tokens see need no mask. The last of them stays in the masked part, so no row is empty.
        common = int(self.visible.min()) - 1 if layer.window_starts is None else 0
        if self.is_trunk and layer.window_starts is None:
            own = slice(common, int(self.visible.max()))
            parts = [kernel(query, keys[:, own], values[:, own], "causal", layer.scale)]
        else:
            parts = [self._masked_ranges(layer, common, query).attend(kernel, query, keys, values, layer.scale)]
        if common:
            parts.append(kernel(query, keys[:, :common], values[:, :common], None, layer.scale))
        return parts

    def _masked_ranges(self, layer: LayerAttention, common: int, query: Tensor) -> KeyRanges:
        """Layers of one kind get the same array of starts. Those on one device then share a mask."""
        mask_key = id(layer.window_starts), query.device
        if mask_key not in self._ranges:
            starts = np.full_like(self.visible, common) if layer.window_starts is None else layer.window_starts
            self._ranges[mask_key] = KeyRanges(starts, self.visible, query)
        return self._ranges[mask_key]


def merge(parts: list[Part]) -> Tensor:
    """Attention over all the parts' keys. It overwrites the first part."""
    merged = parts[0][0]
    weights = torch.stack([score for _, score in parts]).softmax(0).to(merged.dtype)[..., None]
    merged.mul_(weights[0])
    for (output, _), weight in zip(parts[1:], weights[1:], strict=True):
        merged.addcmul_(output, weight)
    return merged


def _attend_one(layer: LayerAttention, query: Tensor, key: Tensor, value: Tensor) -> Part:
    """Each token against one key of its own."""
    return value[:, None], capped(_dot_products(query, key) * layer.scale, layer.cap)


def _attend_to_sinks(sinks: Tensor, query: Tensor) -> Part:
    """A head's sink is a learned score with no value, which takes weight from all its keys."""
    heads, groups, tokens, _ = query.shape
    return query.new_zeros(()), sinks.float().view(heads, groups, 1).expand(-1, -1, tokens)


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
    attention_mask: MaskFunction | Tensor | None,
    *,
    tree_pass: Attending,
    starts_of_window: Callable[[MaskFunction], Ints | None],
    scaling: float | None = None,
    softcap: float | None = None,
    s_aux: Tensor | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    if isinstance(attention_mask, Tensor):
        raise TypeError("the network makes a mask of its own")
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    starts = starts_of_window(attention_mask) if attention_mask else None
    query = query[0].unflatten(0, (key.shape[1], -1))
    parts = tree_pass.attend(LayerAttention(module.layer_idx, scale, softcap, starts), query, key[0], value[0])
    if s_aux is not None:
        parts.append(_attend_to_sinks(s_aux, query))
    return merge(parts).flatten(0, 1).transpose(0, 1)[None].contiguous(), None


AttentionInterface.register(TREE_ATTENTION, _tree_attention)
AttentionMaskInterface.register(TREE_ATTENTION, keep_mask_function)
