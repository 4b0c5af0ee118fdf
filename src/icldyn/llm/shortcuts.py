"""Choosing the fastest way to read a prompt that gives the network's own predictions.

There are three shortcuts: tree attention, going on from copies of the network's cache in batches, and going on from it
one branch at a time. Each is taken only if it passes the self-check, on short prompts, and the check on the
real prompt.
"""

import logging
from collections.abc import Callable
from functools import cache, partial

import torch

from icldyn.dynamics.refinement import Refinement
from icldyn.errors import Wording
from icldyn.llm.batched import BatchedRefiner, fit_chunk
from icldyn.llm.limits import tree_attention_obstacle
from icldyn.llm.model import LanguageModel
from icldyn.llm.prompt_check import Shortcut, fault_on_prompt
from icldyn.llm.reference import RecursiveRefiner
from icldyn.llm.selfcheck import Faults, self_check
from icldyn.llm.tokens import Prompt
from icldyn.llm.whole import NumberReader

log = logging.getLogger(__name__)

MOST_TOKENS_IN_ONE_PASS = 2048  # whose logits are held together, over the whole vocabulary


def takes_one_pass(model: LanguageModel, prompt: Prompt) -> bool:
    """Whether one plain pass gives every prediction, as for a chain, so that no shortcut need be checked.

    A long prompt is better read in parts, and in half precision a plain pass would round the logits.
    """
    is_short_and_exact = len(prompt.tokens) <= MOST_TOKENS_IN_ONE_PASS and model.network.dtype == torch.float32
    return prompt.spelling.whole or (prompt.spelling.length == 1 and is_short_and_exact)


def batched_refiner(
    model: LanguageModel, prompt: Prompt, refinement: Refinement, chunk_size: int | None
) -> BatchedRefiner | None:
    """Make a refiner that batches, or return None if that would be wrong."""
    faults = self_check(model, prompt.spelling)
    read = _batching(model, prompt, faults, refinement, chunk_size)
    if read is None:
        return None
    if faults.fused_kernel:
        tell(model, f"attends by plain matrix products, which is slower: the fused kernel {faults.fused_kernel}")
    return read()


def reference_refiner(
    model: LanguageModel, prompt: Prompt, refinement: Refinement, in_batches: bool = False
) -> RecursiveRefiner | NumberReader:
    """Make a refiner that uses only the model's own forward pass, with its branches ``in_batches`` if that is right."""
    if takes_one_pass(model, prompt):
        self_check(model, prompt.spelling, shortcuts=False)
        return NumberReader(model, prompt)
    faults = self_check(model, prompt.spelling)
    if in_batches and faults.can_batch_cache:
        read = partial(RecursiveRefiner, model, prompt, refinement, in_batches=True)
        if not _fault_on_prompt(model, prompt, "cache in batches", read, len(prompt.tokens)):
            return read()
    return RecursiveRefiner(model, prompt, refinement, cached=can_use_cache(model, prompt, faults))


def can_batch(model: LanguageModel, prompt: Prompt, faults: Faults) -> bool:
    return _batching(model, prompt, faults, Refinement(), None) is not None


def can_use_cache(model: LanguageModel, prompt: Prompt, faults: Faults) -> bool:
    read = partial(RecursiveRefiner, model, prompt, Refinement())
    fault = faults.cache or _fault_on_prompt(model, prompt, "cache", read, len(prompt.tokens))
    if fault:
        tell(model, f"reads the whole prompt again for each branch: going on from its cache {fault}")
    return not fault


def _batching(
    model: LanguageModel, prompt: Prompt, faults: Faults, refinement: Refinement, chunk_size: int | None
) -> Callable[[], BatchedRefiner] | None:
    """If batching is right, return a function that gives the refiner. The check and the caller then share one."""
    tokens = len(prompt.tokens)
    fault = faults.tree_attention or tree_attention_obstacle(model.network.config, tokens)
    if not fault:
        chunk_size = chunk_size or fit_chunk(model, tokens, faults.kernels[0])
        read = cache(partial(BatchedRefiner, model, prompt, refinement, chunk_size, faults.kernels))
        branches = len(prompt.codes) * 10 ** (prompt.digits - 1)
        largest_pass = min(chunk_size, max(tokens, branches))
        fault = _fault_on_prompt(model, prompt, "tree attention", read, largest_pass)
    if fault:
        tell(model, f"takes the slow reference path: tree attention {fault}")
        return None
    return read


def _fault_on_prompt(
    model: LanguageModel, prompt: Prompt, name: str, shortcut: Callable[[], Shortcut], pass_size: int
) -> str | None:
    try:
        return fault_on_prompt(model, prompt, name, shortcut, pass_size)
    except torch.OutOfMemoryError:  # the shortcuts can read a prompt in parts, and nothing else could read it at all
        tell(model, "was checked on short prompts only: one plain pass over the real prompt does not fit in memory")
        return None


def tell(model: LanguageModel, notice: Wording) -> None:
    """Log a notice once, however many series the model reads."""
    if notice not in model.notices:
        model.notices.append(notice)
        log.warning("%s %s.", model.name, notice)
