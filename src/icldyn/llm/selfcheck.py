"""The self-check: finding which shortcuts are right for a model, by comparing them with plain passes on short prompts.

A *gap* is the difference between two results for one probability. It has nothing to do with ``TokenLayout.gap``. A
*fault* is a phrase for the user that says what is wrong with a shortcut, such as "is off by 0.03 in a probability".
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.refinement import Levels, Refinement
from icldyn.errors import InputError
from icldyn.llm.batched import BatchedRefiner
from icldyn.llm.fingerprints import fingerprint, patches
from icldyn.llm.kernels import Kernel, kernels_for
from icldyn.llm.language_model import LanguageModel
from icldyn.llm.layout import Prompt, TokenLayout
from icldyn.llm.limits import most_states
from icldyn.llm.networks import head_width
from icldyn.llm.precision import rounding_allowance
from icldyn.llm.reference import RecursiveRefiner
from icldyn.llm.single_pass import SinglePassRefiner

SHORT_SERIES = np.array([8423, 2074, 3651, 9182])  # arbitrary codes, which are cut to the layout's digits
SHORT_CHUNK = 2  # so few tokens a pass that even the short prompt takes several passes
# A GPU kernel works in tiles of 32, 64 or 128 tokens. These sizes span several tiles, and end inside a tile.
LONG_TOKENS = 150
LONG_CHUNK = 80
REFINEMENT = Refinement("neighbour")  # its trees are small, and their shape does not depend on the predictions

NOT_CAUSAL_FACTOR = 10  # a model is refused if a later state opens a gap of this many times the allowed gap
LEAST_LONG_GAP = 1e-2  # the mean gap that is allowed after the long prompt, even in float32
# At large scores, a kernel may be off by float32's own error there, or by a few roundings in the model's dtype.
LARGE_SCORE_ERROR = 1e-3
LARGE_SCORE_ROUNDINGS = 4


@dataclass(frozen=True)
class SelfCheckResult:
    """What is wrong with each shortcut. A fault of None means that none was found."""

    tree_attention_fault: str | None = None  # set only if tree attention fails with every kernel
    cache_fault: str | None = None
    fused_kernel_fault: str | None = None  # set if tree attention passes only with a slower kernel
    kernels: tuple[Kernel, ...] = ()  # the fastest kernel that passed, and then the slower kernels
    can_batch_cache: bool = False  # tried only if tree attention has a fault


_results: WeakKeyDictionary[LanguageModel, dict[tuple[TokenLayout, bool, int], SelfCheckResult]] = WeakKeyDictionary()


def self_check(model: LanguageModel, layout: TokenLayout, shortcuts: bool = True) -> SelfCheckResult:
    """Refuse a model whose outputs depend on later tokens. Then, if ``shortcuts``, test each shortcut.

    The result is remembered for each model and layout. A model is checked again whenever its weights or hooks have
    changed, since a fault may not show with the weights at the start of a training.
    """
    layout = layout.of_one_variable  # the separators change nothing that is checked
    results = _results.setdefault(model, {})
    key = layout, shortcuts, fingerprint(model)
    if key not in results:
        with unrounded_logits(model, layout.words):
            check = _SelfCheck(model, layout)
            check.require_causal()
            results[key] = check.test_shortcuts() if shortcuts else SelfCheckResult()
    return results[key]


def allowed_gap(model: LanguageModel) -> float:
    """Return how far rounding may move a probability, in the model's dtype."""
    return 1e-4 if model.network.dtype == torch.float32 else 5e-2


@contextmanager
def unrounded_logits(model: LanguageModel, words: Ints) -> Iterator[None]:
    """Have plain passes compute the words' logits in float32, as the batched method does.

    GPT-2's logits lie near -100, where bfloat16 has steps of 0.5. That rounding would look like a fault of a shortcut.
    """
    output_layer = model.network.get_output_embeddings()
    if model.network.dtype == torch.float32 or type(output_layer) is not torch.nn.Linear or patches(output_layer):
        yield
        return
    weight = output_layer.weight[words].float()
    bias = None if output_layer.bias is None else output_layer.bias[words].float()

    def recompute(_: Any, inputs: tuple[torch.Tensor, ...], logits: torch.Tensor) -> torch.Tensor:
        logits = logits.float()
        logits[..., words] = torch.nn.functional.linear(inputs[0].to(weight), weight, bias).to(logits.device)
        return logits

    with output_layer.register_forward_hook(recompute):
        yield


class _SelfCheck:
    """The prompts of one self-check, and the results that the shortcuts must match. Slow ones are made on demand."""

    def __init__(self, model: LanguageModel, layout: TokenLayout) -> None:
        self._model = model
        self._layout = layout
        self._allowed_gap = allowed_gap(model)
        codes = SHORT_SERIES[: most_states(model.network.config, layout)] // 10 ** (4 - layout.digits)
        if layout.chain:
            codes = codes % len(layout.words)
        self._short_prompt = layout.prompt(codes[: max(len(codes) - 1, 1)])
        self._with_later_state = layout.prompt(codes)
        self._state = len(self._short_prompt.codes) - 1  # the state whose trees are compared
        self._expected = self._plain_tree(self._short_prompt)

    def require_causal(self) -> None:
        """Refuse the model if a state's tree changes when a later state is added to the prompt."""
        gap = self._gap_beyond_rounding(self._plain_tree(self._with_later_state))
        if gap > NOT_CAUSAL_FACTOR * self._allowed_gap:
            raise InputError(
                f"{self._model.name} is not a causal model: a later state moves a probability by {gap:.2g}"
            )

    def test_shortcuts(self) -> SelfCheckResult:
        """Test the cache, and then tree attention with each kernel. If all kernels fail, test the cache in batches."""
        cache_fault = self._cache_fault
        kernels = kernels_for(self._model.device)
        kernel_faults: list[str] = []
        for index, kernel in enumerate(kernels):
            fault = self._tree_attention_fault(kernel)
            if fault is None:
                return SelfCheckResult(
                    cache_fault=cache_fault,
                    fused_kernel_fault=kernel_faults[0] if kernel_faults else None,
                    kernels=kernels[index:],
                )
            kernel_faults.append(fault)
        can_batch_cache = (
            cache_fault is None and _fault(partial(self._cache_gap, in_batches=True), self._allowed_gap) is None
        )
        return SelfCheckResult(kernel_faults[-1], cache_fault, can_batch_cache=can_batch_cache)

    @cached_property
    def _cache_fault(self) -> str | None:
        return _fault(partial(self._cache_gap, in_batches=False), self._allowed_gap)

    def _tree_attention_fault(self, kernel: Kernel) -> str | None:
        """Test a kernel on the short prompt, at large scores, and on the long prompt. Stop at the first fault."""
        if fault := _fault(partial(self._short_gap, kernel), self._allowed_gap):
            return fault
        allowed_error = max(LARGE_SCORE_ROUNDINGS * torch.finfo(self._model.network.dtype).eps, LARGE_SCORE_ERROR)
        if fault := _fault(partial(_error_at_large_scores, self._model, kernel), allowed_error, "large scores"):
            return fault
        allowed_long_gap = max(self._allowed_gap, LEAST_LONG_GAP)
        return _fault(partial(self._long_gap, kernel), allowed_long_gap, "a probability after a long prompt")

    def _plain_tree(self, prompt: Prompt) -> Levels:
        if self._layout.whole:
            return SinglePassRefiner(self._model, prompt).refine(self._state)
        return RecursiveRefiner(self._model, prompt, REFINEMENT, cached=False).refine(self._state)

    def _cache_gap(self, in_batches: bool) -> float:
        tree = RecursiveRefiner(self._model, self._short_prompt, REFINEMENT, in_batches=in_batches).refine(self._state)
        return self._gap_beyond_rounding(tree)

    def _short_gap(self, kernel: Kernel) -> float:
        refiner = BatchedRefiner(self._model, self._short_prompt, REFINEMENT, SHORT_CHUNK, [kernel])
        return self._gap_beyond_rounding(refiner.refine(np.array([self._state])))

    def _long_gap(self, kernel: Kernel) -> float:
        """Measure the mean gap in each compared tree of the long prompt, and return the larger mean.

        Among so many nodes, rounding alone moves one node far. A fault moves many nodes of a tree.
        """
        expected_trees = self._long_trees
        refiner = BatchedRefiner(self._model, self._long_prompt, REFINEMENT, LONG_CHUNK, [kernel])
        mean_gaps = []
        for state, expected in expected_trees.items():
            mean_gaps.append(_gaps(expected, refiner.refine(np.array([state]))).mean())
        return max(mean_gaps)

    def _gap_beyond_rounding(self, tree: Levels) -> float:
        """Measure a tree's largest gap from the plain passes' tree. It counts as 0 if rounding can explain it."""
        gap = _gaps(self._expected, tree).max()
        return 0.0 if gap <= self._allowed_gap or gap <= self._models_own_rounding else gap

    @cached_property
    def _models_own_rounding(self) -> float:
        return rounding_allowance(self._model.network, self._long_prompt)

    @cached_property
    def _long_prompt(self) -> Prompt:
        """A random series of about ``LONG_TOKENS`` tokens, or as many as the model's context holds."""
        states = LONG_TOKENS // self._layout.stride
        if limit := most_states(self._model.network.config, self._layout):
            states = min(states, limit)
        return self._layout.prompt(np.random.default_rng(0).integers(10**self._layout.digits, size=states))

    @cached_property
    def _long_trees(self) -> dict[int, Levels]:
        """The trees of the long prompt's middle state and last state, by the model's own attention."""
        prompt = self._long_prompt
        cached = self._cache_fault is None
        refiner = RecursiveRefiner(self._model, prompt, REFINEMENT, cached)
        if cached and not refiner.can_truncate_cache:  # rebuilding the cache would take longer than doing without it
            refiner = RecursiveRefiner(self._model, prompt, REFINEMENT, cached=False)
        return {state: refiner.refine(state) for state in sorted({prompt.states // 2, prompt.states - 1})}


def _gaps(expected: Levels, actual: Levels) -> Floats:
    """Compare two trees of the same shape. Return the largest gap at each node, (nodes,)."""
    gaps = []
    for (_, expected_log_probs), (_, actual_log_probs) in zip(expected, actual, strict=True):
        gaps.append(np.abs(np.exp(expected_log_probs) - np.exp(actual_log_probs)).max(axis=1))
    return np.concatenate(gaps)


def _fault(measure: Callable[[], float], allowed: float, quantity: str = "a probability") -> str | None:
    """Measure a shortcut's error. Describe the fault if the error is too large, or if the shortcut raises."""
    try:
        error_size = measure()
    except torch.OutOfMemoryError:  # not the shortcut's fault, and every other method needs more memory
        raise
    except (AssertionError, AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        return f"fails ({type(error).__name__}: {error})"
    return None if error_size <= allowed else f"is off by {error_size:.2g} in {quantity}"


def _error_at_large_scores(model: LanguageModel, kernel: Kernel) -> float:
    """Test a kernel by itself against float64, at attention scores near 100.

    A model may reach such scores only on some inputs. And in half precision, the rounding of the whole model can hide
    the kernel's error on any prompt. The result is the output's relative error or the log-sum-exp's absolute error,
    whichever is larger.
    """
    width = head_width(model.network.config.get_text_config())
    key_heads = groups = 2
    generator = torch.Generator().manual_seed(0)
    query = torch.randn(key_heads, groups, LONG_CHUNK, width, generator=generator)
    keys = torch.randn(key_heads, LONG_TOKENS, width, generator=generator)
    values = torch.randn(key_heads, LONG_TOKENS, width, generator=generator)
    # This adds 100 to every score, as a bias would. It is the same for each key, so the weights stay spread out.
    query[..., 0] = keys[..., 0] = 10 * width**0.25
    # A causal mask, with the queries as the last tokens, and a window that hides whole tiles from the last queries.
    mask = torch.full((LONG_CHUNK, LONG_TOKENS), -torch.inf).triu(1 + LONG_TOKENS - LONG_CHUNK)
    mask += torch.full_like(mask, -torch.inf).tril(0)
    rounded = [tensor.to(model.network.dtype) for tensor in (query, keys, values, mask)]

    query, keys, values, mask = (tensor.double() for tensor in rounded)
    scores = query @ keys[:, None].mT * width**-0.5 + mask
    expected = scores.softmax(-1) @ values[:, None]

    query, keys, values, mask = (tensor.to(model.device) for tensor in rounded)
    output, log_sum_exp = (tensor.cpu().double() for tensor in kernel(query, keys, values, mask, width**-0.5))
    output_error = (output - expected).norm() / expected.norm()
    log_sum_exp_error = (log_sum_exp - scores.logsumexp(-1)).abs().max()
    return float(torch.stack([output_error, log_sum_exp_error]).max())
