"""Support for layers that attend only to recent tokens: within a sliding window, or within a fixed block as in Llama 4.

transformers describes each kind of layer by a mask function, which says whether a query's position sees a key's. Tree
attention takes that function in place of a mask, so it needs no code for any one family of models.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers.masking_utils import causal_mask_function

from icldyn.arrays import Ints
from icldyn.llm.kernels import AttentionPart, Kernel

# Takes the indices of the batch, the head, the query and the key, and says whether that query sees that key.
MaskFunction = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]


def keep_mask_function(*, mask_function: MaskFunction, **_: Any) -> MaskFunction | None:
    """Stand in for transformers' mask builder. A layer gets its mask function itself, or None if it has no window."""
    return None if mask_function is causal_mask_function else mask_function


def window_starts(positions: Ints, device: torch.device, mask_function: MaskFunction) -> Ints | None:
    """Find the first position that each token sees, (tokens,). Return None if every token sees position 0."""
    distinct, inverse = np.unique(positions, return_inverse=True)
    queries = torch.as_tensor(distinct, device=device)[:, None]
    keys = torch.arange(distinct[-1] + 1, device=device)
    zero = keys[:1]  # the index of the batch, and of the head
    is_seen = mask_function(zero, zero, queries, keys)  # (queries, keys)
    starts = is_seen.to(torch.uint8).argmax(1, keepdim=True)
    if not torch.equal(is_seen, (starts <= keys) & (keys <= queries)):
        raise ValueError("a token sees other keys than an unbroken range that ends at its own")
    return starts[:, 0].cpu().numpy()[inverse] if starts.any() else None


class KeyRanges:
    """For each token of a pass, the range of a block's keys that the token attends to. A range may be empty."""

    def __init__(self, starts: Ints, stops: Ints, like: Tensor) -> None:
        """Build the mask, in the dtype and on the device of ``like``. ``starts`` and ``stops`` are (tokens,)."""
        on_device = partial(torch.as_tensor, device=like.device)
        # The keys that any token sees. There is at least one, even if every range is empty.
        self._span = slice(min(starts.min(), stops.max() - 1), stops.max())
        is_empty = starts >= stops
        self._is_empty = on_device(is_empty) if is_empty.any() else None
        # No kernel takes a row that is all hidden. So an empty range gets every key, and its result gets no weight.
        starts = np.where(is_empty, 0, starts)
        stops = np.where(is_empty, self._span.stop, stops)
        keys = torch.arange(self._span.start, self._span.stop, device=like.device)
        is_hidden = (keys < on_device(starts[:, None])) | (keys >= on_device(stops[:, None]))
        self._mask = like.new_zeros(is_hidden.shape).masked_fill(is_hidden, -torch.inf)  # (tokens, keys in the span)

    def attend(self, kernel: Kernel, query: Tensor, keys: Tensor, values: Tensor, scale: float) -> AttentionPart:
        """Let each token attend to its range of the keys."""
        output, log_sum_exp = kernel(query, keys[:, self._span], values[:, self._span], self._mask, scale)
        if self._is_empty is not None:
            log_sum_exp = log_sum_exp.masked_fill(self._is_empty, -torch.inf)
        return output, log_sum_exp
