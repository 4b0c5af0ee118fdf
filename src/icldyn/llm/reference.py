"""Hierarchy-PDF as the paper gives it (Algorithms 2 to 4): one cached forward pass per branch, depth first.

It uses only the model's own forward pass and cache. That makes it the oracle for the batched path, and the path for
models that tree attention does not fit. For those, several branches can share a pass, each with a copy of the cache.
"""

import copy
import inspect
import logging
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_leaves
from transformers.cache_utils import DynamicLayer

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.refinement import Levels, Refinement
from icldyn.hardware import free_bytes
from icldyn.llm import readout
from icldyn.llm.model import LanguageModel
from icldyn.llm.plain import fastest_products_in_pass, plain_logits
from icldyn.llm.tokens import Prompt

log = logging.getLogger(__name__)

CACHE_NAMES = ("cache_params", "cache", "past_key_values", "state")
LARGEST_BATCH = 100  # all of a state's branches, at three digits
MOST_BYTES_ON_CPU = 2**30  # since a cluster's job may use far less than the node has free


def _is_plain(cache: Any) -> bool:
    return all(type(layer) is DynamicLayer for layer in getattr(cache, "layers", [None]))


def _fit_batch(cache: Any) -> int:
    """Count the copies of the whole prompt's cache that a batch may hold."""
    leaves = tree_leaves([vars(layer) for layer in cache.layers])
    tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]
    devices = {tensor.device for tensor in tensors}
    room = min(map(free_bytes, devices)) // 4  # its parents' batch is held too, and a cache is copied as it grows
    if torch.device("cpu") in devices:
        room = min(room, MOST_BYTES_ON_CPU)
    return int(np.clip(room // sum(tensor.nbytes for tensor in tensors), 1, LARGEST_BATCH))


class RecursiveRefiner:
    """Runs the prompt once, then refines states one at a time, in rising order.

    Unless ``cached``, a cache is just the tokens so far, and each branch is a plain forward pass over all of them.
    With ``in_batches``, a state's branches of one depth go through as one batch, as far as memory allows.
    """

    def __init__(
        self,
        model: LanguageModel,
        prompt: Prompt,
        refinement: Refinement,
        cached: bool = True,
        in_batches: bool = False,
    ) -> None:
        self._model, self._prompt, self._refinement = model, prompt, refinement
        accepted = inspect.signature(model.network.forward).parameters
        self._cache_name = next((name for name in CACHE_NAMES if cached and name in accepted), None)
        self._trunk, inside, self._cache = self._read_within_memory()
        self.outside = readout.outside(inside[prompt.readouts])
        # Only a plain cache can be cut back. Any other is rebuilt, token by token, as the states go by.
        self.plain_cache = _is_plain(self._cache)
        self._batch_size = _fit_batch(self._cache) if in_batches else 1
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
                    cache = self._cache_of(start + depth * spelling.pitch, start)
                    self._descend_within_memory(observed[:depth], cache, off, found)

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
        copies, rows = min(self._batch_size, 3), []
        for position in distinct:
            cache = self._fork_rows(self._cache_of(position, position), [0] * copies)
            log_probs, _ = self._step(np.full(copies, self._prompt.tokens[position]), cache)
            rows.append(log_probs[copies // 2])  # a hook may act on the first or the last of a batch alone
        return np.array(rows)[repeated]

    def continuation(self) -> Callable[[Ints], Floats]:
        """A function that goes on from the prompt by some tokens, and gives the log-probabilities of the next word.

        Each has a cache of its own. Take them before any state is refined.
        """
        cache, log_probs = self._fork(self._cache), self._trunk[-1]

        def feed(tokens: Ints) -> Floats:
            nonlocal cache, log_probs
            for token in tokens:
                (log_probs,), cache = self._step(np.array([token]), cache)
            return log_probs

        return feed

    def _descend_within_memory(self, parent: str, cache: Any, wanted: set[str], found: dict[str, Floats]) -> None:
        while True:
            try:
                return self._descend([parent], cache, wanted, found)
            except torch.OutOfMemoryError:
                if self._batch_size == 1:
                    raise
            self._batch_size //= 2
            log.warning("Out of GPU memory: going on with %d branches a pass.", self._batch_size)

    def _descend(self, parents: list[str], cache: Any, wanted: set[str], found: dict[str, Floats]) -> None:
        """Evaluate the wanted nodes below some parents of one depth. The cache has a row for each parent."""
        # A method, as a closure that calls itself is a cycle, and would hold the cache until a collection.
        spelling, depth = self._prompt.spelling, len(parents[0])
        children = sorted({node[: depth + 1] for node in wanted if len(node) > depth and node[:depth] in parents})
        for first in range(0, len(children), self._batch_size):
            branches = children[first : first + self._batch_size]
            extended = self._fork_rows(cache, [parents.index(branch[:-1]) for branch in branches])
            digits = spelling.words[[int(branch[-1]) for branch in branches]]
            for tokens in (digits, *(np.full_like(digits, token) for token in spelling.gap)):
                log_probs, extended = self._step(tokens, extended)  # some caches take one token at a time
                self.passes += 1
            found.update(zip(branches, log_probs, strict=True))
            self._descend(branches, extended, wanted, found)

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
            (logits,), cache = self._forward(tokens[None, done : done + count], cache)
            log_probs.append(readout.log_probabilities(logits, words))
            inside.append(readout.log_inside(logits, words))
            done += count
            del logits
        return np.concatenate(log_probs), np.concatenate(inside), cache

    def _step(self, tokens: Ints, cache: Any) -> tuple[Floats, Any]:
        """Feed one token to each row of the cache. Give each row's next word's log-probabilities, and the cache."""
        logits, cache = self._forward(tokens[:, None], cache)
        return readout.log_probabilities(logits[:, 0], self._prompt.spelling.words), cache

    def _forward(self, tokens: Ints, cache: Any) -> tuple[torch.Tensor, Any]:
        """The logits after each of the (rows, count) tokens, and the cache with these tokens in it."""
        network, count = self._model.network, tokens.shape[1]
        if self._cache_name is None:
            read = tokens[0] if cache is None else np.r_[cache, tokens[0]]
            return plain_logits(network, read, np.arange(len(read) - count, len(read)))[None], read
        ids = torch.as_tensor(tokens, device=self._model.device)
        # With a cache, few tokens attend to many keys, in products that are too small for oneDNN.
        with fastest_products_in_pass(network, count) if cache is None else nullcontext():
            output = network(input_ids=ids, use_cache=True, **{self._cache_name: cache})
        return output.logits[:, -count:], getattr(output, self._cache_name)

    def _fork_rows(self, cache: Any, rows: list[int]) -> Any:
        """Make a cache of these rows of another, as beam search does."""
        fork = self._fork(cache)
        if self._batch_size > 1:
            fork.reorder_cache(torch.tensor(rows, device=self._model.device))
        return fork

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
            cache = self._forward(self._prompt.tokens[None, position : position + 1], cache)[1]
        return cache
