"""Which shortcuts are right for a model, found by comparing them with plain forward passes."""

from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import torch

from icldyn.dynamics.refinement import Levels, Refinement
from icldyn.errors import InputError
from icldyn.llm.batched import BatchedRefiner
from icldyn.llm.model import LanguageModel
from icldyn.llm.reference import RecursiveRefiner
from icldyn.llm.tokens import Prompt, Spelling
from icldyn.llm.whole import NumberReader

# So few tokens a pass that the check's short prompt, too, takes several.
CHUNK = 2


@dataclass(frozen=True)
class Faults:
    """What is wrong with each shortcut, if anything."""

    tree_attention: str | None = None
    cache: str | None = None


_found: WeakKeyDictionary[LanguageModel, dict[Spelling, Faults]] = WeakKeyDictionary()


def self_check(model: LanguageModel, spelling: Spelling) -> Faults:
    """Once per model and spelling. A model whose outputs depend on later tokens is refused."""
    known = _found.setdefault(model, {})
    if spelling not in known:
        known[spelling] = _check(model, spelling)
    return known[spelling]


def _check(model: LanguageModel, spelling: Spelling) -> Faults:
    codes, rule = np.array([8423, 2074, 3651, 9182]) // 10 ** (4 - spelling.digits), Refinement("neighbour")
    prompt, longer = (Prompt(np.array(spelling.spell(states)), states, spelling) for states in (codes[:3], codes))
    allowed = 1e-4 if model.network.dtype == torch.float32 else 5e-2

    def plain(text: Prompt) -> Levels:
        return (NumberReader(model, text) if spelling.whole else RecursiveRefiner(model, text, rule, False)).refine(2)

    def gap(found: Levels) -> float:
        return max(np.abs(np.exp(a) - np.exp(b)).max() for (_, a), (_, b) in zip(expected, found, strict=True))

    def fault(walk: Callable[[], Levels]) -> str | None:
        try:
            off = gap(walk())
        except (AssertionError, AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
            return f"fails ({type(error).__name__}: {error})"
        return None if off <= allowed else f"is off by {off:.2g} in a probability"

    expected = plain(prompt)
    if (off := gap(plain(longer))) > 10 * allowed:  # a refusal must not come of rounding
        raise InputError(f"{model.name} is not a causal model: a later state moves a probability by {off:.2g}")
    if spelling.whole:
        return Faults()
    return Faults(
        fault(lambda: BatchedRefiner(model, prompt, rule, CHUNK).refine(np.array([2]))),
        fault(lambda: RecursiveRefiner(model, prompt, rule).refine(2)),
    )
