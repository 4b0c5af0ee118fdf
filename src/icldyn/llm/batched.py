"""Hierarchy-PDF with all branches of many states in one forward pass.

The prompt goes through once and leaves its keys and values. Branch tokens then go through level by level, each at
its true position. Only the ten digit rows of the output layer are computed, except where the prompt's own digits
stand: there the whole softmax shows how much probability went elsewhere.
"""

import logging
import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import cache, partial

import numpy as np
import torch

from icldyn.arrays import Floats, Ints
from icldyn.cpu_products import fastest_products
from icldyn.dynamics.refinement import Levels, Refinement
from icldyn.hardware import free_bytes
from icldyn.llm import readout
from icldyn.llm.attention import TREE_ATTENTION, Attending, KeyValueStore, TreePass
from icldyn.llm.kernels import FusedKernelError, Kernel, attend_by_products
from icldyn.llm.model import LanguageModel
from icldyn.llm.norms import fusing_norms
from icldyn.llm.plain import attending_by, body_of, fastest_products_in_pass
from icldyn.llm.tokens import Prompt
from icldyn.llm.windows import window_starts

log = logging.getLogger(__name__)

# Branch tokens whose keys and values are held at one time, in chunks.
HELD_CHUNKS = 4

Held = list[tuple[int, Ints, KeyValueStore]]  # a depth, its branch nodes, and the keys and values of a token of each


def fit_chunk(model: LanguageModel, prompt_tokens: int, kernel: Kernel) -> int:
    """Tokens per pass that take at most half the memory left once the prompt's cache is in place."""
    config, item = model.network.config.get_text_config(), model.network.dtype.itemsize
    heads = config.num_attention_heads
    key_heads = getattr(config, "num_key_value_heads", None) or heads
    head_width = getattr(config, "head_dim", None) or config.hidden_size // heads
    cached = 2 * config.num_hidden_layers * key_heads * head_width * item
    per_token, fixed = HELD_CHUNKS * cached + 32 * config.hidden_size * item, prompt_tokens * cached
    if model.device.type != "cpu":
        per_token += 2 * prompt_tokens * item  # a row of the mask, at its longest, and an aligned copy
    is_capped = bool(getattr(config, "attn_logit_softcapping", None))
    if kernel is attend_by_products or is_capped:  # one layer's scores, keys and values, in float32
        copies_of_scores = 3 if is_capped else 1
        per_token += 4 * copies_of_scores * heads * prompt_tokens
        fixed += 4 * fixed // (config.num_hidden_layers * item)
    free = min(map(free_bytes, {weight.device for weight in model.network.parameters()}))
    return int(np.clip((free - fixed) // 2 // per_token, 16, _largest_chunk(model.device, config.hidden_size)))


def _largest_chunk(device: torch.device, width: int) -> int:
    """The tokens per pass beyond which nothing is gained."""
    if device.type == "cpu":
        return 1024  # more activations would leave the processor's cache
    # A narrow model needs more tokens to keep a GPU busy for as long as its kernels take to launch.
    return int(np.clip(2**24 // width, 4096, 16384))


def hidden_states(model: LanguageModel, tokens: Ints, positions: Ints, tree_pass: Attending) -> torch.Tensor:
    """(tokens, width). ``tree_pass.attend`` does the attention of each layer."""
    network = model.network
    norms = fusing_norms(network) if model.device.type == "cuda" else nullcontext()
    tree_attention = attending_by(network.config.get_text_config(), TREE_ATTENTION)
    with tree_attention, norms, fastest_products_in_pass(network, len(tokens)):
        return body_of(network)(
            input_ids=torch.as_tensor(tokens, device=model.device)[None],
            position_ids=torch.as_tensor(positions, device=model.device)[None],
            # With no mask, transformers would take each jump in the positions for the start of another sequence.
            attention_mask=torch.ones(1, len(tokens), dtype=torch.bool, device=model.device),
            use_cache=False,
            tree_pass=tree_pass,
            starts_of_window=cache(partial(window_starts, positions, model.device)),
        ).last_hidden_state[0]


class WordReader:
    """The output layer's rows of a few tokens, in float32."""

    def __init__(self, model: LanguageModel, words: Ints) -> None:
        head, self._config = model.network.get_output_embeddings(), model.network.config.get_text_config()
        self._weight = head.weight[words].float()
        self._bias = None if getattr(head, "bias", None) is None else head.bias[words].float()

    def log_probabilities(self, hidden: torch.Tensor) -> Floats:
        logits = torch.nn.functional.linear(hidden.to(self._weight), self._weight, self._bias)
        return readout.final_logits(logits, self._config).log_softmax(-1).cpu().numpy()


class BatchedRefiner:
    """Runs the prompt once, then refines groups of states.

    If the first of ``kernels`` refuses a pass, the next takes over, and ``refusal`` says why.
    """

    def __init__(
        self, model: LanguageModel, prompt: Prompt, refinement: Refinement, chunk_size: int, kernels: Sequence[Kernel]
    ) -> None:
        self._kernel, *self._spare_kernels = kernels
        self.refusal: str | None = None
        self._model, self._prompt, self._refinement, self._chunk_size = model, prompt, refinement, chunk_size
        self._config, self._spelling = model.network.config.get_text_config(), prompt.spelling
        head, ids = model.network.get_output_embeddings(), prompt.spelling.words
        self._words = WordReader(model, ids)
        self._trunk = KeyValueStore(len(prompt.tokens))
        positions = np.arange(len(prompt.tokens))

        def describe(rows: slice) -> TreePass:
            return TreePass.along_trunk(self._kernel, self._trunk, positions[rows])

        def measure(rows: slice, hidden: torch.Tensor) -> None:
            readouts = np.intersect1d(positions[rows], prompt.readouts)
            for block in np.array_split(readouts, math.ceil(len(readouts) / readout.BLOCK)) if len(readouts) else ():
                with fastest_products(hidden.device, len(block) * head.weight.numel()):
                    logits = readout.final_logits(head(hidden[block - rows.start]), self._config)
                inside[block] = readout.log_inside(logits, ids)

        inside = np.zeros(len(positions))
        self._trunk_log_probs = self._run(prompt.tokens, positions, describe, measure)
        self.outside = readout.outside(inside[prompt.readouts])

    def groups(self, first: int = 0) -> list[Ints]:
        """Runs of states small enough that the branch tokens with children fit in memory together."""
        states = len(self._prompt.codes)
        spelling = self._spelling
        with_children = 10 ** (spelling.digits - 1) // 9
        held_per_state = max(with_children * spelling.pitch + len(spelling.gap) * 10 ** (spelling.digits - 1), 10)
        per_group = max(1, HELD_CHUNKS * self._chunk_size // held_per_state)
        return np.array_split(np.arange(first, states), math.ceil((states - first) / per_group))

    def refine(self, states: Ints, progress: Callable[[int], None] | None = None) -> Levels:
        """The trees of some states. ``progress`` is told which the last digit, most of the work, has come to."""
        held: Held = []

        def evaluate(depth: int, nodes: Ints) -> Floats:
            start, shared = self._prompt.locate(depth, nodes)
            log_probs = self._trunk_log_probs[start + depth * self._spelling.pitch - 1]
            off = shared < depth
            if off.any():
                log_probs[off] = self._branches(depth, nodes[off], start[off], shared[off], held, progress)
            return log_probs

        return self._refinement.grow(states, self._prompt.codes, self._prompt.digits, evaluate)

    def replay(self, positions: Ints) -> Floats:
        """The log-probabilities after these tokens of the prompt, each fed as a branch."""
        describe = partial(self._branch_pass, positions, positions, None, [])
        return self._run(self._prompt.tokens[positions], positions, describe)

    def _branches(
        self, depth: int, nodes: Ints, start: Ints, shared: Ints, held: Held, progress: Callable[[int], None] | None
    ) -> Floats:
        """Feed each node's last digit, and then the gap that comes before the next."""

        def tell(rows: slice, _: torch.Tensor) -> None:
            if progress:
                progress(int(nodes[rows][-1]) // 10**depth)

        spelling = self._spelling
        steps = [spelling.words[nodes % 10], *(np.full(len(nodes), token) for token in spelling.gap)]
        for step, tokens in enumerate(steps):
            ancestors = [
                (store, np.where(shared < level, np.searchsorted(known, nodes // 10 ** (depth - level)), -1))
                for level, known, store in held
            ]
            last = depth == spelling.digits - 1 and step == len(spelling.gap)
            store = None if last else KeyValueStore(len(nodes))
            if store:
                held.append((depth, nodes, store))
            positions = start + (depth - 1) * spelling.pitch + step
            describe = partial(self._branch_pass, positions, start + shared * spelling.pitch, store, ancestors)
            log_probs = self._run(tokens, positions, describe, tell if last else None)
        return log_probs

    def _branch_pass(
        self,
        positions: Ints,
        visible: Ints,
        store: KeyValueStore | None,
        ancestors: list[tuple[KeyValueStore, Ints]],
        rows: slice,
    ) -> TreePass:
        above = [(level, torch.as_tensor(index[rows], device=self._model.device)) for level, index in ancestors]
        keep = (store, rows.start) if store else None
        return TreePass(self._kernel, self._trunk, positions[rows], visible[rows], False, keep, above)

    def _run(
        self,
        tokens: Ints,
        positions: Ints,
        describe: Callable[[slice], TreePass],
        inspect: Callable[[slice, torch.Tensor], None] | None = None,
    ) -> Floats:
        """Log-probabilities of the words after each token, in passes of even size."""
        log_probs = np.empty((len(tokens), len(self._spelling.words)), np.float32)
        done = 0
        while left := len(tokens) - done:
            rows = slice(done, done + math.ceil(left / math.ceil(left / self._chunk_size)))
            try:
                hidden = hidden_states(self._model, tokens[rows], positions[rows], describe(rows))
                log_probs[rows] = self._words.log_probabilities(hidden)
                if inspect:
                    inspect(rows, hidden)
                done = rows.stop
            except FusedKernelError as error:
                if not self._spare_kernels:
                    raise
                self._kernel, self.refusal = self._spare_kernels.pop(0), str(error)
            except torch.OutOfMemoryError:
                if self._chunk_size == 1:
                    raise
                self._chunk_size = max((rows.stop - done) // 2, 1)
                log.warning("Out of GPU memory: going on with %d tokens a pass.", self._chunk_size)
        return log_probs
