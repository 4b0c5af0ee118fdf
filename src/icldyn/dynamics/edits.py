"""An intervention on a chain: one past transition is given another outcome."""

import numpy as np

from icldyn.arrays import Ints

FEWEST_SYMBOLS = 3  # an edit needs three different symbols: the transition's start, its outcome, and the new outcome


def edit_transition(codes: Ints, symbols: int, earliest: int, seed: int) -> Ints:
    """Copy a chain, and replace the symbol of one state.

    The edited state is the first, from state ``earliest`` on, whose symbol differs from the symbol before it. Replacing
    a symbol alters two transitions: s → a → c becomes s → b → c. The new symbol b is drawn at random from those that
    are neither s nor a. Since neither a nor b is s, the second transition says nothing about what follows s.
    """
    differs_from_previous = codes[earliest:] != codes[earliest - 1 : -1]
    state = earliest + int(differs_from_previous.argmax())
    other_symbols = np.setdiff1d(np.arange(symbols), codes[state - 1 : state + 1])
    edited = codes.copy()
    edited[state] = np.random.default_rng(seed).choice(other_symbols)
    return edited
