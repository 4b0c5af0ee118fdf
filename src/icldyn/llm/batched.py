"""Hierarchy-PDF with the branches of many states in one forward pass, by tree attention.

The prompt goes through the network once, and its keys and values are stored as the trunk. The branch tokens then go
through one depth at a time, each at the position that it would have in the prompt. A *chunk* is the tokens of one pass.

Only the ten digit rows of the output layer are computed. The exception is where the prompt's own digits are predicted:
there the softmax over the whole vocabulary shows how much probability went to other tokens.

A node of depth ``d`` is a prefix of ``d`` digits, and is numbered ``state * 10**d + prefix``, as in ``HierarchyPDF``.
"""

import logging
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from icldyn.arrays import Floats, Ints
from icldyn.cpu_products import fastest_products
from icldyn.dynamics.refinement import Levels, Refinement
from icldyn.hardware import free_bytes
from icldyn.llm import readout
from icldyn.llm.attention import KeyValueStore, TreePass, tree_forward
from icldyn.llm.kernels import FusedKernelError, Kernel, attend_by_products
from icldyn.llm.language_model import LanguageModel
from icldyn.llm.layout import Prompt
from icldyn.llm.networks import config_value, head_width

log = logging.getLogger(__name__)

STORED_CHUNKS = 4  # the keys and values of about this many chunks of branch tokens are in memory at one time
LEAST_STORED_PER_STATE = 10  # a state counts as at least this many stored tokens, which limits a group's size
ACTIVATIONS_PER_WIDTH = 32  # an allowance for one token's activations, as a multiple of the model's width

SMALLEST_CHUNK = 16
LARGEST_CHUNK_ON_CPU = 1024  # the activations of more tokens would not fit the processor's cache
# A GPU must be kept busy for as long as its kernels take to launch, so a narrow model needs more tokens. Nothing is
# gained once tokens × width reaches this size, within these limits on the tokens.
SATURATING_SIZE_ON_GPU = 2**24
LARGEST_CHUNKS_ON_GPU = (4096, 16384)


def fit_chunk(model: LanguageModel, prompt_tokens: int, kernel: Kernel) -> int:
    """Choose the number of tokens per pass, so that a pass takes at most half the memory that the trunk leaves free."""
    config = model.network.config.get_text_config()
    number_bytes = model.network.dtype.itemsize
    float32_bytes = torch.float32.itemsize
    heads = config.num_attention_heads
    key_heads = config_value(config, "num_key_value_heads", heads)
    key_value_bytes = 2 * config.num_hidden_layers * key_heads * head_width(config) * number_bytes  # of one token

    fixed_bytes = prompt_tokens * key_value_bytes
    bytes_per_token = STORED_CHUNKS * key_value_bytes + ACTIVATIONS_PER_WIDTH * config.hidden_size * number_bytes
    if model.device.type != "cpu":
        bytes_per_token += 2 * prompt_tokens * number_bytes  # a row of the mask, at its longest, and an aligned copy
    is_capped = bool(getattr(config, "attn_logit_softcapping", None))
    if kernel is attend_by_products or is_capped:
        # Plain matrix products hold one layer's scores in float32, and a float32 copy of that layer's trunk.
        copies_of_scores = 3 if is_capped else 1
        bytes_per_token += float32_bytes * copies_of_scores * heads * prompt_tokens
        fixed_bytes += float32_bytes * fixed_bytes // (config.num_hidden_layers * number_bytes)

    devices = {weight.device for weight in model.network.parameters()}
    room = (min(map(free_bytes, devices)) - fixed_bytes) // 2
    return int(np.clip(room // bytes_per_token, SMALLEST_CHUNK, _largest_chunk(model.device, config.hidden_size)))


def _largest_chunk(device: torch.device, width: int) -> int:
    """Return the number of tokens per pass beyond which no speed is gained."""
    if device.type == "cpu":
        return LARGEST_CHUNK_ON_CPU
    return int(np.clip(SATURATING_SIZE_ON_GPU // width, *LARGEST_CHUNKS_ON_GPU))


class _StoredBranches(NamedTuple):
    """The keys and values of one token of each of some branches: the branch's last digit, or a gap token after it."""

    depth: int
    nodes: Ints  # (branches,) in rising order
    store: KeyValueStore  # with a row for each node


class BatchedRefiner:
    """A refiner that reads the prompt once, and then refines a group of states at a time.

    If the first of ``kernels`` fails on a pass, the next takes over, and ``kernel_error`` says why. ``outside`` is
    (states,): the probability that the model gave to tokens other than digits.
    """

    def __init__(
        self, model: LanguageModel, prompt: Prompt, refinement: Refinement, chunk_size: int, kernels: Sequence[Kernel]
    ) -> None:
        self._model = model
        self._prompt = prompt
        self._layout = prompt.layout
        self._refinement = refinement
        self._chunk_size = chunk_size
        self._kernel, *self._spare_kernels = kernels
        self.kernel_error: str | None = None
        self._output_layer = readout.WordOutputLayer(model.network, self._layout.words)
        self._trunk = KeyValueStore(len(prompt.tokens))
        self._trunk_log_probs, self.outside = self._read_prompt()

    def groups(self, first: int = 0) -> list[Ints]:
        """Split the states from ``first`` on into groups whose stored branch tokens fit in memory together."""
        layout = self._layout
        # Count the nodes of a state that is refined in full. With three digits, 100 are leaves and 1 + 10 are above.
        # The root has no token of its own, so the count errs on the safe side.
        leaves = 10 ** (layout.digits - 1)
        inner_nodes = sum(10**depth for depth in range(layout.digits - 1))
        # Nothing attends to a leaf's last token, so that token is not stored.
        stored_per_state = inner_nodes * layout.tokens_per_word + leaves * (layout.tokens_per_word - 1)
        states_per_group = max(1, STORED_CHUNKS * self._chunk_size // max(stored_per_state, LEAST_STORED_PER_STATE))
        states = np.arange(first, len(self._prompt.codes))
        return np.array_split(states, math.ceil(len(states) / states_per_group))

    def refine(self, states: Ints, progress: Callable[[int], None] | None = None) -> Levels:
        """Grow the trees of a group of states.

        Most of the work is at the last depth. During it, ``progress`` is told which state has been reached.
        """
        stored: list[_StoredBranches] = []

        def evaluate(depth: int, nodes: Ints) -> Floats:
            starts, shared = self._prompt.locate(depth, nodes)
            # A node that has the observed digits is in the trunk. The rows of all other nodes are replaced below.
            log_probs = self._trunk_log_probs[starts + depth * self._layout.tokens_per_word - 1]
            is_branch = shared < depth
            if is_branch.any():
                log_probs[is_branch] = self._feed_branches(
                    depth, nodes[is_branch], starts[is_branch], shared[is_branch], stored, progress
                )
            return log_probs

        return self._refinement.grow(states, self._prompt.codes, self._prompt.digits, evaluate)

    def replay(self, positions: Ints) -> Floats:
        """Feed these tokens of the prompt as branches. Return the log-probabilities after them, (positions, 10).

        This serves only ``prompt_check``, which compares the result with a plain pass.
        """
        make_pass = partial(self._branch_pass, positions=positions, visible=positions, store=None, ancestors=[])
        return self._run_in_chunks(self._prompt.tokens[positions], positions, make_pass)

    def _read_prompt(self) -> tuple[Floats, Floats]:
        """Fill the trunk. Return the digits' log-probabilities after each token, (tokens, 10), and ``outside``."""
        prompt = self._prompt
        config = self._model.network.config.get_text_config()
        full_output_layer = self._model.network.get_output_embeddings()
        positions = np.arange(len(prompt.tokens))
        log_word_masses = np.zeros(len(positions))

        def make_pass(chunk: slice) -> TreePass:
            return TreePass.along_trunk(self._kernel, self._trunk, positions[chunk])

        def measure_word_mass(chunk: slice, hidden: torch.Tensor) -> None:
            readouts = np.intersect1d(positions[chunk], prompt.readouts)
            if not len(readouts):
                return
            for block in np.array_split(readouts, math.ceil(len(readouts) / readout.LOGIT_ROWS_AT_ONCE)):
                with fastest_products(hidden.device, len(block) * full_output_layer.weight.numel()):
                    logits = readout.final_logits(full_output_layer(hidden[block - chunk.start]), config)
                log_word_masses[block] = readout.log_word_mass(logits, self._layout.words)

        log_probs = self._run_in_chunks(prompt.tokens, positions, make_pass, after_chunk=measure_word_mass)
        return log_probs, readout.outside_mass(log_word_masses[prompt.readouts])

    def _feed_branches(
        self,
        depth: int,
        nodes: Ints,
        starts: Ints,
        shared: Ints,
        stored: list[_StoredBranches],
        progress: Callable[[int], None] | None,
    ) -> Floats:
        """Feed each node's last digit and the gap after it. Return the next digit's log-probabilities, (nodes, 10).

        ``starts`` and ``shared`` are as ``Prompt.locate`` gives them. ``stored`` holds the nodes' earlier tokens, and
        the tokens that are fed here are added to it.
        """

        def report(chunk: slice, _hidden: torch.Tensor) -> None:
            if progress:
                progress(int(nodes[chunk][-1]) // 10**depth)

        layout = self._layout
        visible = starts + shared * layout.tokens_per_word  # the trunk, up to where each branch leaves it
        last_digits = layout.words[nodes % 10]
        gap_tokens = [np.full(len(nodes), token) for token in layout.gap]
        for step, tokens in enumerate([last_digits, *gap_tokens]):
            ancestors = [(earlier.store, _ancestor_rows(earlier, depth, nodes, shared)) for earlier in stored]
            is_last_token = depth == layout.digits - 1 and step == len(layout.gap)
            store = None
            if not is_last_token:
                store = KeyValueStore(len(nodes))
                stored.append(_StoredBranches(depth, nodes, store))
            positions = starts + (depth - 1) * layout.tokens_per_word + step
            make_pass = partial(
                self._branch_pass, positions=positions, visible=visible, store=store, ancestors=ancestors
            )
            log_probs = self._run_in_chunks(tokens, positions, make_pass, after_chunk=report if is_last_token else None)
        return log_probs

    def _branch_pass(
        self,
        chunk: slice,
        *,
        positions: Ints,
        visible: Ints,
        store: KeyValueStore | None,
        ancestors: list[tuple[KeyValueStore, Ints]],
    ) -> TreePass:
        """Describe the pass over one chunk of some branch tokens. The other arguments cover all the chunks."""
        device = self._model.device
        return TreePass(
            self._kernel,
            self._trunk,
            positions[chunk],
            visible[chunk],
            is_trunk=False,
            write_to=(store, chunk.start) if store else None,
            ancestors=[(earlier, torch.as_tensor(rows[chunk], device=device)) for earlier, rows in ancestors],
        )

    def _run_in_chunks(
        self,
        tokens: Ints,
        positions: Ints,
        make_pass: Callable[[slice], TreePass],
        after_chunk: Callable[[slice, torch.Tensor], None] | None = None,
    ) -> Floats:
        """Feed tokens in chunks of even size, and return the log-probabilities after each token, (tokens, choices).

        ``after_chunk`` is given each chunk's final hidden states. A chunk that fails is tried again: with the next
        kernel if the fused kernel failed, or at half the size if memory ran out.
        """
        log_probs = np.empty((len(tokens), len(self._layout.words)), np.float32)
        done = 0
        while done < len(tokens):
            tokens_left = len(tokens) - done
            passes_left = math.ceil(tokens_left / self._chunk_size)
            size = math.ceil(tokens_left / passes_left)
            chunk = slice(done, done + size)
            try:
                hidden = tree_forward(self._model, tokens[chunk], positions[chunk], make_pass(chunk))
                log_probs[chunk] = self._output_layer.log_probabilities(hidden)
                if after_chunk:
                    after_chunk(chunk, hidden)
                done += size
            except FusedKernelError as error:
                if not self._spare_kernels:
                    raise
                self._kernel = self._spare_kernels.pop(0)
                self.kernel_error = str(error)
            except torch.OutOfMemoryError:
                if self._chunk_size == 1:
                    raise
                self._chunk_size = max(size // 2, 1)
                log.warning("Out of GPU memory: going on with %d tokens a pass.", self._chunk_size)
        return log_probs


def _ancestor_rows(earlier: _StoredBranches, depth: int, nodes: Ints, shared: Ints) -> Ints:
    """Find the row of each node's ancestor in an earlier store, (nodes,). It is -1 if the ancestor is in the trunk."""
    ancestors = nodes // 10 ** (depth - earlier.depth)
    return np.where(shared < earlier.depth, np.searchsorted(earlier.nodes, ancestors), -1)
