"""A hidden Markov model, fitted to the past by the Baum-Welch algorithm. It predicts by the forward algorithm.

Models of several sizes are fitted from random starts, as one batch. Each is padded with zeros to the largest size.
In a shape, "states" counts the steps of the series, and "hidden" counts the hidden states.

transitions  (starts, hidden, hidden): the probability of each next hidden state.
emissions    (starts, hidden, symbols): the probability that a hidden state shows each symbol.
likelihoods  (states, starts, 1, hidden): the probability that each hidden state shows the observed symbol.
"""

from functools import lru_cache

import numpy as np

from icldyn.arrays import Floats, Ints
from icldyn.forecasters.forecast import ObservedCodes, Prediction
from icldyn.forecasters.forecaster import Baseline
from icldyn.forecasters.tuned import FIRST_CHOICE, past_at_last_choice

SIZES = np.array([1, 2, 2, 3, 3, 3, 4, 4, 4, 4, 4, 4, 6, 6, 6, 8, 8, 8])  # the hidden states of each random start
# Masks of the entries that are not padding.
IS_HIDDEN_STATE = (np.arange(SIZES.max()) < SIZES[:, None])[:, :, None]  # (starts, hidden, 1)
IS_TRANSITION = IS_HIDDEN_STATE & IS_HIDDEN_STATE.mT  # (starts, hidden, hidden)

ITERATIONS = 60
PRIOR_COUNT = 0.2  # added to every expected count of a transition or an emission
FILTERED_STATES = 100  # a prediction runs the forward algorithm over only so many of the latest states


def _normalise(weights: Floats) -> Floats:
    """Make each row sum to 1. A row of padding stays 0."""
    return weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1e-300)


def _forward(transitions: Floats, likelihoods: Floats) -> tuple[Floats, Floats]:
    """Run the forward algorithm, and give two arrays.

    The first is the belief about each hidden state, given the symbols up to it: (states, starts, 1, hidden). The second
    is the probability of each observed symbol, given the symbols before it: (states, starts, 1, 1).
    """
    beliefs = np.empty_like(likelihoods)
    symbol_probabilities = np.empty_like(likelihoods[..., :1])
    prior = _normalise(transitions.sum(1)[:, None])  # one step after a uniform distribution
    for state, likelihood in enumerate(likelihoods):
        joint = prior * likelihood
        symbol_probabilities[state] = joint.sum(axis=-1, keepdims=True)
        beliefs[state] = joint / symbol_probabilities[state]
        prior = beliefs[state] @ transitions
    return beliefs, symbol_probabilities


def _random_starts(symbols: int) -> tuple[Floats, Floats]:
    """Draw the transitions and emissions of each start. In every second start, a hidden state tends to persist."""
    rng = np.random.default_rng(0)
    is_persistent = np.arange(len(SIZES)) % 2 == 1
    diagonals = np.where(is_persistent, 2 * SIZES, 0)[:, None, None] * np.eye(SIZES.max())
    transitions = _normalise((rng.exponential(size=diagonals.shape) + diagonals) * IS_TRANSITION)
    emissions = _normalise(rng.exponential(size=(len(SIZES), SIZES.max(), symbols)) * IS_HIDDEN_STATE)
    return transitions, emissions


def _reestimate(transitions: Floats, emissions: Floats, codes: Ints) -> tuple[Floats, Floats, Floats]:
    """Do one iteration of Baum-Welch. Give the new transitions and emissions, and the old ones' log-likelihoods."""
    likelihoods = emissions.transpose(2, 0, 1)[codes, :, None]
    beliefs, symbol_probabilities = _forward(transitions, likelihoods)
    log_likelihoods = np.log(symbol_probabilities).sum(axis=(0, 2, 3))

    # The backward pass is scaled by the symbols' probabilities, as the forward pass is, so that it cannot underflow.
    backward = np.ones_like(likelihoods)
    likelihoods /= symbol_probabilities
    for state in range(len(codes) - 1, 0, -1):
        backward[state - 1] = (likelihoods[state] * backward[state]) @ transitions.mT

    transition_counts = np.einsum("tsi,tsj->sij", beliefs[:-1, :, 0], (likelihoods * backward)[1:, :, 0]) * transitions
    one_hot_symbols = np.eye(emissions.shape[-1])[codes]
    emission_counts = (beliefs * backward)[:, :, 0].transpose(1, 2, 0) @ one_hot_symbols
    return (
        _normalise(transition_counts + PRIOR_COUNT * IS_TRANSITION),
        _normalise(emission_counts + PRIOR_COUNT * IS_HIDDEN_STATE),
        log_likelihoods,
    )


@lru_cache(maxsize=2)
def _fit(code_bytes: bytes, symbols: int) -> tuple[Floats, Floats]:
    """Fit every start, and keep the model with the lowest Akaike information criterion (AIC).

    Give its transitions, (1, hidden, hidden), and its emissions, (hidden, symbols). The codes come as bytes of int64,
    because the cache cannot hash an array.
    """
    codes: Ints = np.frombuffer(code_bytes, np.int64)
    transitions, emissions = _random_starts(symbols)
    for _ in range(ITERATIONS):
        transitions, emissions, log_likelihoods = _reestimate(transitions, emissions, codes)
    free_parameters = SIZES * (SIZES - 1) + SIZES * (symbols - 1)
    best = np.argmax(log_likelihoods - free_parameters)
    return transitions[[best]], emissions[best]


class BaumWelch(Baseline):
    """A hidden Markov model that is not told how many hidden states there are.

    It is fitted again whenever the past has grown by half. Until its first fit, it is a unigram with add-one smoothing.
    """

    name = "baum_welch"
    label = "fitted hidden Markov model"
    colour = "#117733"
    runs_on = ("symbols",)

    def predict(self, past: ObservedCodes) -> Prediction:
        if len(past) < FIRST_CHOICE:
            return np.bincount(past.codes, minlength=past.symbols) + 1.0
        fitted_codes = past_at_last_choice(past).codes
        transitions, emissions = _fit(fitted_codes.astype(np.int64).tobytes(), past.symbols)
        likelihoods = emissions.T[past.codes[-FILTERED_STATES:], None, None]
        beliefs, _ = _forward(transitions, likelihoods)
        return (beliefs[-1] @ transitions @ emissions)[0, 0]
