"""What the errors of some predictions of a Markov chain are made of, and how one edited transition moves them.

Predictions and true rows are probabilities of the next symbol, (states, symbols).
"""

import numpy as np

from icldyn.arrays import Floats, Ints

LONGEST_MATCH = 5  # longer matches are rare, and are counted with this one


def bias_and_scatter(predicted: Floats, true: Floats, present: Ints) -> tuple[float, float]:
    """Split the mean squared Hellinger distance in two. When small, it is nearly the Bhattacharyya distance.

    The distance is ½‖√predicted − √true‖². The bias is that of the mean error after each ``present`` symbol, which
    includes the chain's own sampling error. The scatter is the rest: how the predictions after one symbol differ
    from each other, though the truth is the same for all of them.
    """
    errors = np.sqrt(predicted) - np.sqrt(true)
    offsets = np.zeros_like(errors)
    for symbol in np.unique(present):
        offsets[present == symbol] = errors[present == symbol].mean(axis=0)
    return _half_mean_square(offsets), _half_mean_square(errors - offsets)


def _half_mean_square(errors: Floats) -> float:
    return float(np.square(errors).sum(axis=1).mean() / 2)


def way_to_bigram(predicted: Floats, unigram: Floats, bigram: Floats) -> float:
    """Fit λ in predicted ≈ unigram + λ (bigram − unigram), by least squares."""
    direction = bigram - unigram
    return float(np.sum((predicted - unigram) * direction) / np.sum(direction**2))


def blend_distance(way: float, unigram: Floats, bigram: Floats, true: Floats) -> float:
    """Give the mean squared Hellinger distance of the predictions that go this share of the way to the bigram."""
    blend = unigram + np.clip(way, 0, 1) * (bigram - unigram)
    return _half_mean_square(np.sqrt(blend) - np.sqrt(true))


def states_after_edit(codes: Ints, edited_state: int, new_symbol: int) -> tuple[Ints, Ints]:
    """List the later states whose predictions show the edited transition's weight, and the match of each.

    A state's match is the number of symbols just before it that are also just before the edited state. Two kinds of
    state are left out. Those soon after the edit have the edited symbol among their own last symbols. Those that
    follow the old or the new symbol also feel the second transition that the edit alters.
    """
    states = np.arange(edited_state + LONGEST_MATCH + 1, len(codes))
    states = states[~np.isin(codes[states - 1], [codes[edited_state], new_symbol])]
    lags = np.arange(1, min(LONGEST_MATCH, edited_state) + 1)
    agrees = codes[states[:, None] - lags] == codes[edited_state - lags]
    return states, agrees.cumprod(axis=1).sum(axis=1)


def probability_moved(before: Floats, after: Floats, old_symbol: int, new_symbol: int) -> Floats:
    """Average what the new symbol gains and what the old one loses. For an average of n outcomes, it is 1 / n."""
    change = after - before
    return (change[:, new_symbol] - change[:, old_symbol]) / 2
