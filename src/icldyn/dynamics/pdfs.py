"""Hierarchical distributions over digits (the paper's Hierarchy-PDF), and the bins that they put on the scaled axis.

A model's softmax over a number's first digit splits [0, 10) into ten bins. To *refine* a bin is to ask the model for
the next digit too, which splits that bin into ten. So each state has a tree of softmaxes, whose leaves are the bins.

For example, with two digits and only the first digit 8 refined, a state has 19 bins: the ten cells from [8.0, 8.1) to
[8.9, 9.0), and the nine *coarse* bins [0, 1), ..., [7, 8) and [9, 10).
"""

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
    """The bins of several states, in one flat list: state by state, and from left to right. Each state's cover [0, 10).

    Positions are counted in cells, and run on from state to state. Each state has ``10**digits`` cells, so with two
    digits the bin [8, 9) of state 3 has the start 380 and the size 10.
    """

    start: Ints  # (bins,): the position of each bin's first cell
    size: Ints  # (bins,): the number of cells in each bin
    digits: int

    @cached_property
    def state(self) -> Ints:
        """The state that each bin belongs to."""
        return self.start // 10**self.digits

    @property
    def cell(self) -> float:
        """The width of one cell on the scaled axis."""
        return cell_width(self.digits)

    @cached_property
    def width(self) -> Floats:
        """Each bin's width on the scaled axis."""
        return self.size * self.cell

    @cached_property
    def centre(self) -> Floats:
        """Each bin's centre on the scaled axis."""
        return (self.start % 10**self.digits + self.size / 2) * self.cell

    def total(self, values: Floats) -> Floats:
        """Sum over each state's bins, from (bins,) to (states,)."""
        return np.bincount(self.state, weights=values).astype(float)

    def gather(self, dense: Floats) -> Floats:
        """Sum the probabilities of the cells in each bin, from (states, 10**digits) to (bins,)."""
        return np.add.reduceat(dense.ravel(), self.start)

    def containing(self, codes: Ints) -> Ints:
        """Given a code for each state, find the index of the bin that holds that code."""
        positions = np.arange(len(codes)) * 10**self.digits + codes
        return np.searchsorted(self.start, positions, side="right") - 1


@dataclass(frozen=True)
class HierarchyPDF:
    """A model's predicted distribution of each state, as a tree of softmaxes over the next digit.

    A *node* of depth d is a prefix of d digits that was refined. Its number is ``state * 10**d + prefix``, so its
    children are ``10 * node + digit``. For example, state 3 has the root 3, and its first digit 8 is the node 38.

    With several variables there is a tree for each number of the stream. The index ``t * variables + v`` of variable v
    in state t then stands in place of the state's index, here and in ``bins``.

    Attributes:
        nodes: for each depth, its nodes in rising order.
        log_probs: for each depth, the log-probability of each next digit at temperature 1: (nodes, 10).
        outside: for each tree, the probability that the model would write a token other than a digit in place of any
            of the observed number's digits. The softmaxes leave that probability out. None if it was not recorded.
        prompt_format: the format in which the model read the series. None if it was not recorded.
        whole: the model writes a whole number as one token, so a temperature acts on numbers and not on digits.
        state_shape: () for one variable, or else (variables,).
    """

    nodes: tuple[Ints, ...]
    log_probs: tuple[Floats, ...]
    outside: Floats | None = None
    prompt_format: str | PromptFormat | None = None
    whole: bool = False
    state_shape: tuple[int, ...] = ()
    # These tell icldyn.score which series was predicted, and by what. They are not written to files.
    codes: Ints | None = None
    view: View = "joint"
    predictor: str = "a language model"

    @property
    def digits(self) -> int:
        return len(self.nodes)

    @property
    def trees(self) -> int:
        """The number of trees: the states times the variables."""
        return len(self.nodes[0])

    def __len__(self) -> int:
        return self.trees // math.prod(self.state_shape)

    def __repr__(self) -> str:
        variables = f"variables={self.state_shape[0]}, " if self.state_shape else ""
        return f"HierarchyPDF(states={len(self)}, {variables}digits={self.digits})"

    def probabilities(self, temperature: float = 1.0, form: TemperatureForm = "digits") -> Floats:
        """Give the probability of every code: (states, 10**digits), or (states, variables, 10**digits).

        Row t is the distribution of state t, given the states before it. A coarse bin's probability is shared equally
        among its codes.

        ``form="digits"`` divides each token's logits by the temperature, as a language model does when it samples.
        ``form="density"`` raises the finished density to the power 1/temperature, as the paper's code does.
        """
        cells_per_bin = self.bins.size
        cell_mass = np.repeat(self.mass(temperature, form) / cells_per_bin, cells_per_bin)
        return cell_mass.reshape(len(self), *self.state_shape, -1)

    def only(self, trees: Ints, state_shape: tuple[int, ...] = ()) -> "HierarchyPDF":
        """Keep the trees with these indices, and renumber them from 0 in the order given."""
        new_index = np.full(self.trees, -1)
        new_index[trees] = np.arange(len(trees))
        kept_nodes = []
        kept_log_probs = []
        for depth, (nodes, log_probs) in enumerate(zip(self.nodes, self.log_probs, strict=True)):
            tree, prefix = np.divmod(nodes, 10**depth)
            renumbered = new_index[tree] * 10**depth + prefix
            dropped = (renumbered < 0).sum()  # the nodes of a dropped tree are now negative, so they sort first
            order = np.argsort(renumbered)[dropped:]
            kept_nodes.append(renumbered[order])
            kept_log_probs.append(log_probs[order])
        outside = None if self.outside is None else self.outside[trees]
        return replace(
            self, nodes=tuple(kept_nodes), log_probs=tuple(kept_log_probs), outside=outside, state_shape=state_shape
        )

    def variable(self, index: int) -> "HierarchyPDF":
        """Keep the distributions of one variable."""
        variables = math.prod(self.state_shape)
        return self.only(np.arange(index, self.trees, variables))

    @cached_property
    def _leaves(self) -> tuple[Bins, Ints]:
        """The bins, and the index of each bin in a list of all nodes' children, depth by depth.

        A child is a bin unless it was refined.
        """
        starts, sizes, is_refined = [], [], []
        for depth, nodes in enumerate(self.nodes):
            children = children_of(nodes)
            cells_per_child = 10 ** (self.digits - depth - 1)
            starts.append(children * cells_per_child)
            sizes.append(np.full(len(children), cells_per_child))
            if depth + 1 < self.digits:
                is_refined.append(np.isin(children, self.nodes[depth + 1]))
            else:
                is_refined.append(np.zeros(len(children), bool))
        start = np.concatenate(starts)
        size = np.concatenate(sizes)
        leaves = np.flatnonzero(~np.concatenate(is_refined))
        leaves = leaves[np.argsort(start[leaves])]
        return Bins(start[leaves], size[leaves], self.digits), leaves

    @property
    def bins(self) -> Bins:
        """The leaves of all the trees."""
        return self._leaves[0]

    def mass(self, temperature: float = 1.0, form: TemperatureForm = "digits") -> Floats:
        """Give the probability of each of ``bins``. The arguments are those of ``probabilities``."""
        if not (isinstance(temperature, int | float | np.number) and 0 < temperature < np.inf):
            raise InputError(f"temperature must be above 0 and finite, not {temperature!r}")
        if form not in ("digits", "density"):
            raise InputError(f"form must be 'digits' or 'density', not {form!r}")
        # If a whole number is one token, then dividing its logits by the temperature is the form "density".
        if form == "digits" and not self.whole:
            return np.exp(self._log_mass(temperature))

        bins = self.bins
        log_density = (self._log_mass(1.0) - np.log(bins.size)) / temperature
        first_bins = bins.containing(np.zeros(self.trees, int))
        peak = np.maximum.reduceat(log_density, first_bins)  # subtracted, so that a state's weights cannot underflow
        weight = np.exp(log_density - peak[bins.state]) * bins.size
        return weight / bins.total(weight)[bins.state]

    def _log_mass(self, digit_temperature: float) -> Floats:
        """Give each bin's log-probability: the sum of its digits' log-probabilities, each at this temperature."""
        levels: list[Floats] = []  # for each depth, the log-probability of each child's whole prefix: (nodes, 10)
        for depth, log_probs in enumerate(self.log_probs):
            level = log_softmax(log_probs.astype(float) / digit_temperature)
            if depth > 0:
                parents, last_digits = np.divmod(self.nodes[depth], 10)
                parent_rows = np.searchsorted(self.nodes[depth - 1], parents)
                level += levels[-1][parent_rows, last_digits][:, None]
            levels.append(level)
        _, leaves = self._leaves
        return np.concatenate(levels).ravel()[leaves]


def join(parts: list[HierarchyPDF]) -> HierarchyPDF:
    """Concatenate distributions, so that the states of each part follow those of the part before it."""
    first_trees = np.cumsum([0, *(part.trees for part in parts[:-1])])
    nodes = []
    log_probs = []
    for depth in range(parts[0].digits):
        renumbered = [part.nodes[depth] + first * 10**depth for part, first in zip(parts, first_trees, strict=True)]
        nodes.append(np.concatenate(renumbered))
        log_probs.append(np.concatenate([part.log_probs[depth] for part in parts]))
    recorded = [part.outside for part in parts if part.outside is not None]
    outside = np.concatenate(recorded) if len(recorded) == len(parts) else None
    return replace(parts[0], nodes=tuple(nodes), log_probs=tuple(log_probs), outside=outside, codes=None)


def interleave(variables: list[HierarchyPDF]) -> HierarchyPDF:
    """Merge the distributions of variables that were each read alone, into the order of the stream."""
    by_variable = replace(join(variables), view="alone")
    stream_order = np.arange(by_variable.trees).reshape(len(variables), -1).T.ravel()
    return by_variable.only(stream_order, state_shape=(len(variables),))


def levels_of(log_weights: Floats, digits: int) -> list[Floats]:
    """Turn distributions over whole codes, (states, codes), into the ``log_probs`` of fully refined trees.

    If there are fewer than ``10**digits`` codes, the missing ones have no probability. After a prefix that has no
    probability, all ten digits are given the same.
    """
    missing_codes = 10**digits - log_weights.shape[1]
    padded = np.pad(log_weights.astype(float), ((0, 0), (0, missing_codes)), constant_values=-np.inf)
    levels = []
    for depth in range(digits):
        by_next_digit = padded.reshape(len(padded) * 10**depth, 10, -1)  # (nodes, next digit, later digits)
        logits = scipy.special.logsumexp(by_next_digit, axis=-1)
        is_impossible = np.isneginf(logits).all(axis=1, keepdims=True)
        levels.append(log_softmax(np.where(is_impossible, 0, logits)))
    return levels


def children_of(nodes: Ints) -> Ints:
    """List the ten children of each node, in order."""
    return (nodes[:, None] * 10 + np.arange(10)).ravel()


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
