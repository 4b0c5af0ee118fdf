"""Which attention heads to ablate, which is to set their output to zero. It needs no torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from icldyn.arrays import Floats
from icldyn.errors import InputError

Head = tuple[int, int]  # a layer, and a head in it; both count from 0
FORMS = "a list of [layer, head] pairs, {induction: N}, or {random: N, seed: S}"


@dataclass(frozen=True)
class Ablation:
    """The heads that are ``listed``, or ``count`` heads that are chosen by their induction scores.

    With no ``seed`` those are the strongest induction heads. With one they are a control: for each of the strongest,
    another head of its layer is drawn at random.
    """

    count: int
    listed: tuple[Head, ...] = ()
    seed: int | None = None

    @classmethod
    def parse(cls, given: Any) -> "Ablation":
        """Read the setting ``ablate``. None and an empty list leave the model intact."""
        if not isinstance(given, Mapping):
            heads = _heads([] if given is None else given)
            return cls(len(heads), heads)
        if all(map(_is_index, given.values())):
            if given.keys() == {"induction"}:
                return cls(int(given["induction"]))
            if given.keys() - {"seed"} == {"random"}:
                return cls(int(given["random"]), seed=int(given.get("seed", 0)))
        raise InputError(f"ablate must be {FORMS}, with whole numbers from 0; not {given}")

    @property
    def kind(self) -> str:
        if self.listed:
            return "listed"
        return "induction" if self.seed is None else "random"

    def setting(self) -> Any:
        """Write it as the setting ``ablate``, in the one spelling that a key holds."""
        if self.listed:
            return [list(head) for head in self.listed]
        return {"induction": self.count} if self.seed is None else {"random": self.count, "seed": self.seed}

    def require_within(self, name: str, layers: int, heads: int) -> None:
        """Stop unless a model of this size has the heads."""
        size = f"{name} has {layers} layers of {heads} heads"
        for layer, head in self.listed:
            if layer >= layers or head >= heads:
                raise InputError(f"ablate names head {head} of layer {layer}, but {size}, and both count from 0")
        if self.count > layers * heads:
            raise InputError(f"ablate asks for {self.count} heads, but {size}")

    def choose(self, scores: Floats) -> tuple[Head, ...]:
        """Choose the heads, given the intact model's induction scores, (layers, heads)."""
        is_strong = np.zeros(scores.shape, bool)
        is_strong.flat[np.argsort(-scores, axis=None, kind="stable")[: self.count]] = True
        if self.seed is None:
            return _heads(np.argwhere(is_strong))
        rng, controls = np.random.default_rng(self.seed), list[Head]()
        for layer, strong in enumerate(is_strong):
            others = rng.permutation(np.flatnonzero(~strong))
            if len(others) < strong.sum():
                raise InputError(
                    f"ablate cannot draw a control for the {self.count} strongest induction heads: {strong.sum()} of "
                    f"them are in layer {layer}, which has only {len(others)} others. Ask for fewer, or list the heads"
                )
            controls += [(layer, head) for head in others[: strong.sum()]]
        return _heads(controls)


def _is_index(value: Any) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool) and bool(value >= 0)


def _heads(given: Any) -> tuple[Head, ...]:
    """Sort the pairs, and drop repeats."""
    if isinstance(given, tuple) and any(hasattr(part, "shape") and part.shape for part in given):
        raise InputError("ablate takes (layer, head) pairs, not the arrays of np.where. Use np.argwhere")
    given = given.tolist() if hasattr(given, "tolist") else given  # an array or a tensor
    problem = InputError(f"ablate must be {FORMS}, with whole numbers from 0; not {given!r}")
    try:
        pairs = [(layer, head) for layer, head in given]
    except (TypeError, ValueError):
        raise problem from None
    if not all(_is_index(number) for pair in pairs for number in pair):
        raise problem
    return tuple(sorted({(int(layer), int(head)) for layer, head in pairs}))
