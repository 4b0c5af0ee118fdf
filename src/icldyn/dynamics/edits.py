"""An intervention on a chain of symbols: one past transition is given another outcome."""

import numpy as np

from icldyn.arrays import Ints

FEWEST_SYMBOLS = 3  # the transition's start, its outcome, and the new outcome


def edit_transition(codes: Ints, symbols: int, earliest: int, seed: int) -> Ints:
    """Copy a chain, and replace one symbol: the first from state ``earliest`` on that differs from the one before it.

    Replacing a symbol alters two transitions: s → a → c becomes s → b → c. Neither a nor b is s, so the second
    transition says nothing about what follows s. The new symbol b is drawn at random from those that are left.
    """
    differs = codes[earliest:] != codes[earliest - 1 : -1]
    state = earliest + int(differs.argmax())
    others = np.setdiff1d(np.arange(symbols), codes[state - 1 : state + 1])
    edited = codes.copy()
    edited[state] = np.random.default_rng(seed).choice(others)
    return edited
