"""Choosing the fastest way to read a prompt that still gives the network's own predictions.

There are three shortcuts. From the fastest to the slowest:

1. tree attention, which feeds the branches of many states in one pass;
2. continuing from copies of the network's cache, with one batch for a state's branches of each depth;
3. continuing from the network's cache, one branch at a time.

A shortcut is taken only if it passes both the self-check, on short prompts, and the check on the real prompt. If none
passes, each branch gets a plain pass of its own.
"""

import logging
from collections.abc import Callable
from functools import cache, partial

import torch

from icldyn.dynamics.refinement import Refinement
from icldyn.errors import Wording
from icldyn.llm.batched import BatchedRefiner, fit_chunk
from icldyn.llm.language_model import LanguageModel
from icldyn.llm.layout import Prompt
from icldyn.llm.limits import tree_attention_obstacle
from icldyn.llm.prompt_check import Shortcut, fault_on_prompt
from icldyn.llm.reference import RecursiveRefiner
from icldyn.llm.selfcheck import SelfCheckResult, self_check
from icldyn.llm.single_pass import SinglePassRefiner

log = logging.getLogger(__name__)

MOST_TOKENS_IN_ONE_PASS = 2048  # one pass holds the logits of all its tokens, over the whole vocabulary


def takes_one_pass(model: LanguageModel, prompt: Prompt) -> bool:
    """Tell whether the prompt is to be read by one plain pass, in which case no shortcut need be checked.

    That needs each state to be one word. If the words are ten digits, tree attention can read the prompt too. It is
    better for a long prompt, which it reads in parts, and in half precision, where a plain pass rounds the logits.
    """
    if prompt.layout.whole:
        return True
    is_short = len(prompt.tokens) <= MOST_TOKENS_IN_ONE_PASS
    return prompt.layout.words_per_number == 1 and is_short and model.network.dtype == torch.float32


def batched_refiner(
    model: LanguageModel, prompt: Prompt, refinement: Refinement, chunk_size: int | None
) -> BatchedRefiner | None:
    """Make a refiner that uses tree attention. Return None if tree attention is wrong for this model and prompt."""
    check = self_check(model, prompt.layout)
    get_refiner = _check_tree_attention(model, prompt, check, refinement, chunk_size)
    if get_refiner is None:
        return None
    if fault := check.fused_kernel_fault:
        warn_once(model, f"attends by plain matrix products, which is slower: the fused kernel {fault}")
    return get_refiner()


def reference_refiner(
    model: LanguageModel, prompt: Prompt, refinement: Refinement, in_batches: bool = False
) -> RecursiveRefiner | SinglePassRefiner:
    """Make a refiner that uses only the model's own forward pass.

    With ``in_batches``, it feeds branches in batches if the checks allow that.
    """
    if takes_one_pass(model, prompt):
        self_check(model, prompt.layout, shortcuts=False)
        return SinglePassRefiner(model, prompt)
    check = self_check(model, prompt.layout)
    if in_batches and check.can_batch_cache:
        make_refiner = partial(RecursiveRefiner, model, prompt, refinement, in_batches=True)
        if not _fault_on_prompt(model, prompt, "cache in batches", make_refiner, len(prompt.tokens)):
            return make_refiner()
    return RecursiveRefiner(model, prompt, refinement, cached=can_use_cache(model, prompt, check))


def can_batch(model: LanguageModel, prompt: Prompt, check: SelfCheckResult) -> bool:
    """Tell whether tree attention is right on this prompt, and warn if it is not."""
    return _check_tree_attention(model, prompt, check, Refinement(), chunk_size=None) is not None


def can_use_cache(model: LanguageModel, prompt: Prompt, check: SelfCheckResult) -> bool:
    """Tell whether continuing from the network's cache is right on this prompt, and warn if it is not."""
    fault = check.cache_fault
    if fault is None:
        make_refiner = partial(RecursiveRefiner, model, prompt, Refinement())
        fault = _fault_on_prompt(model, prompt, "cache", make_refiner, len(prompt.tokens))
    if fault:
        warn_once(model, f"reads the whole prompt again for each branch: going on from its cache {fault}")
    return not fault


def _check_tree_attention(
    model: LanguageModel, prompt: Prompt, check: SelfCheckResult, refinement: Refinement, chunk_size: int | None
) -> Callable[[], BatchedRefiner] | None:
    """Return a function that gives a batched refiner, or warn and return None if tree attention is wrong.

    Making a refiner reads the whole prompt. The function makes one at most, which the check and the caller share.
    """
    tokens = len(prompt.tokens)
    fault = check.tree_attention_fault
    if fault is None:
        fault = tree_attention_obstacle(model.network.config, tokens)
    if fault is None:
        if chunk_size is None:
            chunk_size = fit_chunk(model, tokens, check.kernels[0])
        get_refiner = cache(partial(BatchedRefiner, model, prompt, refinement, chunk_size, check.kernels))
        most_branches = len(prompt.codes) * 10 ** (prompt.digits - 1)  # of one depth
        largest_pass = min(chunk_size, max(tokens, most_branches))
        fault = _fault_on_prompt(model, prompt, "tree attention", get_refiner, largest_pass)
        if fault is None:
            return get_refiner
    warn_once(model, f"takes the slow reference path: tree attention {fault}")
    return None


def _fault_on_prompt(
    model: LanguageModel, prompt: Prompt, name: str, make_shortcut: Callable[[], Shortcut], pass_size: int
) -> str | None:
    """Check a shortcut on the real prompt, unless the check does not fit in memory."""
    try:
        return fault_on_prompt(model, prompt, name, make_shortcut, pass_size)
    except torch.OutOfMemoryError:  # a shortcut can read the prompt in parts, and nothing else could read it at all
        warn_once(
            model, "was checked on short prompts only: one plain pass over the real prompt does not fit in memory"
        )
        return None


def warn_once(model: LanguageModel, notice: Wording) -> None:
    """Log a warning and add it to the model's notices, unless it is there already.

    ``notice`` is the rest of a sentence that starts with the model's name, such as "takes the slow reference path".
    """
    if notice not in model.notices:
        model.notices.append(notice)
        log.warning("%s %s.", model.name, notice)
