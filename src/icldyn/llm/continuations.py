"""Several continuations of one prompt. Both ways give the log-probabilities of each one's next word, (paths, words)."""

import numpy as np
import torch
from torch import Tensor

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.refinement import Refinement
from icldyn.llm.attention import KeyValueStore, TreePass, merge
from icldyn.llm.batched import WordReader, fit_chunk, hidden_states
from icldyn.llm.kernels import Kernel
from icldyn.llm.model import LanguageModel
from icldyn.llm.reference import RecursiveRefiner
from icldyn.llm.tokens import Prompt


class Together:
    """All paths in one forward pass. Each token attends to the one copy of the prompt, and to its own path."""

    most_paths = 256  # at one time

    def __init__(self, model: LanguageModel, prompt: Prompt, steps: int, kernel: Kernel) -> None:
        self._model, self._kernel, self.spelling = model, kernel, prompt.spelling
        self._words, self._trunk = WordReader(model, prompt.spelling.words), KeyValueStore(len(prompt.tokens))
        self._start, self._capacity = len(prompt.tokens), steps * prompt.spelling.stride
        passes = -(-self._start // fit_chunk(model, self._start, kernel))
        for positions in np.array_split(np.arange(self._start), passes):
            reading = TreePass(kernel, self._trunk, torch.as_tensor(positions + 1), True, (self._trunk, positions[0]))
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

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        """As ``TreePass.attend``, with each path's tokens next to each other."""
        (heads, _, tokens, _), paths = query.shape, self._paths
        count, stop = tokens // paths, self._fed + tokens // paths
        if layer not in self._own:
            self._own[layer] = [new.new_empty(heads, paths, self._capacity, new.shape[-1]) for new in (key, value)]
        for held, new in zip(self._own[layer], (key, value), strict=True):
            held[:, :, self._fed : stop] = new.unflatten(1, (paths, count))
        # To the kernel, each path's copy of a key head is a head of its own.
        keys, values = (held[:, :, :stop].flatten(0, 1) for held in self._own[layer])
        by_path = query.unflatten(2, (paths, count)).transpose(1, 2).flatten(0, 1)
        mask = query.new_full((count, stop), -torch.inf).triu(self._fed + 1) if count > 1 else None
        parts = self._kernel(by_path, keys, values, mask, scale)
        output, score = (part.unflatten(0, (heads, paths)).transpose(1, 2).flatten(2, 3) for part in parts)
        return merge([self._kernel(query, *self._trunk.layers[layer], None, scale), (output, score)])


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
