"""Extracting a model's distribution of each state of a series, by the fastest method that is right for the model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
import torch

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.pdfs import HierarchyPDF, interleave, join, levels_of
from icldyn.dynamics.prompts import VIEWS, Format, View
from icldyn.dynamics.refinement import TOLERANCE, Levels, Refinement
from icldyn.dynamics.serialisation import chain_digits
from icldyn.errors import InputError
from icldyn.llm.batched import BatchedRefiner
from icldyn.llm.fingerprints import predictor_name
from icldyn.llm.inputs import Codes, Method, chain_prompt, require_method, series_codes, series_prompt
from icldyn.llm.language_model import LanguageModel
from icldyn.llm.layout import Prompt, TokenLayout
from icldyn.llm.limits import check_context
from icldyn.llm.reference import RecursiveRefiner
from icldyn.llm.running import running
from icldyn.llm.shortcuts import batched_refiner, reference_refiner, takes_one_pass, warn_once
from icldyn.llm.single_pass import SinglePassRefiner

Progress = Callable[[int], None]  # is called with the number of states done so far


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
    """Read the model's distribution of each state, given the states before it, from a prompt such as ``84,20,36,``.

    Args:
        codes: the states, as integers below ``10**digits``. With (states, variables), of up to 16 variables, the
            prompt is ``12,34;56,78;``, and each variable is predicted from all the numbers before it. The product of a
            state's distributions is then the model's joint distribution of that state.
        digits: 1 to 4.
        tolerance: the most probability per state, at temperature 1, that may stay in bins coarser than the last
            digit. 0 refines every bin. A model that writes each number as one token always has every bin refined.
        first: the states before this one are context only, and row 0 of the result is this state.
        prompt_format: a ``PromptFormat``, ``paper``, ``spaced`` (`` 8 4, 2 0,``, which suits every tokenizer), or
            ``auto`` for the first built-in format that suits the model. The result's ``prompt_format`` says which.
        view: ``joint``, or ``alone`` to read each variable in a prompt of its own.
        refinement: ``mass`` refines the likely bins. The paper's ``neighbour`` refines, at each depth, the bin of the
            observed value and the bin on either side.
        full_every: with 50, say, every bin of each 50th state is refined, so that it can be shown at any temperature.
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
    is_read_alone = view == "alone" and states.ndim > 1
    codes_of_prompts = list(states.T) if is_read_alone else [states]
    parts: list[HierarchyPDF] = []  # one for each prompt

    def report_numbers(done_in_prompt: int) -> None:
        if progress:
            numbers_done = len(parts) * len(states) + done_in_prompt
            progress(numbers_done // states[0].size)

    for prompt_codes in codes_of_prompts:
        prompt = series_prompt(model, prompt_codes, digits, prompt_format)
        variables = prompt.layout.variables
        policy = Refinement(refinement, tolerance, full_every, variables)
        parts.append(_extract(model, prompt, policy, method, chunk_size, report_numbers, first * variables))
    pdfs = interleave(parts) if is_read_alone else replace(parts[0], state_shape=states.shape[1:])
    return replace(pdfs, codes=states[first:], predictor=predictor_name(model))


def extract_stretches(
    model: LanguageModel, stretches: Sequence[tuple[Ints, int]], progress: Progress, **options: Any
) -> HierarchyPDF:
    """Predict a series that is cut into stretches, each with a prompt of its own, and join the predictions.

    A series that is scaled by its past alone needs a new prompt at each change of scale. Any other has one stretch.
    A stretch is its prompt's codes, and the index of the first state that it predicts. The earlier states are context.
    ``progress`` counts predicted states only. ``options`` are those of ``extract_pdfs``.
    """
    parts: dict[int, HierarchyPDF] = {}

    def report(first: int, done_in_stretch: int) -> None:
        done_before = sum(len(part) for part in parts.values())
        progress(done_before + max(done_in_stretch - first, 0))

    # A shortcut that passes its check on the longest prompt needs no check on the shorter prompts.
    lengths = [len(codes) for codes, _ in stretches]
    longest_first = sorted(range(len(stretches)), key=lambda index: -lengths[index])
    for index in longest_first:
        codes, first = stretches[index]
        parts[index] = extract_pdfs(model, codes, first=first, progress=partial(report, first), **options)
    return join([parts[index] for index in sorted(parts)])


def extract_series(
    model: LanguageModel,
    stretches: Sequence[tuple[Ints, int]],
    progress: Progress,
    n_states: int | None = None,
    **options: Any,
) -> HierarchyPDF:
    """Predict a series of values or, given ``n_states``, a Markov chain. The workflow and ``predict`` call this.

    A chain has one stretch, and uses only the options ``prompt_format`` and ``chunk_size``.
    """
    if not n_states:
        return extract_stretches(model, stretches, progress, **options)
    ((states, _),) = stretches
    chain_options = {name: options[name] for name in ("prompt_format", "chunk_size")}
    return extract_chain_pdfs(model, states, n_states, progress=progress, **chain_options)


def extract_chain_pdfs(
    model: LanguageModel,
    states: Sequence[int] | Ints,
    n_states: int,
    *,
    prompt_format: Format = "auto",
    chunk_size: int | None = None,
    progress: Progress | None = None,
) -> HierarchyPDF:
    """Read the model's distribution of each state of a Markov chain, from a prompt such as ``0131``.

    The states are the integers 0 to ``n_states - 1``. Any other digit gets probability 0, and the probability that the
    model gave to such digits counts as ``outside``. The keyword arguments are as in ``extract_pdfs``.

    A chain of more than ten symbols needs a ``PromptFormat`` with at least that many. Its symbols are then stored as
    codes of two digits, so its probabilities have 100 columns, of which the first ``n_states`` are used.

    >>> model = icldyn.load_model("HuggingFaceTB/SmolLM2-135M")
    >>> letters = icldyn.PromptFormat(symbols="ABCDEFGHIJKL")
    >>> icldyn.extract_chain_pdfs(model, [0, 11, 3], 12, prompt_format=letters).probabilities()[:, :12].shape
    (3, 12)
    """
    _check_progress(progress)
    prompt = chain_prompt(model, states, n_states, prompt_format)
    pdfs = _extract(model, prompt, Refinement(), "auto", chunk_size, progress)
    assert pdfs.outside is not None
    log_probs = pdfs.log_probs[0]  # (states, all the symbols of the format)
    outside = pdfs.outside + (1 - pdfs.outside) * np.exp(log_probs[:, n_states:]).sum(axis=1)
    digits = chain_digits(n_states)
    levels = levels_of(log_probs[:, :n_states], digits)
    nodes = tuple(np.arange(len(level)) for level in levels)
    chain_pdfs = HierarchyPDF(nodes, tuple(levels), outside, pdfs.prompt_format, whole=digits > 1)
    return replace(chain_pdfs, codes=prompt.codes, predictor=predictor_name(model))


def _check_progress(progress: Progress | None) -> None:
    if progress and not callable(progress):
        raise InputError("progress must be a function of the number of states done; icldyn.predict shows a bar")


def _extract(
    model: LanguageModel,
    prompt: Prompt,
    refinement: Refinement,
    method: Method,
    chunk_size: int | None,
    progress: Progress | None,
    first: int = 0,
) -> HierarchyPDF:
    """Check the options, and extract the distributions of one prompt. ``first`` and ``progress`` count numbers."""
    require_method(method)
    if chunk_size is not None and not (isinstance(chunk_size, int | np.integer) and chunk_size >= 1):
        raise InputError(f"chunk_size must be at least 1, and whole, not {chunk_size!r}")
    check_context(model.network.config, model.name, prompt.layout, prompt.states)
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
    """Choose a refiner, and join the trees that it gives for the numbers from ``first`` on."""
    refiner: BatchedRefiner | RecursiveRefiner | SinglePassRefiner | None = None
    if method == "auto" and not takes_one_pass(model, prompt):
        refiner = batched_refiner(model, prompt, refinement, chunk_size)
    trees: Iterator[Levels]
    if isinstance(refiner, BatchedRefiner):
        trees = map(partial(refiner.refine, progress=progress), refiner.groups(first))
    else:
        refiner = reference_refiner(model, prompt, refinement, in_batches=method == "auto")
        trees = map(refiner.refine, range(first, len(prompt.codes)))

    parts = []
    for levels in trees:
        if any(np.isnan(log_probs).any() for _, log_probs in levels):
            raise InputError(f"{model.name} gave NaN logits in {model.network.dtype}; try dtype float32")
        states, _ = levels[0]  # the root of a state's tree has the state's own index
        parts.append(_as_pdfs(levels, refiner.outside[states], prompt.layout))
        if progress:
            progress(int(states[-1]) + 1)
    if isinstance(refiner, BatchedRefiner) and refiner.kernel_error:
        warn_once(
            model, f"attends by plain matrix products, which is slower: the fused kernel fails ({refiner.kernel_error})"
        )
    return join(parts)


def _as_pdfs(levels: Levels, outside: Floats, layout: TokenLayout) -> HierarchyPDF:
    """Turn the trees of some successive states into a ``HierarchyPDF``, in which the first of them is state 0."""
    states, _ = levels[0]
    nodes = tuple(level_nodes - states[0] * 10**depth for depth, (level_nodes, _) in enumerate(levels))
    log_probs = tuple(level_log_probs for _, level_log_probs in levels)
    return HierarchyPDF(nodes, log_probs, outside, layout.format, layout.whole)
