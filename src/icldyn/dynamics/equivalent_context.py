"""The equivalent context of a model's loss: how many states the ideal learner needs to reach that loss.

The ideal learner knows the system's family, and infers the parameters from the series. A bin here is a range of states.
"""

import numpy as np
import scipy

from icldyn.arrays import Floats
from icldyn.dynamics.fits import bin_context, context_bins

SMALLEST_LOSS = 1e-300  # a loss of zero is raised to this, so that it has a logarithm
NEGLIGIBLE_GAP = 1e-9  # two logarithms this close differ only by the rounding of floats


def equivalent_contexts(model: Floats, ideal: Floats, ranges: list[tuple[int, int]]) -> Floats:
    """Find the equivalent context of the model's mean loss in each range of states.

    Args:
        model: the model's losses, (series, states).
        ideal: the ideal learner's losses on the same series, (series, states).
        ranges: each range's first state, and the state after its last.

    Returns:
        (ranges, 3): the equivalent context, and the two ends of its 95% confidence interval. The ends are the nearest
        contexts at which a paired jackknife tells the two losses apart, and are NaN if there is only one series.
        A context is 0 if the ideal learner does better from its first prediction on, and infinite if the ideal learner
        never does as well as the model.
    """
    bins = context_bins(1, ideal.shape[1])
    log_contexts = np.log([bin_context(start, stop) for start, stop in bins])
    model_means = _range_means(model, ranges)
    ideal_means = _range_means(ideal, bins)
    ideal_curve = _non_increasing(log_contexts, _log_loss(ideal_means.mean(axis=0)))
    # (ranges, bins): positive at the contexts where the ideal learner is still worse than the model
    gaps = ideal_curve - _log_loss(model_means.mean(axis=0))[:, None]

    contexts = np.full((len(ranges), 3), np.nan)
    contexts[:, 0] = [_zero_crossing(log_contexts, gap) for gap in gaps]
    if len(model) > 1:
        margins = _jackknife_margins(model_means, ideal_means)
        # With its margin, a gap may cross zero more than once. The lower end is the last context at which the ideal
        # learner is clearly worse, and the upper end is the first at which it is clearly better.
        largest_from_here_on = np.maximum.accumulate((gaps - margins)[:, ::-1], axis=1)[:, ::-1]
        smallest_so_far = np.minimum.accumulate(gaps + margins, axis=1)
        contexts[:, 1] = [_zero_crossing(log_contexts, gap) for gap in largest_from_here_on]
        contexts[:, 2] = [_zero_crossing(log_contexts, gap) for gap in smallest_so_far]
    return contexts


def _range_means(losses: Floats, ranges: list[tuple[int, int]]) -> Floats:
    """Average each series' losses over each range of states: (series, ranges)."""
    return np.stack([losses[:, start:stop].mean(axis=1) for start, stop in ranges], axis=1)


def _log_loss(losses: Floats) -> Floats:
    return np.log(np.maximum(losses, SMALLEST_LOSS))


def _non_increasing(log_contexts: Floats, log_losses: Floats) -> Floats:
    """Smooth a curve so that it never rises.

    Isotonic regression gives a staircase. The smoothed curve joins the centres of its steps by straight lines.
    """
    staircase = scipy.optimize.isotonic_regression(log_losses, increasing=False)
    step_starts = staircase.blocks[:-1]
    step_centres = np.add.reduceat(log_contexts, step_starts) / np.diff(staircase.blocks)
    return np.interp(log_contexts, step_centres, staircase.x[step_starts])


def _jackknife_margins(model_means: Floats, ideal_means: Floats) -> Floats:
    """Give half the width of the 95% jackknife-t interval of each gap in log loss: (ranges, bins)."""
    degrees = len(model_means) - 1

    def leave_one_out(means: Floats) -> Floats:
        """Row i is the log of the mean loss of all series but series i."""
        return _log_loss((means.sum(axis=0) - means) / degrees)

    gaps = leave_one_out(ideal_means)[:, None, :] - leave_one_out(model_means)[:, :, None]
    variance = degrees * gaps.var(axis=0)
    return scipy.special.stdtrit(degrees, 0.975) * np.sqrt(variance)


def _zero_crossing(log_contexts: Floats, gap: Floats) -> float:
    """Find the context at which a gap that never rises comes down to zero."""
    if gap[0] < -NEGLIGIBLE_GAP:
        return 0.0
    if gap[-1] > NEGLIGIBLE_GAP:
        return np.inf
    first_at_zero = int(np.argmax(gap <= NEGLIGIBLE_GAP))
    either_side = [first_at_zero, max(first_at_zero - 1, 0)]  # backwards, since np.interp needs the gaps to rise
    return float(np.exp(np.interp(0, gap[either_side], log_contexts[either_side])))
