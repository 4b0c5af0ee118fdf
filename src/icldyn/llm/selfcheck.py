"""Which shortcuts are right for a model, found by comparing them with plain forward passes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.refinement import Levels, Refinement
from icldyn.errors import InputError
from icldyn.llm.batched import BatchedRefiner
from icldyn.llm.changes import fingerprint, patches
from icldyn.llm.kernels import Kernel, kernels_for
from icldyn.llm.limits import most_states
from icldyn.llm.model import LanguageModel
from icldyn.llm.precision import rounding_allowance
from icldyn.llm.reference import RecursiveRefiner
from icldyn.llm.tokens import Prompt, Spelling
from icldyn.llm.whole import NumberReader

# So few tokens a pass that the check's short prompt, too, takes several.
CHUNK = 2
# The long prompt and its passes overrun a GPU kernel's tiles, of 32, 64 or 128 tokens, and do not end where one does.
LONG_TOKENS, LONG_CHUNK = 150, 80
RULE = Refinement("neighbour")


@dataclass(frozen=True)
class Faults:
    """What is wrong with each shortcut, if anything."""

    tree_attention: str | None = None
    cache: str | None = None
    fused_kernel: str | None = None
    kernels: tuple[Kernel, ...] = ()  # the fastest that is right, and those behind it
    can_batch_cache: bool = False  # it is tried only where tree attention has a fault


_found: WeakKeyDictionary[LanguageModel, dict[tuple[Spelling, bool, int], Faults]] = WeakKeyDictionary()


def self_check(model: LanguageModel, spelling: Spelling, shortcuts: bool = True) -> Faults:
    """Once per model and spelling. A model whose outputs depend on later tokens is refused.

    Without ``shortcuts``, that is all that is checked.
    It is checked again whenever its weights or hooks have changed: with a training's first weights, a fault may hide.
    """
    spelling = spelling.within or spelling  # a separator changes nothing that is checked
    known = _found.setdefault(model, {})
    key = spelling, shortcuts, fingerprint(model)
    if key not in known:
        with unrounded_logits(model, spelling.words):
            known[key] = _check(model, spelling, shortcuts)
    return known[key]


def allowed_gap(model: LanguageModel) -> float:
    """How far rounding may move a probability, in the model's number format."""
    return 1e-4 if model.network.dtype == torch.float32 else 5e-2


@contextmanager
def unrounded_logits(model: LanguageModel, words: Ints) -> Iterator[None]:
    """Have plain passes give the digits' logits in float32, as the batched path does.

    GPT-2's lie near -100, where bfloat16 steps by 0.5. That would pass for a fault of the shortcut's.
    """
    head = model.network.get_output_embeddings()
    if model.network.dtype == torch.float32 or type(head) is not torch.nn.Linear or patches(head):
        yield
        return
    weight, bias = head.weight[words].float(), None if head.bias is None else head.bias[words].float()

    def recompute(_: Any, inputs: tuple[torch.Tensor, ...], logits: torch.Tensor) -> torch.Tensor:
        logits = logits.float()
        logits[..., words] = torch.nn.functional.linear(inputs[0].to(weight), weight, bias).to(logits.device)
        return logits

    with head.register_forward_hook(recompute):
        yield


def _check(model: LanguageModel, spelling: Spelling, shortcuts: bool) -> Faults:
    held = most_states(model.network.config, spelling)
    codes = (np.array([8423, 2074, 3651, 9182]) // 10 ** (4 - spelling.digits))[:held]
    codes = codes % len(spelling.words) if spelling.chain else codes
    prompt, longer = spelling.prompt(codes[: max(len(codes) - 1, 1)]), spelling.prompt(codes)
    last = len(prompt.codes) - 1
    allowed = allowed_gap(model)
    own_rounding = cache(lambda: rounding_allowance(model.network, _long_prompt(model, spelling)))

    def beyond_rounding(gap: float) -> float:
        """Count a gap as none if the model's own rounding explains it. That is measured only if it is needed."""
        return 0.0 if gap <= allowed or gap <= own_rounding() else gap

    def plain(text: Prompt) -> Levels:
        return (NumberReader(model, text) if spelling.whole else RecursiveRefiner(model, text, RULE, False)).refine(
            last
        )

    expected = plain(prompt)
    if (off := beyond_rounding(_gaps(expected, plain(longer)).max())) > 10 * allowed:
        raise InputError(f"{model.name} is not a causal model: a later state moves a probability by {off:.2g}")
    if not shortcuts:
        return Faults()

    def cached_gap(in_batches: bool) -> float:
        found = RecursiveRefiner(model, prompt, RULE, in_batches=in_batches).refine(last)
        return beyond_rounding(_gaps(expected, found).max())

    cache_fault = _fault(partial(cached_gap, in_batches=False), allowed)
    long_truth = cache(partial(_long_truth, model, spelling, cached=not cache_fault))

    def short_gap(kernel: Kernel) -> float:
        found = BatchedRefiner(model, prompt, RULE, CHUNK, [kernel]).refine(np.array([last]))
        return beyond_rounding(_gaps(expected, found).max())

    def long_gap(kernel: Kernel) -> float:
        text, truth = long_truth()
        refiner = BatchedRefiner(model, text, RULE, LONG_CHUNK, [kernel])
        gaps = [_gaps(levels, refiner.refine(np.array([state]))) for state, levels in truth.items()]
        # Of many rows, rounding alone moves one far. A fault moves many of a state's.
        return max(state_gaps.mean() for state_gaps in gaps)

    def tree_fault(kernel: Kernel) -> str | None:
        # A few roundings of the result are all that a kernel may add to float32's error in a large score.
        exact = max(4 * torch.finfo(model.network.dtype).eps, 1e-3)
        return (
            _fault(partial(short_gap, kernel), allowed)
            or _fault(partial(_error_at_large_scores, model, kernel), exact, "large scores")
            or _fault(partial(long_gap, kernel), max(allowed, 1e-2), "a probability after a long prompt")
        )

    kernels, faults = kernels_for(model.device), list[str]()
    for place, kernel in enumerate(kernels):
        if (fault := tree_fault(kernel)) is None:
            return Faults(None, cache_fault, faults[0] if faults else None, kernels[place:])
        faults.append(fault)
    batch_fault = cache_fault or _fault(partial(cached_gap, in_batches=True), allowed)
    return Faults(faults[-1], cache_fault, can_batch_cache=not batch_fault)


def _gaps(expected: Levels, found: Levels) -> Floats:
    """(nodes,): the largest difference in a probability at each."""
    pairs = zip(expected, found, strict=True)
    return np.concatenate([np.abs(np.exp(a) - np.exp(b)).max(axis=1) for (_, a), (_, b) in pairs])


def _fault(measure: Callable[[], float], allowed: float, what: str = "a probability") -> str | None:
    try:
        off = measure()
    except torch.OutOfMemoryError:  # no fault of the shortcut's, and every other way needs more
        raise
    except (AssertionError, AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        return f"fails ({type(error).__name__}: {error})"
    return None if off <= allowed else f"is off by {off:.2g} in {what}"


def _long_prompt(model: LanguageModel, spelling: Spelling) -> Prompt:
    states = min(LONG_TOKENS // spelling.stride, most_states(model.network.config, spelling) or LONG_TOKENS)
    return spelling.prompt(np.random.default_rng(0).integers(10**spelling.digits, size=states))


def _long_truth(model: LanguageModel, spelling: Spelling, cached: bool) -> tuple[Prompt, dict[int, Levels]]:
    """Draw a random series, and give the trees of some of its states by the model's own attention."""
    prompt = _long_prompt(model, spelling)
    states = prompt.states
    refiner = RecursiveRefiner(model, prompt, RULE, cached)
    if cached and not refiner.plain_cache:  # rebuilding it token by token would take longer than doing without
        refiner = RecursiveRefiner(model, prompt, RULE, False)
    return prompt, {state: refiner.refine(state) for state in sorted({states // 2, states - 1})}


def _error_at_large_scores(model: LanguageModel, kernel: Kernel) -> float:
    """The kernel alone against float64, at scores near 100, which a model may reach only on some inputs.

    In half precision a whole model's own rounding can hide such an error, whatever the prompt.
    """
    config, generator = model.network.config.get_text_config(), torch.Generator().manual_seed(0)
    width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    query, keys, values = (
        torch.randn(2, *shape, width, generator=generator) for shape in ((2, LONG_CHUNK), [LONG_TOKENS], [LONG_TOKENS])
    )
    for part in (query, keys):  # as a bias gives: the same for every key, so the weights stay spread
        part[..., 0] = 10 * width**0.25
    mask = torch.full((LONG_CHUNK, LONG_TOKENS), -torch.inf).triu(1 + LONG_TOKENS - LONG_CHUNK)
    mask += torch.full_like(mask, -torch.inf).tril(0)  # a window, which hides whole tiles at the start of the last rows
    given = [part.to(model.network.dtype) for part in (query, keys, values, mask)]
    query, keys, values, mask = (part.double() for part in given)
    scores = query @ keys[:, None].mT * width**-0.5 + mask
    expected = scores.softmax(-1) @ values[:, None]
    query, keys, values, mask = (part.to(model.device) for part in given)
    output, score = (part.cpu().double() for part in kernel(query, keys, values, mask, width**-0.5))
    errors = (output - expected).norm() / expected.norm(), (score - scores.logsumexp(-1)).abs().max()
    return float(torch.stack(errors).max())
