"""Feeding several continuations of one prompt to a model, a few tokens at a time.

A *path* is one continuation. A reader's ``start`` begins some paths at the end of the prompt, and its ``feed`` adds
tokens to each path. Both return the log-probabilities of each path's next word, (paths, choices).
"""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import torch
from torch import Tensor

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.refinement import Refinement
from icldyn.llm.attention import KeyValueStore, LayerAttention, TreePass, tree_forward
from icldyn.llm.batched import fit_chunk
from icldyn.llm.inputs import Method
from icldyn.llm.kernels import AttentionPart, Kernel
from icldyn.llm.language_model import LanguageModel
from icldyn.llm.layout import Prompt, TokenLayout
from icldyn.llm.readout import WordOutputLayer
from icldyn.llm.reference import RecursiveRefiner
from icldyn.llm.selfcheck import self_check
from icldyn.llm.shortcuts import can_batch, can_use_cache
from icldyn.llm.windows import KeyRanges


class BatchedPathReader:
    """A reader that feeds all paths in one forward pass, by tree attention.

    Each token attends to the one copy of the prompt's keys and values, and to the tokens of its own path.
    """

    most_paths = 256  # at one time

    def __init__(self, model: LanguageModel, prompt: Prompt, steps: int, kernel: Kernel) -> None:
        """Read the prompt. A path may then grow by up to ``steps`` states."""
        self.layout = prompt.layout
        self._model = model
        self._kernel = kernel
        self._output_layer = WordOutputLayer(model.network, self.layout.words)
        self._prompt_length = len(prompt.tokens)
        self._longest_path = steps * self.layout.stride  # in tokens
        self._trunk = KeyValueStore(self._prompt_length)
        passes = math.ceil(self._prompt_length / fit_chunk(model, self._prompt_length, kernel))
        for positions in np.array_split(np.arange(self._prompt_length), passes):
            tree_pass = TreePass.along_trunk(kernel, self._trunk, positions)
            hidden = tree_forward(model, prompt.tokens[positions], positions, tree_pass)
        self._after_prompt = self._output_layer.log_probabilities(hidden[-1:])  # (1, choices)

    def start(self, paths: int) -> Floats:
        """Begin this many paths, and drop any earlier paths."""
        self._paths = paths
        self._path_length = 0  # in tokens
        # For each layer, the keys and the values of the paths' tokens, each (key heads, paths, tokens, width).
        self._path_cache: dict[int, list[Tensor]] = {}
        return self._after_prompt.repeat(paths, axis=0)

    def feed(self, tokens: Ints) -> Floats:
        """Add a row of ``tokens``, (paths, count), to each path."""
        count = tokens.shape[1]
        positions = np.tile(self._prompt_length + self._path_length + np.arange(count), self._paths)
        hidden = tree_forward(self._model, tokens.ravel(), positions, self)  # (paths × count, width)
        self._path_length += count
        last_of_each_path = hidden[count - 1 :: count]
        return self._output_layer.log_probabilities(last_of_each_path)

    def attend(self, layer: LayerAttention, query: Tensor, key: Tensor, value: Tensor) -> list[AttentionPart]:
        """Attend to the prompt, and to each token's own path. In the pass, a path's tokens are next to each other."""
        return [self._attend_to_prompt(layer, query), self._attend_to_paths(layer, query, key, value)]

    def _attend_to_prompt(self, layer: LayerAttention, query: Tensor) -> AttentionPart:
        kernel = layer.kernel(self._kernel)
        keys, values = self._trunk.layers[layer.index]
        if layer.window_starts is None:
            return kernel(query, keys, values, None, layer.scale)
        ranges = KeyRanges(layer.window_starts, np.full_like(layer.window_starts, self._prompt_length), query)
        return ranges.attend(kernel, query, keys, values, layer.scale)

    def _attend_to_paths(self, layer: LayerAttention, query: Tensor, key: Tensor, value: Tensor) -> AttentionPart:
        heads, _, tokens, _ = query.shape
        paths = self._paths
        count = tokens // paths  # new tokens in each path
        old_length = self._path_length
        new_length = old_length + count

        if layer.index not in self._path_cache:
            shape = (heads, paths, self._longest_path)
            self._path_cache[layer.index] = [key.new_empty((*shape, new.shape[-1])) for new in (key, value)]
        for cached, new in zip(self._path_cache[layer.index], (key, value), strict=True):
            cached[:, :, old_length:new_length] = new.unflatten(1, (paths, count))

        # Fold the paths into the heads, so that the kernel keeps the paths apart. The keys and the values become
        # (key heads × paths, new length, width), and the queries (key heads × paths, groups, count, width).
        keys, values = (cached[:, :, :new_length].flatten(0, 1) for cached in self._path_cache[layer.index])
        queries = query.unflatten(2, (paths, count)).transpose(1, 2).flatten(0, 1)
        kernel = layer.kernel(self._kernel)
        if layer.window_starts is None:
            causal_mask = query.new_full((count, new_length), -torch.inf).triu(old_length + 1) if count > 1 else None
            folded = kernel(queries, keys, values, causal_mask, layer.scale)
        else:
            starts = np.maximum(layer.window_starts[:count] - self._prompt_length, 0)  # the same for every path
            ranges = KeyRanges(starts, np.arange(old_length, new_length) + 1, query)
            folded = ranges.attend(kernel, queries, keys, values, layer.scale)
        # Unfold both to (key heads, groups, paths × count, ...).
        output, log_sum_exp = (part.unflatten(0, (heads, paths)).transpose(1, 2).flatten(2, 3) for part in folded)
        return output, log_sum_exp


class ReferencePathReader:
    """A reader that feeds each path by the model's own forward pass, from a fork of the prompt's cache."""

    most_paths = 1  # at one time, since a fork becomes a full copy of the cache as soon as it grows

    def __init__(self, model: LanguageModel, prompt: Prompt, cached: bool) -> None:
        self.layout = prompt.layout
        self._refiner = RecursiveRefiner(model, prompt, Refinement(), cached)

    def start(self, paths: int) -> Floats:
        """Begin this many paths, and drop any earlier paths."""
        self._feeders = [self._refiner.continuation() for _ in range(paths)]
        return self.feed(np.zeros((paths, 0), int))

    def feed(self, tokens: Ints) -> Floats:
        """Add a row of ``tokens``, (paths, count), to each path."""
        return np.array([feed_path(row) for feed_path, row in zip(self._feeders, tokens, strict=True)])


PathReader = BatchedPathReader | ReferencePathReader


def path_reader(model: LanguageModel, prompt: Prompt, steps: int, method: Method = "auto") -> PathReader:
    """Make the fastest reader that is right for the model, for paths of up to ``steps`` states after the prompt."""
    layout = prompt.layout
    check = self_check(model, _as_digits(layout.of_one_variable) if layout.whole else layout)
    # The shortcuts are checked at the length that the paths will reach. The series is repeated to fill that length.
    full_length_codes = np.resize(prompt.codes, len(prompt.codes) + steps * layout.variables)
    full_length_prompt = layout.prompt(full_length_codes)
    # With a gap at its end, the prompt leads right up to the next word.
    prompt = replace(prompt, tokens=np.concatenate([prompt.tokens, layout.gap]).astype(int))
    if method == "auto" and can_batch(model, full_length_prompt, check):
        return BatchedPathReader(model, prompt, steps, check.kernels[0])
    return ReferencePathReader(model, prompt, cached=can_use_cache(model, full_length_prompt, check))


@cache  # the self-check remembers its results by the layout's identity
def _as_digits(layout: TokenLayout) -> TokenLayout:
    """Treat ten of a layout's words as digits, because the self-check needs a tree of digits. Any ten tokens do."""
    return replace(layout, digits=2, chain=False, words=np.resize(layout.words, 10))
