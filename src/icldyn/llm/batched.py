"""Hierarchy-PDF with all branches of many states in one forward pass.

The prompt goes through once and leaves its keys and values. Branch tokens then go through level by level, each at
its true position. Only the ten digit rows of the output layer are computed.
"""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.refinement import Levels, Refinement
from icldyn.hardware import free_bytes
from icldyn.llm.attention import IMPLEMENTATION, KeyValueStore, TreePass
from icldyn.llm.model import LanguageModel
from icldyn.llm.tokens import Prompt

log = logging.getLogger(__name__)

# Tokens per pass beyond which nothing is gained: on a CPU the activations leave the cache.
LARGEST_CHUNK = {"cpu": 800, "cuda": 4096}
# Branch tokens whose keys and values are held at one time, in chunks.
HELD_CHUNKS = 4


def fit_chunk(model: LanguageModel, prompt_tokens: int) -> int:
    """Tokens per pass that take at most half the memory left once the prompt's cache is in place."""
    config, item = model.network.config, model.network.dtype.itemsize
    heads = config.num_attention_heads
    key_heads = getattr(config, "num_key_value_heads", None) or heads
    cache = 2 * config.num_hidden_layers * config.hidden_size * key_heads // heads * item
    scores = 0 if model.device.type == "cpu" else heads * prompt_tokens * (4 + 2 * item)
    per_token = HELD_CHUNKS * cache + scores + 32 * config.hidden_size * item
    free = min(map(free_bytes, {weight.device for weight in model.network.parameters()}))
    return int(np.clip((free - prompt_tokens * cache) // 2 // per_token, 16, LARGEST_CHUNK[model.device.type]))


@contextmanager
def _tree_attention(config: Any) -> Iterator[None]:
    usual, config._attn_implementation = config._attn_implementation, IMPLEMENTATION
    try:
        yield
    finally:
        config._attn_implementation = usual


class BatchedRefiner:
    """Runs the prompt once, then refines groups of states."""

    def __init__(self, model: LanguageModel, prompt: Prompt, refinement: Refinement, chunk_size: int) -> None:
        self._model, self._prompt, self._refinement, self._chunk_size = model, prompt, refinement, chunk_size
        head, ids = model.network.get_output_embeddings(), model.tokens.digit_ids
        self._head = head.weight[ids].float()
        self._bias = None if getattr(head, "bias", None) is None else head.bias[ids].float()
        self._trunk = KeyValueStore(len(prompt.tokens))
        positions = np.arange(len(prompt.tokens))

        def describe(rows: slice) -> TreePass:
            return TreePass(self._trunk, torch.as_tensor(positions[rows] + 1), True, (self._trunk, rows.start))

        self._trunk_log_probs = self._run(prompt.tokens, positions, describe)

    def groups(self) -> list[Ints]:
        """Runs of states small enough that the branch tokens with children fit in memory together."""
        states = len(self._prompt.codes)
        held_per_state = max(10 ** (self._prompt.digits - 1) // 9, 10)
        per_group = max(1, HELD_CHUNKS * self._chunk_size // held_per_state)
        return np.array_split(np.arange(states), math.ceil(states / per_group))

    def refine(self, states: Ints) -> Levels:
        """The trees of some states."""
        held: dict[int, tuple[Ints, KeyValueStore]] = {}  # by depth: the branch nodes, and their keys and values

        def evaluate(depth: int, nodes: Ints) -> Floats:
            start, shared = self._prompt.locate(depth, nodes)
            log_probs = self._trunk_log_probs[start + depth - 1]
            off = shared < depth
            if off.any():
                log_probs[off] = self._branches(depth, nodes[off], start[off], shared[off], held)
            return log_probs

        return self._refinement.grow(states, self._prompt.codes, self._prompt.digits, evaluate)

    def _branches(
        self, depth: int, nodes: Ints, start: Ints, shared: Ints, held: dict[int, tuple[Ints, KeyValueStore]]
    ) -> Floats:
        ancestors = [
            (store, np.where(shared < level, np.searchsorted(known, nodes // 10 ** (depth - level)), -1))
            for level, (known, store) in held.items()
        ]
        store = KeyValueStore(len(nodes)) if depth < self._prompt.digits - 1 else None
        if store:
            held[depth] = (nodes, store)

        def describe(rows: slice) -> TreePass:
            visible = torch.as_tensor(start[rows] + shared[rows])
            above = [(level, torch.as_tensor(index[rows], device=self._model.device)) for level, index in ancestors]
            return TreePass(self._trunk, visible, False, (store, rows.start) if store else None, above)

        return self._run(self._model.tokens.digit_ids[nodes % 10], start + depth - 1, describe)

    def _run(self, tokens: Ints, positions: Ints, describe: Callable[[slice], TreePass]) -> Floats:
        """Log-probabilities of the ten digits after each token, in passes of even size."""
        log_probs = np.empty((len(tokens), 10), np.float32)
        done = 0
        with _tree_attention(self._model.network.config):
            while left := len(tokens) - done:
                rows = slice(done, done + math.ceil(left / math.ceil(left / self._chunk_size)))
                try:
                    log_probs[rows] = self._forward(tokens[rows], positions[rows], describe(rows))
                    done = rows.stop
                except torch.OutOfMemoryError:
                    if self._chunk_size == 1:
                        raise
                    self._chunk_size = max((rows.stop - done) // 2, 1)
                    log.warning("Out of GPU memory: going on with %d tokens a pass.", self._chunk_size)
        return log_probs

    def _forward(self, tokens: Ints, positions: Ints, tree_pass: TreePass) -> Floats:
        network, device = self._model.network, self._model.device
        hidden = network.base_model(
            input_ids=torch.as_tensor(tokens, device=device)[None],
            position_ids=torch.as_tensor(positions, device=device)[None],
            use_cache=False,
            tree_pass=tree_pass,
        ).last_hidden_state[0]
        logits = torch.nn.functional.linear(hidden.to(self._head), self._head, self._bias)
        if cap := getattr(network.config, "final_logit_softcapping", None):
            logits = cap * torch.tanh(logits / cap)
        return logits.log_softmax(-1).cpu().numpy()
