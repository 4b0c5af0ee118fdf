"""A hidden Markov model fitted to the past by Baum and Welch's method. It predicts by the forward algorithm."""

from functools import lru_cache

import numpy as np

from icldyn.arrays import Floats, Ints
from icldyn.forecasters.forecast import Observed, Prediction
from icldyn.forecasters.forecaster import Baseline
from icldyn.forecasters.tuned import FIRST_CHOICE, settled

SIZES = np.repeat([1, 2, 3, 4, 6, 8], [1, 2, 3, 6, 3, 3])  # the hidden states of each random start
ROUNDS, PRIOR = 60, 0.2  # a count added to each entry
FILTERED = 100  # the latest symbols that set the belief


def _shares(weights: Floats) -> Floats:
    return weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1e-300)


def _forward(moves: Floats, likelihoods: Floats) -> tuple[Floats, Floats]:
    """``likelihoods`` is (states, starts, 1, hidden). Each state's belief, and the probability of its symbol."""
    beliefs, totals, prior = (
        np.empty_like(likelihoods),
        np.empty_like(likelihoods[..., :1]),
        _shares(moves.sum(1)[:, None]),
    )
    for state, likelihood in enumerate(likelihoods):
        totals[state] = (joint := prior * likelihood).sum(axis=-1, keepdims=True)
        beliefs[state] = joint / totals[state]
        prior = beliefs[state] @ moves
    return beliefs, totals


@lru_cache(maxsize=2)
def _fitted(past: bytes, symbols: int) -> tuple[Floats, Floats]:
    """Of all the starts, the one with the least AIC: its moves, (1, hidden, hidden), and emissions."""
    codes: Ints = np.frombuffer(past, np.int64)
    rng, used = np.random.default_rng(0), (np.arange(SIZES.max()) < SIZES[:, None])[:, :, None]
    staying = (np.arange(len(SIZES)) % 2 * SIZES)[:, None, None] * np.eye(SIZES.max())  # in every other start
    moves = _shares((rng.exponential(size=staying.shape) + 2 * staying) * (pairs := used & used.mT))
    emissions = _shares(rng.exponential(size=(*used.shape[:2], symbols)) * used)
    for _ in range(ROUNDS):
        likelihoods = emissions.transpose(2, 0, 1)[codes, :, None]
        (beliefs, totals), later = _forward(moves, likelihoods), np.ones_like(likelihoods)
        likelihoods /= totals
        for state in range(len(codes) - 1, 0, -1):
            later[state - 1] = (likelihoods[state] * later[state]) @ moves.mT
        counts = np.einsum("tsi,tsj->sij", beliefs[:-1, :, 0], (likelihoods * later)[1:, :, 0]) * moves
        shown = (beliefs * later)[:, :, 0].transpose(1, 2, 0) @ np.eye(symbols)[codes]
        moves, emissions = _shares(counts + PRIOR * pairs), _shares(shown + PRIOR * used)
    best = np.argmax(np.log(totals).sum(axis=(0, 2, 3)) - SIZES * (SIZES + symbols - 2))
    return moves[[best]], emissions[best]


class BaumWelch(Baseline):
    """It is not told how many hidden states there are, and fits again whenever the past has grown by half."""

    name, label, colour = "baum_welch", "fitted hidden Markov model", "#117733"
    runs_on = ("symbols",)

    def predict(self, past: Observed) -> Prediction:
        if len(past) < FIRST_CHOICE:
            return np.bincount(past.codes, minlength=past.symbols) + 1.0
        moves, emissions = _fitted(settled(past).codes.astype(np.int64).tobytes(), past.symbols)
        belief = _forward(moves, emissions.T[past.codes[-FILTERED:], None, None])[0][-1]
        return (belief @ moves @ emissions)[0, 0]
