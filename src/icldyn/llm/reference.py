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
from icldyn.llm.model import LanguageModel
from icldyn.llm.tokens import Prompt


class RecursiveRefiner:
    """Runs the prompt once, then refines states one at a time, in rising order."""

    def __init__(self, model: LanguageModel, prompt: Prompt, refinement: Refinement) -> None:
        self._model, self._prompt, self._refinement = model, prompt, refinement
        accepted = inspect.signature(model.network.forward).parameters
        self._cache_name = next(name for name in ("cache_params", "cache", "past_key_values") if name in accepted)
        self._trunk, self._cache = self._forward(prompt.tokens, None)
        # Only a plain cache can be cut back. Any other is rebuilt, token by token, as the states go by.
        self._plain = all(type(layer) is DynamicLayer for layer in getattr(self._cache, "layers", [None]))
        self._cached = 0
        self.passes = 0

    def refine(self, state: int) -> Levels:
        """The tree of one state."""
        digits, codes, states = self._prompt.digits, self._prompt.codes, np.array([state])
        start = self._prompt.lead + state * self._prompt.stride
        observed = f"{codes[state]:0{digits}d}"
        found = {observed[:depth]: self._trunk[start + depth - 1] for depth in range(digits)}

        def descend(prefix: str, cache: Any, wanted: set[str]) -> None:
            for branch in sorted({node[: len(prefix) + 1] for node in wanted if node.startswith(prefix)} - {prefix}):
                token = self._model.tokens.digit_ids[[int(branch[-1])]]
                log_probs, extended = self._forward(token, self._fork(cache))
                self.passes += 1
                found[branch] = log_probs[-1]
                descend(branch, extended, wanted)

        def search(wanted: set[str]) -> None:
            for depth in range(digits - 1):  # along the main branch, whose own nodes the first pass gave
                off = {node for node in wanted if node[:depth] == observed[:depth] and node[depth] != observed[depth]}
                wanted = wanted - off
                if off:
                    descend(observed[:depth], self._cache_of(start + depth, start), off)

        def prefixes(depth: int, nodes: Ints) -> list[str]:
            return [f"{node % 10**depth:0{depth}d}"[:depth] for node in nodes]

        def evaluate(depth: int, nodes: Ints) -> Floats:
            search(set(prefixes(depth, nodes)) - found.keys())
            return np.array([found[prefix] for prefix in prefixes(depth, nodes)], np.float32).reshape(-1, 10)

        if not self._refinement.follows_predictions:  # the tree's shape is known, so one descent visits all of it
            shape = self._refinement.grow(states, codes, digits, lambda _, nodes: np.zeros((len(nodes), 10)))
            search({p for depth, (nodes, _) in enumerate(shape) for p in prefixes(depth, nodes)} - found.keys())
        return self._refinement.grow(states, codes, digits, evaluate)

    def _forward(self, tokens: Ints, cache: Any) -> tuple[Floats, Any]:
        """Log-probabilities of the ten digits after each token, and the cache with these tokens in it."""
        ids = torch.as_tensor(tokens, device=self._model.device)[None]
        output = self._model.network(input_ids=ids, use_cache=True, **{self._cache_name: cache})
        logits = output.logits[0][:, self._model.tokens.digit_ids].float()
        return logits.log_softmax(-1).cpu().numpy(), getattr(output, self._cache_name)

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
        if self._plain:
            return self._fork(self._cache, length)
        self._cache = self._feed(self._cache if self._cached else None, self._cached, state_start)
        self._cached = state_start
        return self._feed(self._fork(self._cache), state_start, length)

    def _feed(self, cache: Any, start: int, stop: int) -> Any:
        for position in range(start, stop):
            cache = self._forward(self._prompt.tokens[position : position + 1], cache)[1]
        return cache
