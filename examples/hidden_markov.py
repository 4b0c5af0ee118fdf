"""A hidden Markov model. Its law is the forward algorithm: the best prediction that the symbols allow.

Nine times in ten the hidden state moves ``step`` places round a ring of four, and otherwise to any other.
Six times in ten it shows its own symbol, and otherwise any other.
"""

import numpy as np

SYMBOLS = 4


def _mostly(share: float, shift: int = 0) -> np.ndarray:
    return np.where(np.roll(np.eye(SYMBOLS), shift, axis=1), share, (1 - share) / (SYMBOLS - 1))


EMISSION = _mostly(0.6)


def simulate(rng: np.random.Generator, states: int, step: int = 0) -> list[int]:
    transition, hidden, symbols = _mostly(0.9, step), rng.choice(SYMBOLS), list[int]()
    while len(symbols) < states:
        symbols.append(rng.choice(SYMBOLS, p=EMISSION[hidden]))
        hidden = rng.choice(SYMBOLS, p=transition[hidden])
    return symbols


def law(past: np.ndarray, step: int = 0) -> np.ndarray:
    """The probability of each symbol."""
    updates, belief = EMISSION.T[:, :, None] * _mostly(0.9, step), np.full(SYMBOLS, 1 / SYMBOLS)
    for symbol in past:
        belief = belief @ updates[symbol]
        belief /= belief.sum()
    return belief @ EMISSION
