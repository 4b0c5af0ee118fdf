"""Hierarchical distributions over digit strings, and the bins of mixed width that they put on [0, 10)."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import scipy

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.prompts import PromptFormat, View
from icldyn.dynamics.serialisation import cell_width
from icldyn.errors import InputError

TemperatureForm = Literal["digits", "density"]


@dataclass(frozen=True)
class Bins:
    """Bins that tile [0, 10) for each of several states, flat and in order.

    Positions count cells of the finest grid, ``10**digits`` to a state, with state t starting at ``t * 10**digits``.
    """

    start: Ints
    size: Ints
    digits: int

    @cached_property
    def state(self) -> Ints:
        return self.start // 10**self.digits

    @property
    def cell(self) -> float:
        """Width of the finest bin."""
        return cell_width(self.digits)

    @cached_property
    def width(self) -> Floats:
        return self.size * self.cell

    @cached_property
    def centre(self) -> Floats:
        return (self.start % 10**self.digits + self.size / 2) * self.cell

    def total(self, values: Floats) -> Floats:
        """Sum a value per bin into a value per state."""
        return np.bincount(self.state, weights=values).astype(float)

    def gather(self, dense: Floats) -> Floats:
        """Put probabilities on the finest grid, (states, 10**digits), onto these bins."""
        return np.add.reduceat(dense.ravel(), self.start)

    def containing(self, codes: Ints) -> Ints:
        """For each state, the index of the bin that holds its code."""
        return np.searchsorted(self.start, np.arange(len(codes)) * 10**self.digits + codes, side="right") - 1


@dataclass(frozen=True)
class HierarchyPDF:
    """For each state, a tree of softmaxes over the next digit.

    ``nodes[d]`` lists, in rising order, the refined prefixes of ``d`` digits as ``state * 10**d + prefix``, so a
    node's children are ``10 * node + digit``. ``log_probs[d]`` is (len(nodes[d]), 10), at temperature 1.

    ``outside`` is, for each state, the probability that the model gave to other tokens where the observed state's
    digits stand. The softmaxes leave it out. It and ``prompt_format`` are None where they were not recorded.
    ``whole`` says that the model writes a number as one token, so that a temperature acts on whole numbers.

    With several variables, ``state_shape`` is (variables,), and there is a tree for each number of the stream. Number
    ``t * variables + v`` then stands wherever a state's index does, here and in ``bins``.
    """

    nodes: tuple[Ints, ...]
    log_probs: tuple[Floats, ...]
    outside: Floats | None = None
    prompt_format: str | PromptFormat | None = None
    whole: bool = False
    state_shape: tuple[int, ...] = ()
    # What they are of, for icldyn.score. These are not stored.
    codes: Ints | None = None
    view: View = "joint"
    predictor: str = "a language model"

    @property
    def digits(self) -> int:
        return len(self.nodes)

    @property
    def trees(self) -> int:
        return len(self.nodes[0])

    def __len__(self) -> int:
        return self.trees // math.prod(self.state_shape)

    def __repr__(self) -> str:
        variables = "".join(f"variables={count}, " for count in self.state_shape)
        return f"HierarchyPDF(states={len(self)}, {variables}digits={self.digits})"

    def probabilities(self, temperature: float = 1.0, form: TemperatureForm = "digits") -> Floats:
        """(states, 10**digits): row t is state t given the states before it. A coarse bin is spread evenly.

        With several variables it is (states, variables, 10**digits).

        ``form="digits"`` divides each token's logits by the temperature, as an LLM samples. ``form="density"``
        raises the finished density to the power 1/temperature, as the paper's code does.
        """
        size = self.bins.size
        return np.repeat(self.mass(temperature, form) / size, size).reshape(len(self), *self.state_shape, -1)

    def only(self, trees: Ints, state_shape: tuple[int, ...] = ()) -> "HierarchyPDF":
        """These trees, in this order."""
        place, nodes, log_probs = np.full(self.trees, -1), [], []
        place[trees] = np.arange(len(trees))
        for depth, (level, rows) in enumerate(zip(self.nodes, self.log_probs, strict=True)):
            moved = place[level // 10**depth] * 10**depth + level % 10**depth
            order = np.argsort(moved)[(moved < 0).sum() :]
            nodes.append(moved[order])
            log_probs.append(rows[order])
        outside = None if self.outside is None else self.outside[trees]
        return replace(self, nodes=tuple(nodes), log_probs=tuple(log_probs), outside=outside, state_shape=state_shape)

    def variable(self, index: int) -> "HierarchyPDF":
        return self.only(np.arange(index, self.trees, math.prod(self.state_shape)))

    @cached_property
    def _leaves(self) -> tuple[Bins, Ints]:
        """The bins, and for each its place among the children of all nodes, taken level by level."""
        starts, sizes, refined = [], [], []
        for depth, nodes in enumerate(self.nodes):
            children = children_of(nodes)
            size = 10 ** (self.digits - depth - 1)
            starts.append(children * size)
            sizes.append(np.full(len(children), size))
            refined.append(np.isin(children, self.nodes[depth + 1]) if size > 1 else np.zeros(len(children), bool))
        start, leaves = np.concatenate(starts), np.flatnonzero(~np.concatenate(refined))
        order = leaves[np.argsort(start[leaves])]
        return Bins(start[order], np.concatenate(sizes)[order], self.digits), order

    @property
    def bins(self) -> Bins:
        return self._leaves[0]

    def mass(self, temperature: float = 1.0, form: TemperatureForm = "digits") -> Floats:
        """The probability of each of ``bins``."""
        if not (isinstance(temperature, int | float | np.number) and 0 < temperature < np.inf):
            raise InputError(f"temperature must be above 0 and finite, not {temperature!r}")
        if form not in ("digits", "density"):
            raise InputError(f"form must be 'digits' or 'density', not {form!r}")
        bins, order = self._leaves
        form = "density" if self.whole else form  # one softmax over all bins: the two forms are the same
        levels: list[Floats] = []
        for depth, log_probs in enumerate(self.log_probs):
            joint = log_softmax(log_probs.astype(float) / (temperature if form == "digits" else 1.0))
            if depth:
                parent, digit = np.divmod(self.nodes[depth], 10)
                joint += levels[-1][np.searchsorted(self.nodes[depth - 1], parent), digit][:, None]
            levels.append(joint)
        log_mass = np.concatenate(levels).ravel()[order]
        if form == "digits":
            return np.exp(log_mass)
        log_density = (log_mass - np.log(bins.size)) / temperature
        peak = np.maximum.reduceat(log_density, bins.containing(np.zeros(self.trees, int)))
        weight = np.exp(log_density - peak[bins.state]) * bins.size
        return weight / bins.total(weight)[bins.state]


def join(parts: list[HierarchyPDF]) -> HierarchyPDF:
    """The states of several, one after another."""
    before, depths = np.cumsum([0, *(part.trees for part in parts[:-1])]), range(parts[0].digits)
    outside = [part.outside for part in parts if part.outside is not None]
    return replace(
        parts[0],
        nodes=tuple(
            np.concatenate([part.nodes[depth] + count * 10**depth for part, count in zip(parts, before, strict=True)])
            for depth in depths
        ),
        log_probs=tuple(np.concatenate([part.log_probs[depth] for part in parts]) for depth in depths),
        outside=np.concatenate(outside) if len(outside) == len(parts) else None,
        codes=None,
    )


def interleave(variables: list[HierarchyPDF]) -> HierarchyPDF:
    """Those of each variable by itself, as one stream."""
    together, count = replace(join(variables), view="alone"), len(variables)
    return together.only(np.arange(together.trees).reshape(count, -1).T.ravel(), (count,))


def levels_of(log_weights: Floats, digits: int) -> list[Floats]:
    """From (states, codes): at each depth, every digit's distribution given those before it, (nodes, 10).

    Codes past the last have no weight. Below a prefix that has none, the digits are even.
    """
    lacking = (0, 0), (0, 10**digits - log_weights.shape[1])
    joint, levels = np.pad(log_weights.astype(float), lacking, constant_values=-np.inf), []
    for depth in range(digits):
        sums = scipy.special.logsumexp(joint.reshape(len(joint) * 10**depth, 10, -1), axis=-1)
        levels.append(log_softmax(np.where(np.isneginf(sums).all(axis=1, keepdims=True), 0, sums)))
    return levels


def children_of(nodes: Ints) -> Ints:
    return (nodes[:, None] * 10 + np.arange(10)).ravel()


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
