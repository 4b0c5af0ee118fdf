"""Next-state distributions of a series, by whichever path is right for the model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
import torch

from icldyn.arrays import Ints
from icldyn.dynamics.pdfs import HierarchyPDF, interleave, join, levels_of
from icldyn.dynamics.prompts import VIEWS, Format, View
from icldyn.dynamics.refinement import TOLERANCE, Levels, Refinement
from icldyn.dynamics.serialisation import MOST_SYMBOLS, chain_digits, require_few
from icldyn.errors import InputError
from icldyn.llm.batched import BatchedRefiner
from icldyn.llm.changes import predictor_name
from icldyn.llm.limits import check_context
from icldyn.llm.model import LanguageModel, model_in
from icldyn.llm.reference import RecursiveRefiner
from icldyn.llm.running import running
from icldyn.llm.shortcuts import batched_refiner, reference_refiner, takes_one_pass, tell
from icldyn.llm.tokens import Prompt
from icldyn.llm.whole import NumberReader

Method = Literal["auto", "reference"]
Progress = Callable[[int], None]
Codes = Sequence[int] | Sequence[Sequence[int]] | Ints


def extract_pdfs(
    model: LanguageModel,
    codes: Codes,
    digits: int = 2,
    tolerance: float = TOLERANCE,
    *,
    first: int = 0,
    prompt_format: Format = "auto",
    view: View = "joint",
    refinement: Literal["mass", "neighbour"] = "mass",
    full_every: int | None = None,
    method: Method = "auto",
    chunk_size: int | None = None,
    progress: Progress | None = None,
) -> HierarchyPDF:
    """The model's distribution of each state given the states before it, from the prompt ``84,20,36,``.

    Args:
        codes: the states, as integers below ``10**digits``. With (states, variables), of up to 16 variables, the
            prompt is ``12,34;56,78;``, and each variable is predicted from all that stands before it. The product of a
            state's distributions is then the model's joint law of it.
        digits: 1 to 4.
        tolerance: the most probability per state, at temperature 1, that may stay in bins coarser than the last
            digit. 0 refines everything, and so does a model that writes each number as one token.
        first: the states before this one are context only, and row 0 of the result is this state.
        prompt_format: a ``PromptFormat``, ``paper``, ``spaced`` (`` 8 4, 2 0,``, which suits every tokenizer), or
            ``auto`` for the first that suits this one. The result's ``prompt_format`` says which was used.
        view: ``joint``, or ``alone`` to read each variable in a prompt of its own.
        refinement: ``mass``, or the authors' ``neighbour``, which refines around the observed value instead.
        full_every: also refine everything at the last of every so many states, to show them at any temperature.
        method: ``auto`` batches wherever that is right for the model; ``reference`` is the paper's recursion.
        chunk_size: tokens per forward pass. By default it is fitted to the free memory.
        progress: called with the number of states done so far.

    >>> model = icldyn.load_model("HuggingFaceTB/SmolLM2-135M")
    >>> icldyn.extract_pdfs(model, [84, 20, 36], digits=2).probabilities(temperature=0.7).shape
    (3, 100)
    >>> icldyn.extract_pdfs(model, [[12, 34], [56, 78], [90, 12]]).probabilities().shape
    (3, 2, 100)
    """
    if view not in VIEWS:
        raise InputError(f"view must be {' or '.join(VIEWS)}, not {view!r}")
    _check_progress(progress)
    states = series_codes(codes, digits)
    if not isinstance(first, int | np.integer) or not 0 <= first < len(states):
        raise InputError(f"first must be a state from 0 to {len(states) - 1}, not {first!r}")
    parts: list[HierarchyPDF] = []

    def numbers_done(count: int) -> None:
        if progress:
            progress((len(parts) * len(states) + count) // states[0].size)

    for read in states.T if (apart := view == "alone" and states.ndim > 1) else [states]:
        prompt = series_prompt(model, read, digits, prompt_format)
        rule = Refinement(refinement, tolerance, full_every, variables := prompt.spelling.variables)
        parts.append(_extract(model, prompt, rule, method, chunk_size, numbers_done, first * variables))
    pdfs = interleave(parts) if apart else replace(parts[0], state_shape=states.shape[1:])
    return replace(pdfs, codes=states[first:], predictor=predictor_name(model))


def extract_stretches(
    model: LanguageModel, stretches: Sequence[tuple[Ints, int]], progress: Progress, **options: Any
) -> HierarchyPDF:
    """Join the predictions from several prompts, each given as its codes and the first state that it predicts.

    The longest is read first, so that one check of the shortcuts covers all. ``progress`` counts predicted states.
    """
    parts: dict[int, HierarchyPDF] = {}

    def report(first: int, reached: int) -> None:
        progress(sum(map(len, parts.values())) + max(reached - first, 0))

    for place, (codes, first) in sorted(enumerate(stretches), key=lambda numbered: -len(numbered[1][0])):
        parts[place] = extract_pdfs(model, codes, first=first, progress=partial(report, first), **options)
    return join([parts[place] for place in sorted(parts)])


def extract_series(
    model: LanguageModel,
    stretches: Sequence[tuple[Ints, int]],
    progress: Progress,
    n_states: int | None = None,
    **options: Any,
) -> HierarchyPDF:
    """Predict a series of values or, given ``n_states``, of symbols. The workflow and ``icldyn.predict`` call this.

    A chain has one stretch, and takes only the options ``prompt_format`` and ``chunk_size``.
    """
    if not n_states:
        return extract_stretches(model, stretches, progress, **options)
    ((states, _),) = stretches
    chosen = {name: options[name] for name in ("prompt_format", "chunk_size")}
    return extract_chain_pdfs(model, states, n_states, progress=progress, **chosen)


def extract_chain_pdfs(
    model: LanguageModel,
    states: Sequence[int] | Ints,
    n_states: int,
    *,
    prompt_format: Format = "auto",
    chunk_size: int | None = None,
    progress: Progress | None = None,
) -> HierarchyPDF:
    """The same for a chain on 0 to ``n_states - 1``, from the prompt ``0131``.

    Other digits get probability 0, and what the model gave them counts as ``outside``. More than ten symbols need a
    ``PromptFormat`` with so many, and take the first of 100 columns.

    >>> model = icldyn.load_model("HuggingFaceTB/SmolLM2-135M")
    >>> letters = icldyn.PromptFormat(symbols="ABCDEFGHIJKL")
    >>> icldyn.extract_chain_pdfs(model, [0, 11, 3], 12, prompt_format=letters).probabilities()[:, :12].shape
    (3, 12)
    """
    _check_progress(progress)
    prompt = chain_prompt(model, states, n_states, prompt_format)
    pdfs = _extract(model, prompt, Refinement(), "auto", chunk_size, progress)
    assert pdfs.outside is not None
    outside = pdfs.outside + (1 - pdfs.outside) * np.exp(pdfs.log_probs[0][:, n_states:]).sum(axis=1)
    levels = levels_of(pdfs.log_probs[0][:, :n_states], digits := chain_digits(n_states))
    nodes = tuple(np.arange(len(level)) for level in levels)
    by_symbol = HierarchyPDF(nodes, tuple(levels), outside, pdfs.prompt_format, whole=digits > 1)
    return replace(by_symbol, codes=prompt.codes, predictor=predictor_name(model))


def series_codes(codes: Codes, digits: int) -> Ints:
    if not isinstance(digits, int | np.integer) or not 1 <= digits <= 4:
        raise InputError(f"digits must be 1, 2, 3 or 4, not {digits!r}")
    states = _checked(codes, 10**digits, dimensions=2)
    require_few(states[0].size)
    return states


def series_prompt(model: LanguageModel, codes: Codes, digits: int, prompt_format: Format) -> Prompt:
    return model_in(model).tokens.prompt(series_codes(codes, digits), digits, prompt_format)


def chain_prompt(model: LanguageModel, states: Sequence[int] | Ints, n_states: int, prompt_format: Format) -> Prompt:
    if not isinstance(n_states, int | np.integer) or not 2 <= n_states <= MOST_SYMBOLS:
        raise InputError(f"n_states must be 2 to {MOST_SYMBOLS}, not {n_states!r}")
    return model_in(model).tokens.prompt(_checked(states, n_states), 1, prompt_format, n_states)


def _check_progress(progress: Progress | None) -> None:
    if progress and not callable(progress):
        raise InputError("progress must be a function of the number of states done; icldyn.predict shows a bar")


def _checked(codes: Codes, limit: int, dimensions: int = 1) -> Ints:
    try:
        values = np.asarray(codes)
    except ValueError:
        raise InputError("every state must have the same number of variables") from None
    if not 1 <= values.ndim <= dimensions or not values.size or values.dtype.kind not in "iuf":
        raise InputError(f"the states must be a non-empty list of integers, not {values.dtype} of shape {values.shape}")
    bad = np.argwhere(~((values >= 0) & (values < limit) & (values == np.floor(values))))[:, 0]
    if len(bad):
        raise InputError(f"state {bad[0]} is {values[bad[0]]}, but each must be an integer from 0 to {limit - 1}")
    return values.astype(np.int64)


def _extract(
    model: LanguageModel,
    prompt: Prompt,
    refinement: Refinement,
    method: Method,
    chunk_size: int | None,
    progress: Progress | None,
    first: int = 0,
) -> HierarchyPDF:
    if method not in ("auto", "reference"):
        raise InputError(f"method must be 'auto' or 'reference', not {method!r}")
    if chunk_size is not None and not (isinstance(chunk_size, int | np.integer) and chunk_size >= 1):
        raise InputError(f"chunk_size must be at least 1, and whole, not {chunk_size!r}")
    check_context(model.network.config, model.name, prompt.spelling, prompt.states)
    try:
        with running(model, prompt):
            return _refine(model, prompt, refinement, method, chunk_size, progress, first)
    except torch.OutOfMemoryError as error:
        raise InputError(
            f"{model.name} ran out of memory on {model.device} with {prompt.states} states ({len(prompt.tokens)} "
            f"tokens) in {model.network.dtype}. Use fewer states, a dtype of half precision, or a larger GPU or "
            "several, and see that no other program is using it."
        ) from error


def _refine(
    model: LanguageModel,
    prompt: Prompt,
    refinement: Refinement,
    method: Method,
    chunk_size: int | None,
    progress: Progress | None,
    first: int,
) -> HierarchyPDF:
    spelling = prompt.spelling
    refiner: BatchedRefiner | RecursiveRefiner | NumberReader | None = None
    if method == "auto" and not takes_one_pass(model, prompt):
        refiner = batched_refiner(model, prompt, refinement, chunk_size)
    stream: Iterator[Levels]
    if isinstance(refiner, BatchedRefiner):
        stream = map(partial(refiner.refine, progress=progress), refiner.groups(first))
    else:
        refiner = reference_refiner(model, prompt, refinement, in_batches=method == "auto")
        stream = map(refiner.refine, range(first, len(prompt.codes)))
    parts = []
    for levels in stream:
        if any(np.isnan(log_probs).any() for _, log_probs in levels):
            raise InputError(f"{model.name} gave NaN logits in {model.network.dtype}; try dtype float32")
        states = levels[0][0]
        nodes = tuple(level_nodes - states[0] * 10**depth for depth, (level_nodes, _) in enumerate(levels))
        log_probs = tuple(level_log_probs for _, level_log_probs in levels)
        parts.append(HierarchyPDF(nodes, log_probs, refiner.outside[states], spelling.format, spelling.whole))
        if progress:
            progress(int(states[-1]) + 1)
    if isinstance(refiner, BatchedRefiner) and refiner.refusal:
        tell(model, f"attends by plain matrix products, which is slower: the fused kernel fails ({refiner.refusal})")
    return join(parts)
