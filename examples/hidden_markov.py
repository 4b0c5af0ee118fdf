"""A hidden Markov model with four hidden states and four symbols.

The hidden states form a ring. With probability 0.9 the hidden state moves ``step`` places round the ring, and otherwise
to one of the three other places. With probability 0.6 it then emits its own symbol, and otherwise one of the three
others.

The law is computed by the forward algorithm. It is the best prediction that can be made from the symbols alone.
"""

import numpy as np

SYMBOLS = 4


def _mostly(share: float, shift: int = 0) -> np.ndarray:
    """Make a matrix whose row i gives the probability ``share`` to i + shift, and splits the rest evenly."""
    return np.where(np.roll(np.eye(SYMBOLS), shift, axis=1), share, (1 - share) / (SYMBOLS - 1))


EMISSION = _mostly(0.6)


def simulate(rng: np.random.Generator, states: int, step: int = 0) -> list[int]:
    transition, hidden, symbols = _mostly(0.9, step), rng.choice(SYMBOLS), list[int]()
    while len(symbols) < states:
        symbols.append(rng.choice(SYMBOLS, p=EMISSION[hidden]))
        hidden = rng.choice(SYMBOLS, p=transition[hidden])
    return symbols


def law(past: np.ndarray, step: int = 0) -> np.ndarray:
    """The probability of each symbol after ``past``."""
    # belief is the distribution of the next hidden state. updates[s][i, j] = P(i emits s) · P(i moves to j).
    updates, belief = EMISSION.T[:, :, None] * _mostly(0.9, step), np.full(SYMBOLS, 1 / SYMBOLS)
    for symbol in past:
        belief = belief @ updates[symbol]
        belief /= belief.sum()
    return belief @ EMISSION
