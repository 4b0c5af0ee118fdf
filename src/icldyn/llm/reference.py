"""Hierarchy-PDF as the paper gives it (Algorithms 2 to 4): one cached forward pass per branch, depth first.

It uses only the model's own forward pass and key-value cache. That makes it the reference against which the batched
method is tested, and the method for models that tree attention does not fit. For those models, several branches can
share a pass, each with a copy of the cache.

A node is written here as its prefix of digits. The root is ``""``, and ``"84"`` is the softmax that follows 8 and 4.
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
from icldyn.llm.language_model import LanguageModel
from icldyn.llm.layout import Prompt
from icldyn.llm.networks import fastest_products_in_pass, plain_logits

log = logging.getLogger(__name__)

CACHE_ARGUMENTS = ("cache_params", "cache", "past_key_values", "state")  # what the families call their caches
LARGEST_BATCH = 100  # all of a state's branches of one depth, at three digits
MOST_BYTES_ON_CPU = 2**30  # for a batch's caches, since a cluster job may be allowed far less than its node has free
REPLAY_BATCH = 3  # the smallest batch that has a row which is neither its first nor its last


class RecursiveRefiner:
    """A refiner that reads the prompt once, and then refines one state at a time. States must come in rising order.

    Args:
        cached: whether to use the network's cache. Without it, what the methods call a cache is just the array of the
            tokens so far, and each branch costs a plain pass over all of them.
        in_batches: whether a state's branches of one depth go through as one batch, as far as memory allows.

    ``outside`` is (states,): the probability that the model gave to tokens other than digits. ``passes`` counts the
    forward passes over branches.
    """

    def __init__(
        self,
        model: LanguageModel,
        prompt: Prompt,
        refinement: Refinement,
        cached: bool = True,
        in_batches: bool = False,
    ) -> None:
        self._model = model
        self._prompt = prompt
        self._layout = prompt.layout
        self._refinement = refinement
        self._cache_argument = _cache_argument(model.network) if cached else None
        self._prompt_log_probs, log_word_masses, self._cache = self._read_within_memory()
        self.outside = readout.outside_mass(log_word_masses[prompt.readouts])
        self.can_truncate_cache = _can_truncate(self._cache)
        # A cache that cannot be truncated is rebuilt, token by token, as the states go by. This is its length so far.
        self._rebuilt_length = 0
        self._batch_size = _fit_batch(self._cache) if in_batches else 1
        self.passes = 0

    def refine(self, state: int) -> Levels:
        """Grow the tree of one state."""
        digits = self._prompt.digits
        codes = self._prompt.codes
        states = np.array([state])
        observed = f"{codes[state]:0{digits}d}"
        # The next digit's log-probabilities, by prefix. The pass over the prompt gave those of the observed prefixes.
        known = {observed[:depth]: self._prompt_log_probs[self._position(state, depth) - 1] for depth in range(digits)}

        def evaluate(depth: int, nodes: Ints) -> Floats:
            prefixes = _prefixes(depth, nodes)
            self._evaluate_branches(state, observed, set(prefixes), known)
            return np.array([known[prefix] for prefix in prefixes], np.float32).reshape(-1, 10)

        if not self._refinement.follows_predictions:
            # The tree's shape does not depend on the model. Find it with dummy predictions, and descend it once.
            shape = self._refinement.grow(states, codes, digits, lambda _, nodes: np.zeros((len(nodes), 10)))
            wanted: set[str] = set()
            for depth, (nodes, _) in enumerate(shape):
                wanted.update(_prefixes(depth, nodes))
            self._evaluate_branches(state, observed, wanted, known)
        return self._refinement.grow(states, codes, digits, evaluate)

    def replay(self, positions: Ints) -> Floats:
        """Feed these tokens of the prompt as branches. Return the log-probabilities after them, (positions, 10).

        This serves only ``prompt_check``, which compares the result with a plain pass. The refiner must not be used
        afterwards, since its cache may have moved past the first states.
        """
        distinct, inverse = np.unique(positions, return_inverse=True)
        copies = min(self._batch_size, REPLAY_BATCH)
        rows = []
        for position in distinct:
            cache = self._fork_rows(self._cache_up_to(position, position), [0] * copies)
            log_probs, _ = self._step(np.full(copies, self._prompt.tokens[position]), cache)
            # The middle row exposes a hook that acts only on the first or the last row of a batch.
            rows.append(log_probs[copies // 2])
        return np.array(rows)[inverse]

    def continuation(self) -> Callable[[Ints], Floats]:
        """Make a function that extends the prompt by some more tokens, and returns the next word's log-probabilities.

        Each such function has a cache of its own. Make them before any state is refined.
        """
        cache = self._fork(self._cache)
        log_probs = self._prompt_log_probs[-1]

        def feed(tokens: Ints) -> Floats:
            nonlocal cache, log_probs
            for token in tokens:
                (log_probs,), cache = self._step(np.array([token]), cache)
            return log_probs

        return feed

    def _position(self, state: int, depth: int) -> int:
        """Find where a state's digit stands in the prompt. Its first digit has depth 0."""
        return self._layout.start(state) + depth * self._layout.tokens_per_word

    def _evaluate_branches(self, state: int, observed: str, wanted: set[str], known: dict[str, Floats]) -> None:
        """Add the wanted prefixes to ``known``. Each is reached from the point where it leaves the observed digits."""
        wanted = wanted - known.keys()
        for depth in range(len(observed) - 1):
            # The prefixes that left at an earlier digit have been taken out.
            leaving_here = {prefix for prefix in wanted if prefix[depth] != observed[depth]}
            wanted -= leaving_here
            if leaving_here:
                cache = self._cache_up_to(self._position(state, depth), self._layout.start(state))
                self._descend_within_memory(observed[:depth], cache, leaving_here, known)

    def _descend_within_memory(self, parent: str, cache: Any, wanted: set[str], known: dict[str, Floats]) -> None:
        """Descend from one parent. Whenever memory runs out, start again with batches of half the size."""
        while True:
            try:
                return self._descend([parent], cache, wanted, known)
            except torch.OutOfMemoryError:
                if self._batch_size == 1:
                    raise
            self._batch_size //= 2
            log.warning("Out of GPU memory: going on with %d branches a pass.", self._batch_size)

    def _descend(self, parents: list[str], cache: Any, wanted: set[str], known: dict[str, Floats]) -> None:
        """Evaluate the wanted prefixes below some parents of one depth. The cache has a row for each parent."""
        # This is not a closure, since a closure that calls itself is a reference cycle. It would keep the cache alive
        # until the garbage collector ran.
        depth = len(parents[0])
        below_parents = [prefix for prefix in wanted if len(prefix) > depth and prefix[:depth] in parents]
        children = sorted({prefix[: depth + 1] for prefix in below_parents})
        for first in range(0, len(children), self._batch_size):
            batch = children[first : first + self._batch_size]
            batch_cache = self._fork_rows(cache, [parents.index(child[:-1]) for child in batch])
            last_digits = self._layout.words[[int(child[-1]) for child in batch]]
            gap_tokens = [np.full_like(last_digits, token) for token in self._layout.gap]
            for tokens in (last_digits, *gap_tokens):  # some caches take only one token at a time
                log_probs, batch_cache = self._step(tokens, batch_cache)
                self.passes += 1
            known.update(zip(batch, log_probs, strict=True))
            self._descend(batch, batch_cache, wanted, known)

    def _read_within_memory(self) -> tuple[Floats, Floats, Any]:
        """Read the prompt in one pass. Whenever memory runs out, start again with passes of half the size."""
        size = len(self._prompt.tokens)
        while True:
            try:
                return self._read_prompt(size)
            except torch.OutOfMemoryError:  # the cache may be half written, so each attempt starts afresh
                if size == 1 or self._cache_argument is None:
                    raise
            size = (size + 1) // 2
            log.warning("Out of GPU memory: going on with %d tokens a pass.", size)

    def _read_prompt(self, size: int) -> tuple[Floats, Floats, Any]:
        """Read the prompt in passes of ``size`` tokens.

        Returns the words' log-probabilities after each token, (tokens, choices); the log of the words' total
        probability there, (tokens,); and the cache of the whole prompt.
        """
        tokens = self._prompt.tokens
        log_probs, log_word_masses = [], []
        cache = None
        done = 0
        while done < len(tokens):
            # Some caches, such as Mamba's, give right results only if they are extended by one token at a time.
            count = size if cache is None or _can_truncate(cache) else 1
            (logits,), cache = self._forward(tokens[None, done : done + count], cache)
            log_probs.append(readout.log_probabilities(logits, self._layout.words))
            log_word_masses.append(readout.log_word_mass(logits, self._layout.words))
            done += count
            del logits  # before the next pass allocates its own
        return np.concatenate(log_probs), np.concatenate(log_word_masses), cache

    def _step(self, tokens: Ints, cache: Any) -> tuple[Floats, Any]:
        """Feed one token to each row of the cache. Return the log-probabilities, (rows, choices), and the cache."""
        logits, cache = self._forward(tokens[:, None], cache)
        return readout.log_probabilities(logits[:, 0], self._layout.words), cache

    def _forward(self, tokens: Ints, cache: Any) -> tuple[torch.Tensor, Any]:
        """Feed tokens, (rows, count). Return their logits, (rows, count, vocabulary), and the extended cache."""
        network = self._model.network
        count = tokens.shape[1]
        if self._cache_argument is None:
            all_tokens = tokens[0] if cache is None else np.concatenate([cache, tokens[0]])
            new_positions = np.arange(len(all_tokens) - count, len(all_tokens))
            return plain_logits(network, all_tokens, new_positions)[None], all_tokens
        ids = torch.as_tensor(tokens, device=self._model.device)
        # With a cache, few tokens attend to many keys, in products that are too small to gain from the
        # faster CPU library, oneDNN.
        with fastest_products_in_pass(network, count) if cache is None else nullcontext():
            output = network(input_ids=ids, use_cache=True, **{self._cache_argument: cache})
        return output.logits[:, -count:], getattr(output, self._cache_argument)

    def _fork_rows(self, cache: Any, rows: list[int]) -> Any:
        """Make a cache from these rows of another, as beam search does. A row may be repeated."""
        fork = self._fork(cache)
        if self._batch_size > 1:
            fork.reorder_cache(torch.tensor(rows, device=self._model.device))
        return fork

    def _fork(self, cache: Any, length: int | None = None) -> Any:
        """Make a cache that can grow without changing this one. Give ``length`` only if the cache can be truncated."""
        if not self.can_truncate_cache:
            return copy.deepcopy(cache)
        # Such a cache never writes to a tensor in place, so the fork can share the tensors.
        fork = copy.copy(cache)
        fork.layers = [copy.copy(layer) for layer in cache.layers]
        for layer in fork.layers:
            layer.keys = layer.keys[..., :length, :]
            layer.values = layer.values[..., :length, :]
        return fork

    def _cache_up_to(self, length: int, state_start: int) -> Any:
        """Make a cache of the prompt's first ``length`` tokens. No later call may ask for less than ``state_start``."""
        if self._cache_argument is None:
            return self._prompt.tokens[:length]
        if self.can_truncate_cache:
            return self._fork(self._cache, length)
        rebuilt = self._cache if self._rebuilt_length else None
        self._cache = self._feed_prompt(rebuilt, self._rebuilt_length, state_start)
        self._rebuilt_length = state_start
        return self._feed_prompt(self._fork(self._cache), state_start, length)

    def _feed_prompt(self, cache: Any, start: int, stop: int) -> Any:
        """Extend a cache by the prompt's tokens from ``start`` to ``stop``, one at a time."""
        for position in range(start, stop):
            cache = self._forward(self._prompt.tokens[None, position : position + 1], cache)[1]
        return cache


def _prefixes(depth: int, nodes: Ints) -> list[str]:
    """Write nodes, numbered ``state * 10**depth + prefix``, as their prefixes. At depth 2, node 307 is ``"07"``."""
    if depth == 0:
        return [""] * len(nodes)
    return [f"{node % 10**depth:0{depth}d}" for node in nodes]


def _cache_argument(network: Any) -> str | None:
    """Name the argument by which the network takes its cache. Return None if it takes no cache."""
    accepted = inspect.signature(network.forward).parameters
    return next((name for name in CACHE_ARGUMENTS if name in accepted), None)


def _can_truncate(cache: Any) -> bool:
    """Tell whether every layer keeps the keys and values of every token. Windows and recurrent layers do not."""
    return hasattr(cache, "layers") and all(type(layer) is DynamicLayer for layer in cache.layers)


def _fit_batch(cache: Any) -> int:
    """Count the copies of the whole prompt's cache that a batch may hold."""
    attributes = tree_leaves([vars(layer) for layer in cache.layers])
    tensors = [attribute for attribute in attributes if isinstance(attribute, torch.Tensor)]
    devices = {tensor.device for tensor in tensors}
    # A quarter of what is free: the parents' batch is in memory too, and a cache is copied as it grows.
    room = min(map(free_bytes, devices)) // 4
    if torch.device("cpu") in devices:
        room = min(room, MOST_BYTES_ON_CPU)
    return int(np.clip(room // sum(tensor.nbytes for tensor in tensors), 1, LARGEST_BATCH))
