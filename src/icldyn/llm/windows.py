"""Layers that attend only to recent tokens, within a sliding window or a chunk.

transformers describes each kind of layer by a mask function of two positions. Tree attention takes that function in
place of a mask, so it needs to know no family's rule.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers.masking_utils import causal_mask_function

from icldyn.arrays import Ints
from icldyn.llm.kernels import Kernel, Part

# Takes the indices of the batch, the head, the query and the key, and says whether that query sees that key.
MaskFunction = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]


def keep_mask_function(*, mask_function: MaskFunction, **_: Any) -> MaskFunction | None:
    """Stand in for transformers' builder of masks. A layer gets the function itself, or None if it has no window."""
    return None if mask_function is causal_mask_function else mask_function


def window_starts(positions: Ints, device: torch.device, rule: MaskFunction) -> Ints | None:
    """Give the first position that each token sees. None if every window reaches back to the start."""
    distinct, repeated = np.unique(positions, return_inverse=True)
    queries = torch.as_tensor(distinct, device=device)[:, None]
    keys = torch.arange(distinct[-1] + 1, device=device)
    zero = keys[:1]
    seen = rule(zero, zero, queries, keys)
    starts = seen.to(torch.uint8).argmax(1, keepdim=True)
    if not torch.equal(seen, (starts <= keys) & (keys <= queries)):
        raise ValueError("a token sees other keys than a run of the latest ones")
    return starts[:, 0].cpu().numpy()[repeated] if starts.any() else None


class KeyRanges:
    """For each token of a pass, the range of a block's keys that it attends to. A range may be empty."""

    def __init__(self, starts: Ints, stops: Ints, like: Tensor) -> None:
        """``starts`` and ``stops`` are (tokens,). The mask gets the dtype and device of ``like``."""
        on_device = partial(torch.as_tensor, device=like.device)
        self._keys = slice(min(starts.min(), stops.max() - 1), stops.max())  # one key, even if every range is empty
        is_empty = starts >= stops
        self._empty = on_device(is_empty) if is_empty.any() else None
        # No kernel takes a row that is all hidden. So an empty range gets every key, and its result no weight.
        starts, stops = np.where(is_empty, 0, starts), np.where(is_empty, self._keys.stop, stops)
        keys = torch.arange(self._keys.start, self._keys.stop, device=like.device)
        hidden = (keys < on_device(starts[:, None])) | (keys >= on_device(stops[:, None]))
        self._mask = like.new_zeros(hidden.shape).masked_fill(hidden, -torch.inf)

    def attend(self, kernel: Kernel, query: Tensor, keys: Tensor, values: Tensor, scale: float) -> Part:
        output, score = kernel(query, keys[:, self._keys], values[:, self._keys], self._mask, scale)
        return output, score if self._empty is None else score.masked_fill(self._empty, -torch.inf)
