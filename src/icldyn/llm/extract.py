"""Next-state distributions of a series, by whichever path is right for the model."""

import logging
from collections.abc import Callable, Sequence
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np
import torch

from icldyn.arrays import Ints
from icldyn.dynamics.pdfs import HierarchyPDF, log_softmax
from icldyn.dynamics.refinement import Levels, Refinement
from icldyn.errors import InputError
from icldyn.llm.batched import BatchedRefiner, fit_chunk
from icldyn.llm.limits import batching_obstacle, check_context
from icldyn.llm.model import LanguageModel
from icldyn.llm.reference import RecursiveRefiner
from icldyn.llm.tokens import Prompt

log = logging.getLogger(__name__)

Method = Literal["auto", "reference"]
Progress = Callable[[int], None]

_self_checks: WeakKeyDictionary[LanguageModel, str | None] = WeakKeyDictionary()


def extract_pdfs(
    model: LanguageModel,
    codes: Sequence[int] | Ints,
    digits: int = 2,
    tolerance: float = 0.001,
    *,
    refinement: Literal["mass", "neighbour"] = "mass",
    full_every: int | None = None,
    method: Method = "auto",
    chunk_size: int | None = None,
    progress: Progress | None = None,
) -> HierarchyPDF:
    """The model's distribution of each state given the states before it, from the prompt ``84,20,36,``.

    Args:
        codes: the states, as integers below ``10**digits``.
        digits: 1 to 4.
        tolerance: the most probability per state, at temperature 1, that may stay in bins coarser than the last
            digit. 0 refines everything.
        refinement: ``mass``, or the authors' ``neighbour``, which refines around the observed value instead.
        full_every: also refine everything at the last of every so many states, to show them at any temperature.
        method: ``auto`` batches wherever that is right for the model; ``reference`` is the paper's recursion.
        chunk_size: tokens per forward pass. By default it is fitted to the free memory.
        progress: called with the number of states done so far.
    """
    if not isinstance(digits, int | np.integer) or not 1 <= digits <= 4:
        raise InputError(f"digits must be 1, 2, 3 or 4, not {digits!r}")
    prompt = model.tokens.prompt(_checked(codes, 10**digits), digits, ",")
    return _extract(model, prompt, Refinement(refinement, tolerance, full_every), method, chunk_size, progress)


def extract_chain_pdfs(model: LanguageModel, states: Sequence[int] | Ints, n_states: int) -> HierarchyPDF:
    """The same for a chain on 0 to ``n_states - 1``, from the prompt ``0131``. Other digits get probability 0."""
    if not isinstance(n_states, int | np.integer) or not 2 <= n_states <= 10:
        raise InputError(f"n_states must be 2 to 10, not {n_states!r}")
    pdfs = _extract(model, model.tokens.prompt(_checked(states, n_states), 1, ""), Refinement(), "auto", None, None)
    restricted = np.where(np.arange(10) < n_states, pdfs.log_probs[0], -np.inf)
    return HierarchyPDF(pdfs.nodes, (log_softmax(restricted),))


def _checked(codes: Sequence[int] | Ints, limit: int) -> Ints:
    values = np.asarray(codes)
    if values.ndim != 1 or not len(values) or values.dtype.kind not in "iuf":
        raise InputError(f"the states must be a non-empty list of integers, not {values.dtype} of shape {values.shape}")
    bad = np.flatnonzero(~((values >= 0) & (values < limit) & (values == np.floor(values))))
    if len(bad):
        raise InputError(f"state {bad[0]} is {values[bad[0]]}, but each must be an integer from 0 to {limit - 1}")
    return values.astype(np.int64)


@torch.inference_mode()
def _extract(
    model: LanguageModel,
    prompt: Prompt,
    refinement: Refinement,
    method: Method,
    chunk_size: int | None,
    progress: Progress | None,
) -> HierarchyPDF:
    if method not in ("auto", "reference"):
        raise InputError(f"method must be 'auto' or 'reference', not {method!r}")
    if chunk_size is not None and chunk_size < 1:
        raise InputError(f"chunk_size must be at least 1, not {chunk_size}")
    config, length = model.network.config, len(prompt.tokens)
    check_context(config, model.name, length, len(prompt.codes), prompt.stride)
    if method == "auto" and (obstacle := batching_obstacle(config, length) or _self_check(model)):
        log.warning("%s takes the slow reference path: %s.", model.name, obstacle)
        method = "reference"
    if method == "auto":
        batched = BatchedRefiner(model, prompt, refinement, chunk_size or fit_chunk(model, length))
        stream = map(batched.refine, batched.groups())
    else:
        stream = map(RecursiveRefiner(model, prompt, refinement).refine, range(len(prompt.codes)))
    parts = []
    for levels in stream:
        if any(np.isnan(log_probs).any() for _, log_probs in levels):
            raise InputError(f"{model.name} gave NaN logits in {model.network.dtype}; try dtype float32")
        parts.append(levels)
        if progress:
            progress(int(levels[0][0][-1]) + 1)
    return join(parts)


def join(parts: list[Levels]) -> HierarchyPDF:
    """The trees of consecutive groups of states, as one."""
    by_depth = list(zip(*parts, strict=True))
    return HierarchyPDF(
        tuple(np.concatenate([nodes for nodes, _ in level]) for level in by_depth),
        tuple(np.concatenate([log_probs for _, log_probs in level]) for level in by_depth),
    )


def _self_check(model: LanguageModel) -> str | None:
    """Compare the batched path with the model's own forward pass, once per model. Returns what went wrong."""
    if model not in _self_checks:
        prompt, rule = model.tokens.prompt(np.array([842, 207, 365]), 3, ","), Refinement("neighbour")
        expected = RecursiveRefiner(model, prompt, rule).refine(2)
        try:
            found = BatchedRefiner(model, prompt, rule, 64).refine(np.array([2]))
        except (AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:
            _self_checks[model] = f"its layers do not take tree attention ({type(error).__name__}: {error})"
        else:
            gap = max(np.abs(np.exp(a) - np.exp(b)).max() for (_, a), (_, b) in zip(expected, found, strict=True))
            allowed = 1e-4 if model.network.dtype == torch.float32 else 5e-2
            _self_checks[model] = None if gap <= allowed else f"tree attention is off by {gap:.2g} in a probability"
    return _self_checks[model]
