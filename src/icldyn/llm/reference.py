"""Hierarchy-PDF as the paper gives it (Algorithms 2 to 4): one cached forward pass per branch, depth first.

It uses only the model's own forward pass and cache. That makes it the oracle for the batched path, and the path for
models that the batched one does not fit.
"""

import copy
import inspect
from typing import Any

import numpy as np
import torch
from transformers.cache_utils import DynamicLayer

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.refinement import Levels, Refinement
from icldyn.llm import readout
from icldyn.llm.model import LanguageModel
from icldyn.llm.tokens import Prompt

CACHE_NAMES = ("cache_params", "cache", "past_key_values", "state")


class RecursiveRefiner:
    """Runs the prompt once, then refines states one at a time, in rising order.

    Unless ``cached``, a cache is just the tokens so far, and each branch is a plain forward pass over all of them.
    """

    def __init__(self, model: LanguageModel, prompt: Prompt, refinement: Refinement, cached: bool = True) -> None:
        self._model, self._prompt, self._refinement = model, prompt, refinement
        accepted = inspect.signature(model.network.forward).parameters
        self._cache_name = next((name for name in CACHE_NAMES if cached and name in accepted), None)
        logits, self._cache = self._forward(prompt.tokens, None)
        words, places = prompt.spelling.words, prompt.readouts
        self._trunk = readout.log_probabilities(logits, words)
        self.outside = readout.outside(readout.log_inside(logits, words)[places])
        # Only a plain cache can be cut back. Any other is rebuilt, token by token, as the states go by.
        self._plain = all(type(layer) is DynamicLayer for layer in getattr(self._cache, "layers", [None]))
        self._cached = 0
        self.passes = 0

    def refine(self, state: int) -> Levels:
        """The tree of one state."""
        digits, codes, states = self._prompt.digits, self._prompt.codes, np.array([state])
        spelling = self._prompt.spelling
        start = spelling.start(state)
        observed = f"{codes[state]:0{digits}d}"
        found = {observed[:depth]: self._trunk[start + depth * spelling.pitch - 1] for depth in range(digits)}

        def descend(prefix: str, cache: Any, wanted: set[str]) -> None:
            for branch in sorted({node[: len(prefix) + 1] for node in wanted if node.startswith(prefix)} - {prefix}):
                extended = self._fork(cache)
                for token in (spelling.words[int(branch[-1])], *spelling.gap):  # some caches take one token at a time
                    logits, extended = self._forward(np.array([token]), extended)
                    self.passes += 1
                found[branch] = readout.log_probabilities(logits[-1:], spelling.words)[0]
                descend(branch, extended, wanted)

        def search(wanted: set[str]) -> None:
            for depth in range(digits - 1):  # along the main branch, whose own nodes the first pass gave
                off = {node for node in wanted if node[:depth] == observed[:depth] and node[depth] != observed[depth]}
                wanted = wanted - off
                if off:
                    descend(observed[:depth], self._cache_of(start + depth * spelling.pitch, start), off)

        def prefixes(depth: int, nodes: Ints) -> list[str]:
            return [f"{node % 10**depth:0{depth}d}"[:depth] for node in nodes]

        def evaluate(depth: int, nodes: Ints) -> Floats:
            search(set(prefixes(depth, nodes)) - found.keys())
            return np.array([found[prefix] for prefix in prefixes(depth, nodes)], np.float32).reshape(-1, 10)

        if not self._refinement.follows_predictions:  # the tree's shape is known, so one descent visits all of it
            shape = self._refinement.grow(states, codes, digits, lambda _, nodes: np.zeros((len(nodes), 10)))
            search({p for depth, (nodes, _) in enumerate(shape) for p in prefixes(depth, nodes)} - found.keys())
        return self._refinement.grow(states, codes, digits, evaluate)

    def _forward(self, tokens: Ints, cache: Any) -> tuple[torch.Tensor, Any]:
        """The logits after each token, and the cache with these tokens in it."""
        network, device = self._model.network, self._model.device
        if self._cache_name is None:
            tokens = tokens if cache is None else np.r_[cache, tokens]
            return network(input_ids=torch.as_tensor(tokens, device=device)[None], use_cache=False).logits[0], tokens
        ids = torch.as_tensor(tokens, device=device)[None]
        output = network(input_ids=ids, use_cache=True, **{self._cache_name: cache})
        return output.logits[0], getattr(output, self._cache_name)

    def _fork(self, cache: Any, length: int | None = None) -> Any:
        """A cache that can grow without changing this one. A plain one shares tensors: it never writes in place."""
        if not self._plain:
            return copy.deepcopy(cache)
        fork = copy.copy(cache)
        fork.layers = [copy.copy(layer) for layer in cache.layers]
        for layer in fork.layers:
            layer.keys, layer.values = layer.keys[..., :length, :], layer.values[..., :length, :]
        return fork

    def _cache_of(self, length: int, state_start: int) -> Any:
        """The cache of the prompt's first ``length`` tokens."""
        if self._cache_name is None:
            return self._prompt.tokens[:length]
        if self._plain:
            return self._fork(self._cache, length)
        self._cache = self._feed(self._cache if self._cached else None, self._cached, state_start)
        self._cached = state_start
        return self._feed(self._fork(self._cache), state_start, length)

    def _feed(self, cache: Any, start: int, stop: int) -> Any:
        for position in range(start, stop):
            cache = self._forward(self._prompt.tokens[position : position + 1], cache)[1]
        return cache
