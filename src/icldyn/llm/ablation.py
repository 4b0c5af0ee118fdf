"""Choosing the attention heads to ablate. To ablate a head is to set its output to zero. This module needs no torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from icldyn.arrays import Floats
from icldyn.errors import InputError

Head = tuple[int, int]  # a layer, and a head in it; both count from 0
_ACCEPTED_FORMS = "a list of [layer, head] pairs, {induction: N}, or {random: N, seed: S}"


@dataclass(frozen=True)
class Ablation:
    """A choice of ``count`` heads to ablate. It has one of three kinds:

    - ``listed``: the heads in ``listed``.
    - ``induction``: the heads with the highest induction scores. There is no ``listed`` and no ``seed``.
    - ``random``: a control. For each of those strongest heads, another head of the same layer is drawn with ``seed``.
    """

    count: int
    listed: tuple[Head, ...] = ()
    seed: int | None = None

    @classmethod
    def parse(cls, given: Any) -> "Ablation":
        """Read the setting ``ablate``. None and an empty list leave the model intact."""
        if not isinstance(given, Mapping):
            heads = _sorted_heads([] if given is None else given)
            return cls(len(heads), heads)
        if all(map(_is_index, given.values())):
            if given.keys() == {"induction"}:
                return cls(int(given["induction"]))
            if given.keys() - {"seed"} == {"random"}:
                return cls(int(given["random"]), seed=int(given.get("seed", 0)))
        raise InputError(f"ablate must be {_ACCEPTED_FORMS}, with whole numbers from 0; not {given}")

    @property
    def kind(self) -> str:
        if self.listed:
            return "listed"
        return "induction" if self.seed is None else "random"

    def setting(self) -> Any:
        """Write the setting ``ablate`` in a canonical form, so that equal ablations have the same cache key."""
        if self.listed:
            return [list(head) for head in self.listed]
        return {"induction": self.count} if self.seed is None else {"random": self.count, "seed": self.seed}

    def require_within(self, name: str, layers: int, heads: int) -> None:
        """Raise ``InputError`` unless a model with this many layers, and heads in a layer, has the heads to ablate."""
        size = f"{name} has {layers} layers of {heads} heads"
        for layer, head in self.listed:
            if layer >= layers or head >= heads:
                raise InputError(f"ablate names head {head} of layer {layer}, but {size}, and both count from 0")
        if self.count > layers * heads:
            raise InputError(f"ablate asks for {self.count} heads, but {size}")

    def choose(self, scores: Floats) -> tuple[Head, ...]:
        """Choose the heads, given the intact model's induction scores, (layers, heads)."""
        strongest = np.argsort(-scores, axis=None, kind="stable")[: self.count]
        is_strong = np.zeros(scores.shape, bool)
        is_strong.flat[strongest] = True
        if self.seed is None:
            return _sorted_heads(np.argwhere(is_strong))
        rng = np.random.default_rng(self.seed)
        controls: list[Head] = []
        for layer, is_strong_in_layer in enumerate(is_strong):
            needed = np.count_nonzero(is_strong_in_layer)
            others = rng.permutation(np.flatnonzero(~is_strong_in_layer))
            if len(others) < needed:
                raise InputError(
                    f"ablate cannot draw a control for the {self.count} strongest induction heads: {needed} of "
                    f"them are in layer {layer}, which has only {len(others)} others. Ask for fewer, or list the heads"
                )
            controls += [(layer, head) for head in others[:needed]]
        return _sorted_heads(controls)


def _is_index(value: Any) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool) and bool(value >= 0)


def _sorted_heads(given: Any) -> tuple[Head, ...]:
    """Check (layer, head) pairs, sort them, and drop repeats."""
    if isinstance(given, tuple) and any(hasattr(part, "shape") and part.shape for part in given):
        raise InputError("ablate takes (layer, head) pairs, not the arrays of np.where. Use np.argwhere")
    if hasattr(given, "tolist"):  # an array or a tensor
        given = given.tolist()
    problem = InputError(f"ablate must be {_ACCEPTED_FORMS}, with whole numbers from 0; not {given!r}")
    try:
        pairs = [(layer, head) for layer, head in given]
    except (TypeError, ValueError):
        raise problem from None
    if not all(_is_index(number) for pair in pairs for number in pair):
        raise problem
    return tuple(sorted({(int(layer), int(head)) for layer, head in pairs}))
