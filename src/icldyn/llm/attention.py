"""Tree attention: many branches of one prompt in one forward pass, plugged into transformers as an attention function.

The *trunk* is the prompt. A trunk token attends to the trunk up to itself, as usual. A branch token attends to the
trunk up to where its branch leaves, to its *ancestors* (the earlier tokens of its branch), and to itself:

    trunk      <s>  8  4  2  ,  2  0  3  ,
    branch                      2  7            7 sees the trunk up to the 2 of 203, and itself
    branch                      5  1            1 sees the trunk up to the comma, its ancestor 5, and itself

Attention to each set of keys is computed as a separate part, and the parts are merged by their log-sum-exps. So the
long prefix that all tokens of a pass see needs no mask, and no token is compared with the keys of another branch.

In a layer with a sliding window, the keys before the window are hidden. A layer's attention sinks are one more part.

Throughout, a query is (key heads, groups, tokens, width), and a key or a value is (key heads, tokens, width).
``groups`` is the number of query heads that share one key head, and ``width`` is the width of a head.
"""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface

from icldyn.arrays import Ints
from icldyn.llm.kernels import AttentionPart, Kernel, attend_by_products, capped
from icldyn.llm.language_model import LanguageModel
from icldyn.llm.networks import body_of, fastest_products_in_pass, using_attention
from icldyn.llm.norms import fusing_norms
from icldyn.llm.windows import KeyRanges, MaskFunction, keep_mask_function, window_starts

TREE_ATTENTION = "icldyn_tree"  # the name under which it is registered with transformers


class KeyValueStore:
    """The keys and values of a fixed number of tokens. Each layer's are allocated once, on that layer's device."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self.layers: dict[int, tuple[Tensor, Tensor]] = {}  # keys and values, each (key heads, capacity, width)

    def write(self, layer: int, start: int, key: Tensor, value: Tensor) -> None:
        """Store the keys and values of some tokens, in the rows from ``start`` on."""
        if layer not in self.layers:
            self.layers[layer] = (self._allocate(key), self._allocate(value))
        for stored, new in zip(self.layers[layer], (key, value), strict=True):
            stored[:, start : start + new.shape[1]] = new

    def read(self, layer: int, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Gather the keys and the values in these rows, each (key heads, rows, width)."""
        keys, values = (stored.transpose(0, 1)[rows].transpose(0, 1) for stored in self.layers[layer])
        return keys, values

    def _allocate(self, like: Tensor) -> Tensor:
        heads, _, width = like.shape
        # In memory a token's heads lie side by side, as the model gives them, so that a token is copied in one piece.
        return like.new_empty(self._capacity, heads, width).transpose(0, 1)


@dataclass(frozen=True)
class LayerAttention:
    """The settings of one layer's attention, in one forward pass."""

    index: int
    scale: float  # multiplies the dot product of a query and a key, to give their score
    cap: float | None = None  # if set, tanh keeps the scores between -cap and cap
    window_starts: Ints | None = None  # (tokens,) the first position that each token sees; None if all see position 0

    def kernel(self, preferred: Kernel) -> Kernel:
        """Return the preferred kernel, unless the layer caps its scores. Only plain matrix products can do that."""
        return partial(attend_by_products, cap=self.cap) if self.cap else preferred


class PassAttention(Protocol):
    """An object that knows which keys each token of one forward pass may see."""

    def attend(self, layer: LayerAttention, query: Tensor, key: Tensor, value: Tensor) -> list[AttentionPart]:
        """Compute the parts of one layer's attention, from the queries, keys and values of the pass's own tokens."""


@dataclass
class TreePass:
    """What the tokens of one forward pass may attend to, and where their keys and values are stored."""

    kernel: Kernel
    trunk: KeyValueStore
    positions: Ints  # (tokens,) where each token would stand in the prompt
    visible: Ints  # (tokens,) how many trunk tokens each token sees
    is_trunk: bool  # whether these are trunk tokens, or else branch tokens
    write_to: tuple[KeyValueStore, int] | None  # a store and its first row; None if no later token sees these tokens
    # An entry for each earlier position in the branches, in order. It has the store of the tokens at that position, and
    # the row of each token's ancestor there, (tokens,). The row is -1 if that ancestor is in the trunk.
    ancestors: list[tuple[KeyValueStore, Tensor]] = field(default_factory=list)
    _ranges: dict[tuple[int, torch.device], KeyRanges] = field(default_factory=dict)

    @classmethod
    def along_trunk(cls, kernel: Kernel, trunk: KeyValueStore, positions: Ints) -> "TreePass":
        """Describe a pass that adds the prompt's next tokens to the trunk."""
        return cls(kernel, trunk, positions, visible=positions + 1, is_trunk=True, write_to=(trunk, int(positions[0])))

    def attend(self, layer: LayerAttention, query: Tensor, key: Tensor, value: Tensor) -> list[AttentionPart]:
        """Store the tokens' keys and values. Then attend to the trunk, and in a branch to oneself and each ancestor."""
        if self.write_to:
            store, first_row = self.write_to
            store.write(layer.index, first_row, key, value)
        parts = self._attend_to_trunk(layer, query)
        if not self.is_trunk:
            parts.append(_attend_to_one_key(layer, query, key, value))
        for distance, (store, rows) in enumerate(reversed(self.ancestors), 1):
            rows = rows.to(query.device)
            # The row -1 reads the store's last token. That token has been written, so it is safe to read and hide.
            is_hidden = rows < 0
            if layer.window_starts is not None:
                is_hidden |= torch.as_tensor(self.positions - distance < layer.window_starts, device=query.device)
            output, score = _attend_to_one_key(layer, query, *store.read(layer.index, rows))
            parts.append((output, score.masked_fill(is_hidden, -torch.inf)))
        return parts

    def _attend_to_trunk(self, layer: LayerAttention, query: Tensor) -> list[AttentionPart]:
        """Attend to the trunk in up to two parts: the keys that need a mask, and the prefix that every token sees."""
        kernel = layer.kernel(self.kernel)
        keys, values = self.trunk.layers[layer.index]
        has_window = layer.window_starts is not None
        # The last key that every token sees stays in the masked part, so that no row of the mask is all hidden.
        prefix = 0 if has_window else int(self.visible.min()) - 1
        if self.is_trunk and not has_window:
            this_pass = slice(prefix, int(self.visible.max()))
            parts = [kernel(query, keys[:, this_pass], values[:, this_pass], "causal", layer.scale)]
        else:
            parts = [self._masked_ranges(layer, prefix, query).attend(kernel, query, keys, values, layer.scale)]
        if prefix:
            parts.append(kernel(query, keys[:, :prefix], values[:, :prefix], None, layer.scale))
        return parts

    def _masked_ranges(self, layer: LayerAttention, prefix: int, query: Tensor) -> KeyRanges:
        """Find the trunk keys after the prefix that each token sees."""
        # Layers with the same kind of window are given the same array of starts, so those on one device share a mask.
        mask_key = id(layer.window_starts), query.device
        if mask_key not in self._ranges:
            starts = np.full_like(self.visible, prefix) if layer.window_starts is None else layer.window_starts
            self._ranges[mask_key] = KeyRanges(starts, self.visible, query)
        return self._ranges[mask_key]


def tree_forward(model: LanguageModel, tokens: Ints, positions: Ints, tree_pass: PassAttention) -> Tensor:
    """Run the network on tokens at these positions, and return the final hidden states, (tokens, model width).

    ``tree_pass.attend`` does the attention of each layer.
    """
    network = model.network
    norms = fusing_norms(network) if model.device.type == "cuda" else nullcontext()
    tree_attention = using_attention(network.config.get_text_config(), TREE_ATTENTION)
    with tree_attention, norms, fastest_products_in_pass(network, len(tokens)):
        return body_of(network)(
            input_ids=torch.as_tensor(tokens, device=model.device)[None],
            position_ids=torch.as_tensor(positions, device=model.device)[None],
            # With no mask, transformers would take each jump in the positions for the start of another sequence.
            attention_mask=torch.ones(1, len(tokens), dtype=torch.bool, device=model.device),
            use_cache=False,
            # transformers passes these two on to _tree_attention.
            tree_pass=tree_pass,
            starts_of_window=cache(partial(window_starts, positions, model.device)),
        ).last_hidden_state[0]


def merge(parts: list[AttentionPart]) -> Tensor:
    """Combine parts into the attention over all their keys. The result overwrites the first part's output.

    Each part's output is weighted by that part's share of the softmax, which is the softmax of the log-sum-exps.
    """
    merged, _ = parts[0]
    log_sum_exps = [log_sum_exp for _, log_sum_exp in parts]
    weights = torch.stack(log_sum_exps).softmax(0).to(merged.dtype)[..., None]  # (parts, key heads, groups, tokens, 1)
    merged.mul_(weights[0])
    for (output, _), weight in zip(parts[1:], weights[1:], strict=True):
        merged.addcmul_(output, weight)
    return merged


def _attend_to_one_key(layer: LayerAttention, query: Tensor, key: Tensor, value: Tensor) -> AttentionPart:
    """Let token i attend to key i alone. The output is then value i, and the log-sum-exp is the one score."""
    return value[:, None], capped(_dot_products(query, key) * layer.scale, layer.cap)


def _attend_to_sinks(sinks: Tensor, query: Tensor) -> AttentionPart:
    """Make the part for attention sinks. A head's sink is a learned score with a value of zero."""
    heads, groups, tokens, _ = query.shape
    return query.new_zeros(()), sinks.float().view(heads, groups, 1).expand(-1, -1, tokens)


def _dot_products(query: Tensor, key: Tensor) -> Tensor:
    """Multiply each token's queries by its own keys, in float32. The result is (key heads, groups, tokens)."""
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
    tree_pass: PassAttention,
    starts_of_window: Callable[[MaskFunction], Ints | None],
    scaling: float | None = None,
    softcap: float | None = None,
    s_aux: Tensor | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """Compute one layer's attention, with transformers' own argument names and shapes.

    ``query`` is (1, heads, tokens, width), ``key`` and ``value`` are (1, key heads, tokens, width), and the output is
    (1, tokens, heads, width). ``s_aux`` holds the attention sinks, (heads,). No attention weights are returned.
    """
    if isinstance(attention_mask, Tensor):
        raise TypeError("the network makes a mask of its own")
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    starts = starts_of_window(attention_mask) if attention_mask else None
    key_heads = key.shape[1]
    query = query[0].unflatten(0, (key_heads, -1))
    parts = tree_pass.attend(LayerAttention(module.layer_idx, scale, softcap, starts), query, key[0], value[0])
    if s_aux is not None:
        parts.append(_attend_to_sinks(s_aux, query))
    return merge(parts).flatten(0, 1).transpose(0, 1)[None].contiguous(), None


AttentionInterface.register(TREE_ATTENTION, _tree_attention)
AttentionMaskInterface.register(TREE_ATTENTION, keep_mask_function)
