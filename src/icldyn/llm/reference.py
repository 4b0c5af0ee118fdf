"""Hierarchy-PDF as the paper gives it (Algorithms 2 to 4): one cached forward pass per branch, depth first.

It uses only the model's own forward pass and cache. That makes it the oracle for the batched path, and the path for
models that the batched one does not fit.
"""

import copy
import inspect
import logging
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from transformers.cache_utils import DynamicLayer

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.refinement import Levels, Refinement
from icldyn.llm import readout
from icldyn.llm.model import LanguageModel
from icldyn.llm.plain import plain_logits
from icldyn.llm.tokens import Prompt

log = logging.getLogger(__name__)

CACHE_NAMES = ("cache_params", "cache", "past_key_values", "state")


def _is_plain(cache: Any) -> bool:
    return all(type(layer) is DynamicLayer for layer in getattr(cache, "layers", [None]))


class RecursiveRefiner:
    """Runs the prompt once, then refines states one at a time, in rising order.

    Unless ``cached``, a cache is just the tokens so far, and each branch is a plain forward pass over all of them.
    """

    def __init__(self, model: LanguageModel, prompt: Prompt, refinement: Refinement, cached: bool = True) -> None:
        self._model, self._prompt, self._refinement = model, prompt, refinement
        accepted = inspect.signature(model.network.forward).parameters
        self._cache_name = next((name for name in CACHE_NAMES if cached and name in accepted), None)
        self._trunk, inside, self._cache = self._read_within_memory()
        self.outside = readout.outside(inside[prompt.readouts])
        # Only a plain cache can be cut back. Any other is rebuilt, token by token, as the states go by.
        self.plain_cache = _is_plain(self._cache)
        self._cached = 0
        self.passes = 0

    def refine(self, state: int) -> Levels:
        """The tree of one state."""
        digits, codes, states = self._prompt.digits, self._prompt.codes, np.array([state])
        spelling = self._prompt.spelling
        start = spelling.start(state)
        observed = f"{codes[state]:0{digits}d}"
        found = {observed[:depth]: self._trunk[start + depth * spelling.pitch - 1] for depth in range(digits)}

        def search(wanted: set[str]) -> None:
            for depth in range(digits - 1):  # along the main branch, whose own nodes the first pass gave
                off = {node for node in wanted if node[:depth] == observed[:depth] and node[depth] != observed[depth]}
                wanted = wanted - off
                if off:
                    self._descend(observed[:depth], self._cache_of(start + depth * spelling.pitch, start), off, found)

        def prefixes(depth: int, nodes: Ints) -> list[str]:
            return [f"{node % 10**depth:0{depth}d}"[:depth] for node in nodes]

        def evaluate(depth: int, nodes: Ints) -> Floats:
            search(set(prefixes(depth, nodes)) - found.keys())
            return np.array([found[prefix] for prefix in prefixes(depth, nodes)], np.float32).reshape(-1, 10)

        if not self._refinement.follows_predictions:  # the tree's shape is known, so one descent visits all of it
            shape = self._refinement.grow(states, codes, digits, lambda _, nodes: np.zeros((len(nodes), 10)))
            search({p for depth, (nodes, _) in enumerate(shape) for p in prefixes(depth, nodes)} - found.keys())
        return self._refinement.grow(states, codes, digits, evaluate)

    def replay(self, positions: Ints) -> Floats:
        """The log-probabilities after these tokens of the prompt, each fed as a branch. It uses the refiner up."""
        distinct, repeated = np.unique(positions, return_inverse=True)
        rows = []
        for position in distinct:
            logits, _ = self._forward(self._prompt.tokens[[position]], self._cache_of(position, position))
            rows.append(readout.log_probabilities(logits, self._prompt.spelling.words))
        return np.concatenate(rows)[repeated]

    def continuation(self) -> Callable[[Ints], Floats]:
        """A function that goes on from the prompt by some tokens, and gives the log-probabilities of the next word.

        Each has a cache of its own. Take them before any state is refined.
        """
        cache, log_probs = self._fork(self._cache), self._trunk[-1]

        def feed(tokens: Ints) -> Floats:
            nonlocal cache, log_probs
            for token in tokens:
                logits, cache = self._forward(np.array([token]), cache)
                log_probs = readout.log_probabilities(logits[-1:], self._prompt.spelling.words)[0]
            return log_probs

        return feed

    def _descend(self, prefix: str, cache: Any, wanted: set[str], found: dict[str, Floats]) -> None:
        # A method, as a closure that calls itself is a cycle, and would hold the cache until a collection.
        spelling = self._prompt.spelling
        for branch in sorted({node[: len(prefix) + 1] for node in wanted if node.startswith(prefix)} - {prefix}):
            extended = self._fork(cache)
            for token in (spelling.words[int(branch[-1])], *spelling.gap):  # some caches take one token at a time
                logits, extended = self._forward(np.array([token]), extended)
                self.passes += 1
            found[branch] = readout.log_probabilities(logits[-1:], spelling.words)[0]
            self._descend(branch, extended, wanted, found)

    def _read_within_memory(self) -> tuple[Floats, Floats, Any]:
        """``_read`` in one pass or, failing that, in shorter and shorter ones."""
        size = len(self._prompt.tokens)
        while True:
            try:
                return self._read(size)
            except torch.OutOfMemoryError:  # the cache may be half written, so each attempt starts afresh
                if size == 1 or self._cache_name is None:
                    raise
            size = (size + 1) // 2
            log.warning("Out of GPU memory: going on with %d tokens a pass.", size)

    def _read(self, size: int) -> tuple[Floats, Floats, Any]:
        """After each token of the prompt, the digits' log-probabilities and the log of their share; and the cache."""
        tokens, words = self._prompt.tokens, self._prompt.spelling.words
        log_probs, inside, cache, done = [], [], None, 0
        while done < len(tokens):
            # Some other caches, such as Mamba's, go on rightly only by one token at a time.
            count = size if cache is None or _is_plain(cache) else 1
            logits, cache = self._forward(tokens[done : done + count], cache)
            log_probs.append(readout.log_probabilities(logits, words))
            inside.append(readout.log_inside(logits, words))
            done += count
            del logits
        return np.concatenate(log_probs), np.concatenate(inside), cache

    def _forward(self, tokens: Ints, cache: Any) -> tuple[torch.Tensor, Any]:
        """The logits after each token, and the cache with these tokens in it."""
        network, device = self._model.network, self._model.device
        if self._cache_name is None:
            read = tokens if cache is None else np.r_[cache, tokens]
            return plain_logits(network, read, np.arange(len(read) - len(tokens), len(read))), read
        ids = torch.as_tensor(tokens, device=device)[None]
        output = network(input_ids=ids, use_cache=True, **{self._cache_name: cache})
        return output.logits[0, -len(tokens) :], getattr(output, self._cache_name)

    def _fork(self, cache: Any, length: int | None = None) -> Any:
        """A cache that can grow without changing this one. A plain one shares tensors: it never writes in place."""
        if not self.plain_cache:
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
        if self.plain_cache:
            return self._fork(self._cache, length)
        self._cache = self._feed(self._cache if self._cached else None, self._cached, state_start)
        self._cached = state_start
        return self._feed(self._fork(self._cache), state_start, length)

    def _feed(self, cache: Any, start: int, stop: int) -> Any:
        for position in range(start, stop):
            cache = self._forward(self._prompt.tokens[position : position + 1], cache)[1]
        return cache
