"""Which bins get another digit."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from icldyn.arrays import Bools, Floats, Ints
from icldyn.dynamics.pdfs import children_of
from icldyn.errors import InputError

Levels = list[tuple[Ints, Floats]]

TOLERANCE = 0.005  # the default; docs/methods.md says how far it moves a loss

# A level before the last may spend this share of the tolerance that is left. Spending all of it early costs more
# tokens: opening an early bin takes one, and lets its ten children compete for the rest one by one.
EARLY_SHARE = 0.5


@dataclass(frozen=True)
class Refinement:
    """A rule for refining.

    ``mass`` leaves the least likely bins coarse, up to ``tolerance`` of each state's probability, and never looks at
    the observed value. ``neighbour`` is the authors' mode: at each depth, the bin that holds the observed value and
    the one on either side. Under either, the last of every ``full_every`` states is refined everywhere.
    """

    mode: Literal["mass", "neighbour"] = "mass"
    tolerance: float = TOLERANCE
    full_every: int | None = None
    variables: int = 1  # trees to a state

    def __post_init__(self) -> None:
        if self.mode not in ("mass", "neighbour"):
            raise InputError(f"refinement must be 'mass' or 'neighbour', not {self.mode!r}")
        if not (isinstance(self.tolerance, int | float | np.number) and 0 <= self.tolerance < 1):
            raise InputError(f"tolerance must be at least 0 and below 1, not {self.tolerance!r}")
        if self.full_every is not None and not (
            isinstance(self.full_every, int | float | np.number) and self.full_every >= 1
        ):
            raise InputError(f"full_every must be at least 1, not {self.full_every!r}")

    @property
    def follows_predictions(self) -> bool:
        """Whether one level must be evaluated before the next can be chosen."""
        return self.mode == "mass" and self.tolerance > 0

    def grow(self, states: Ints, codes: Ints, digits: int, evaluate: Callable[[int, Ints], Floats]) -> Levels:
        """The trees of ``states``, level by level. ``evaluate(depth, nodes)`` gives (nodes, 10) log-probabilities."""
        levels = [(states, evaluate(0, states))]
        mass = np.ones(len(states))
        budget = np.full(len(codes), self.tolerance, dtype=float)
        for depth in range(1, digits):
            nodes, log_probs = levels[-1]
            children = children_of(nodes)
            mass = (mass[:, None] * np.exp(log_probs.astype(float))).ravel()
            state, prefix = np.divmod(children, 10**depth)
            if self.mode == "neighbour":
                chosen = np.abs(prefix - codes[state] // 10 ** (digits - depth)) <= 1
            elif self.tolerance == 0:
                chosen = np.ones(len(children), bool)
            else:
                chosen = ~lightest(state, mass, budget * (1.0 if depth == digits - 1 else EARLY_SHARE))
            if self.full_every:
                chosen |= (state // self.variables + 1) % self.full_every == 0
            np.subtract.at(budget, state[~chosen], mass[~chosen])
            mass = mass[chosen]
            levels.append((children[chosen], evaluate(depth, children[chosen])))
        return levels


def lightest(state: Ints, mass: Floats, budget: Floats) -> Bools:
    """Mark as many of each state's bins as fit into its budget. ``state`` is sorted."""
    light = np.zeros(len(mass), bool)
    starts = np.flatnonzero(np.diff(state, prepend=-1))
    for first, state_mass in zip(starts, np.split(mass, starts[1:]), strict=False):
        order = np.argsort(state_mass, kind="stable")
        light[first + order] = np.cumsum(state_mass[order]) <= budget[state[first]]
    return light
