"""Measures of why a model's loss on a Markov chain levels off at a floor.

The first three functions say what the model's errors are made of. The last two say how much one past transition
weighs in a later prediction, by how far the prediction moves when ``edits.edit_transition`` changes that transition.

Predictions and true laws are probabilities of the next symbol, (states, symbols). The unigram and the bigram are
baselines. The unigram counts each symbol so far, and the bigram counts what has followed the last symbol.
"""

import numpy as np

from icldyn.arrays import Floats, Ints

LONGEST_MATCH = 5  # longer matches are rare, and count as this length


def bias_and_scatter(predicted: Floats, true: Floats, present: Ints) -> tuple[float, float]:
    """Split the predictions' mean squared Hellinger distance from the truth into a bias and a scatter.

    That distance is ½‖√predicted − √true‖², and is nearly the Bhattacharyya distance when it is small. ``present`` is
    (states,): the symbol after which each prediction was made.

    The bias comes from the mean error of all the predictions after one symbol. It includes the chain's own sampling
    error, since the frequencies of transitions in a finite chain differ from the true probabilities. The scatter is the
    rest: the predictions after one symbol differ from each other, although they all have the same true law.
    """
    errors = np.sqrt(predicted) - np.sqrt(true)
    mean_errors = np.zeros_like(errors)
    for symbol in np.unique(present):
        mean_errors[present == symbol] = errors[present == symbol].mean(axis=0)
    return _half_mean_square(mean_errors), _half_mean_square(errors - mean_errors)


def way_to_bigram(predicted: Floats, unigram: Floats, bigram: Floats) -> float:
    """Measure how far the predictions go from the unigram's (0) towards the bigram's (1).

    It is the least-squares fit of λ in predicted ≈ unigram + λ (bigram − unigram).
    """
    direction = bigram - unigram
    return float(np.sum((predicted - unigram) * direction) / np.sum(direction**2))


def blend_distance(way: float, unigram: Floats, bigram: Floats, true: Floats) -> float:
    """Give the mean squared Hellinger distance from the truth of a mixture of the unigram and the bigram.

    ``way`` is the bigram's weight in the mixture, as ``way_to_bigram`` fits it. It is clipped to [0, 1].
    """
    blend = unigram + np.clip(way, 0, 1) * (bigram - unigram)
    return _half_mean_square(np.sqrt(blend) - np.sqrt(true))


def _half_mean_square(errors: Floats) -> float:
    return float(np.square(errors).sum(axis=1).mean() / 2)


def states_after_edit(codes: Ints, edited_state: int, new_symbol: int) -> tuple[Ints, Ints]:
    """List the later states whose predictions show the edited transition's weight, and each state's match length.

    A state's match length is how many of the symbols just before it equal those just before the edited state, counting
    back to the first difference. For example, if 2 0 1 leads up to the edited state, then a state after 3 0 1 has a
    match length of 2. ``codes`` is the chain before the edit.

    Two kinds of state are left out. A state soon after the edit has the edited symbol among its own last symbols. A
    state that follows the old or the new symbol is also affected by the second transition that the edit alters.
    """
    old_symbol = codes[edited_state]
    states = np.arange(edited_state + LONGEST_MATCH + 1, len(codes))
    states = states[~np.isin(codes[states - 1], [old_symbol, new_symbol])]
    lags = np.arange(1, min(LONGEST_MATCH, edited_state) + 1)
    matches = codes[states[:, None] - lags] == codes[edited_state - lags]  # (states, lags)
    match_lengths = np.logical_and.accumulate(matches, axis=1).sum(axis=1)
    return states, match_lengths


def probability_moved(before: Floats, after: Floats, old_symbol: int, new_symbol: int) -> Floats:
    """Give the probability that the edit moves from the old symbol to the new one, in each prediction: (states,).

    It is the mean of what the new symbol gains and what the old symbol loses. For a predictor that averages n past
    outcomes, one of which is edited, it is 1 / n.
    """
    change = after - before
    return (change[:, new_symbol] - change[:, old_symbol]) / 2
