"""Choosing which bins to refine, that is, after which prefixes the model is asked for another digit.

Refining every bin is exact, but costs the most tokens. See ``pdfs`` for the trees and the numbers of their nodes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from icldyn.arrays import Bools, Floats, Ints
from icldyn.dynamics.pdfs import children_of
from icldyn.errors import InputError

# For each depth of the trees: its nodes, and their log-probabilities of the next digit, (nodes, 10).
Levels = list[tuple[Ints, Floats]]

TOLERANCE = 0.005  # the default; docs/methods.md says how far it moves a loss

# A depth before the last may use up only this share of the tolerance that is left. Using all of it early would cost
# more tokens. Refining a wide bin costs one token, and then each of its ten children can be left coarse by itself.
EARLY_SHARE = 0.5


@dataclass(frozen=True)
class Refinement:
    """A policy for which bins are refined.

    Attributes:
        mode: "mass" leaves the least likely bins coarse, and never looks at the observed value. "neighbour" is the
            authors' policy: at each depth it refines the bin that holds the observed value, and the bin on either side.
        tolerance: in the mode "mass", the most probability of a state that may stay in coarse bins.
        full_every: in either mode, the last of every so many states has all its bins refined: with 50, states 49, 99
            and so on. Those states can then be shown at any temperature.
        variables: the number of trees in a state.
    """

    mode: Literal["mass", "neighbour"] = "mass"
    tolerance: float = TOLERANCE
    full_every: int | None = None
    variables: int = 1

    def __post_init__(self) -> None:
        if self.mode not in ("mass", "neighbour"):
            raise InputError(f"refinement must be 'mass' or 'neighbour', not {self.mode!r}")
        if not (_is_number(self.tolerance) and 0 <= self.tolerance < 1):
            raise InputError(f"tolerance must be at least 0 and below 1, not {self.tolerance!r}")
        if self.full_every is not None and not (_is_number(self.full_every) and self.full_every >= 1):
            raise InputError(f"full_every must be at least 1, not {self.full_every!r}")

    @property
    def follows_predictions(self) -> bool:
        """Whether the model's probabilities at one depth are needed to choose the nodes of the next depth."""
        return self.mode == "mass" and self.tolerance > 0

    def grow(self, states: Ints, codes: Ints, digits: int, evaluate: Callable[[int, Ints], Floats]) -> Levels:
        """Build the trees of some states, one depth at a time.

        Args:
            states: the indices of the trees to build, in rising order. With several variables, they index the stream.
            codes: the observed codes of the whole stream.
            digits: the number of digits in a code, and so the number of depths.
            evaluate: ``evaluate(depth, nodes)`` asks the model for log-probabilities of the next digit, (nodes, 10).
        """
        levels = [(states, evaluate(0, states))]
        node_mass = np.ones(len(states))
        tolerance_left = np.full(len(codes), self.tolerance, dtype=float)
        for depth in range(1, digits):
            nodes, log_probs = levels[-1]
            children = children_of(nodes)
            child_mass = (node_mass[:, None] * np.exp(log_probs.astype(float))).ravel()
            tree, prefix = np.divmod(children, 10**depth)

            if self.mode == "neighbour":
                observed_prefix = codes[tree] // 10 ** (digits - depth)
                refined = np.abs(prefix - observed_prefix) <= 1
            elif self.tolerance == 0:
                refined = np.ones(len(children), bool)
            else:
                share = 1.0 if depth == digits - 1 else EARLY_SHARE
                refined = ~lightest(tree, child_mass, tolerance_left * share)
            if self.full_every:
                state = tree // self.variables
                refined |= (state + 1) % self.full_every == 0

            np.subtract.at(tolerance_left, tree[~refined], child_mass[~refined])
            node_mass = child_mass[refined]
            levels.append((children[refined], evaluate(depth, children[refined])))
        return levels


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | np.number)


def lightest(state: Ints, mass: Floats, budget: Floats) -> Bools:
    """Mark each state's least likely bins: as many as can be taken before their total mass passes the state's budget.

    ``state`` and ``mass`` have an entry for each bin, and ``state`` is sorted. ``budget`` has an entry for each state.
    """
    is_light = np.zeros(len(mass), bool)
    first_bins = np.flatnonzero(np.diff(state, prepend=-1))
    for first_bin, state_mass in zip(first_bins, np.split(mass, first_bins[1:]), strict=False):
        order = np.argsort(state_mass, kind="stable")
        is_light[first_bin + order] = np.cumsum(state_mass[order]) <= budget[state[first_bin]]
    return is_light
