"""Several continuations of one prompt. Both ways give the log-probabilities of each one's next word, (paths, words)."""

import numpy as np
import torch
from torch import Tensor

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.refinement import Refinement
from icldyn.llm.attention import KeyValueStore, LayerAttention, TreePass
from icldyn.llm.batched import WordReader, fit_chunk, hidden_states
from icldyn.llm.kernels import Kernel, Part
from icldyn.llm.model import LanguageModel
from icldyn.llm.reference import RecursiveRefiner
from icldyn.llm.tokens import Prompt
from icldyn.llm.windows import KeyRanges


class Together:
    """All paths in one forward pass. Each token attends to the one copy of the prompt, and to its own path."""

    most_paths = 256  # at one time

    def __init__(self, model: LanguageModel, prompt: Prompt, steps: int, kernel: Kernel) -> None:
        self._model, self._kernel, self.spelling = model, kernel, prompt.spelling
        self._words, self._trunk = WordReader(model, prompt.spelling.words), KeyValueStore(len(prompt.tokens))
        self._start, self._capacity = len(prompt.tokens), steps * prompt.spelling.stride
        passes = -(-self._start // fit_chunk(model, self._start, kernel))
        for positions in np.array_split(np.arange(self._start), passes):
            reading = TreePass.along_trunk(kernel, self._trunk, positions)
            hidden = hidden_states(model, prompt.tokens[positions], positions, reading)
        self._first = self._words.log_probabilities(hidden[-1:])

    def start(self, paths: int) -> Floats:
        self._paths, self._fed = paths, 0
        self._own: dict[int, list[Tensor]] = {}  # each layer's keys and values, (key heads, paths, tokens, width)
        return self._first.repeat(paths, axis=0)

    def feed(self, tokens: Ints) -> Floats:
        """``tokens`` is (paths, count)."""
        count = tokens.shape[1]
        positions = np.tile(self._start + self._fed + np.arange(count), self._paths)
        hidden = hidden_states(self._model, tokens.ravel(), positions, self)
        self._fed += count
        return self._words.log_probabilities(hidden[count - 1 :: count])

    def attend(self, layer: LayerAttention, query: Tensor, key: Tensor, value: Tensor) -> list[Part]:
        """Attend to the prompt, and to each token's own path. A path's tokens are next to each other."""
        return [self._attend_to_prompt(layer, query), self._attend_to_paths(layer, query, key, value)]

    def _attend_to_prompt(self, layer: LayerAttention, query: Tensor) -> Part:
        kernel, (keys, values) = layer.kernel(self._kernel), self._trunk.layers[layer.index]
        if layer.window_starts is None:
            return kernel(query, keys, values, None, layer.scale)
        ranges = KeyRanges(layer.window_starts, np.full_like(layer.window_starts, self._start), query)
        return ranges.attend(kernel, query, keys, values, layer.scale)

    def _attend_to_paths(self, layer: LayerAttention, query: Tensor, key: Tensor, value: Tensor) -> Part:
        (heads, _, tokens, _), paths = query.shape, self._paths
        count, stop = tokens // paths, self._fed + tokens // paths
        if layer.index not in self._own:
            shapes = ((heads, paths, self._capacity, new.shape[-1]) for new in (key, value))
            self._own[layer.index] = [key.new_empty(shape) for shape in shapes]
        for held, new in zip(self._own[layer.index], (key, value), strict=True):
            held[:, :, self._fed : stop] = new.unflatten(1, (paths, count))
        # To the kernel, each path's copy of a key head is a head of its own.
        keys, values = (held[:, :, :stop].flatten(0, 1) for held in self._own[layer.index])
        by_path = query.unflatten(2, (paths, count)).transpose(1, 2).flatten(0, 1)
        kernel = layer.kernel(self._kernel)
        if layer.window_starts is None:
            mask = query.new_full((count, stop), -torch.inf).triu(self._fed + 1) if count > 1 else None
            parts = kernel(by_path, keys, values, mask, layer.scale)
        else:
            starts = np.maximum(layer.window_starts[:count] - self._start, 0)
            ranges = KeyRanges(starts, np.arange(self._fed, stop) + 1, query)
            parts = ranges.attend(kernel, by_path, keys, values, layer.scale)
        output, score = (part.unflatten(0, (heads, paths)).transpose(1, 2).flatten(2, 3) for part in parts)
        return output, score


class Apart:
    """Each path by the model's own forward pass, from a fork of the prompt's cache."""

    most_paths = 1  # since a fork grows into a copy

    def __init__(self, model: LanguageModel, prompt: Prompt, cached: bool) -> None:
        self._prompt, self.spelling = RecursiveRefiner(model, prompt, Refinement(), cached), prompt.spelling

    def start(self, paths: int) -> Floats:
        self._paths = [self._prompt.continuation() for _ in range(paths)]
        return self.feed(np.zeros((paths, 0), int))

    def feed(self, tokens: Ints) -> Floats:
        return np.array([path(row) for path, row in zip(self._paths, tokens, strict=True)])
