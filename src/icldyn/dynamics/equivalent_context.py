"""The context at which the ideal learner has the loss that a model has. Losses are (series, states)."""

import numpy as np
import scipy

from icldyn.arrays import Floats
from icldyn.dynamics.fits import bin_context, context_bins

SMALLEST = 1e-300  # a loss of zero is raised to this, so that it has a logarithm
SAME = 1e-9  # two logarithms this close differ only by the rounding of floats


def equivalent_contexts(model: Floats, ideal: Floats, ranges: list[tuple[int, int]]) -> Floats:
    """Give the equivalent context of the model's mean loss in each range of states, with its interval: (ranges, 3).

    Row i of ``model`` and of ``ideal`` are of the same series. The 95% interval ends at the nearest contexts at
    which a paired jackknife tells the two losses apart, and is NaN for one series. A context is 0 where the ideal
    learner does better from its first prediction on, and infinite where it never does as well.
    """
    bins = context_bins(1, ideal.shape[1])
    log_contexts = np.log([bin_context(*pair) for pair in bins])
    of_model, of_ideal = _means(model, ranges), _means(ideal, bins)
    gaps = _falling(log_contexts, _log(of_ideal.mean(axis=0))) - _log(of_model.mean(axis=0))[:, None]  # (ranges, bins)
    found = np.full((len(ranges), 3), np.nan)
    found[:, 0] = [_crossing(log_contexts, gap) for gap in gaps]
    if len(model) > 1:
        margins = _margins(of_model, of_ideal)
        found[:, 1] = [_crossing(log_contexts, np.maximum.accumulate(gap[::-1])[::-1]) for gap in gaps - margins]
        found[:, 2] = [_crossing(log_contexts, np.minimum.accumulate(gap)) for gap in gaps + margins]
    return found


def _means(losses: Floats, ranges: list[tuple[int, int]]) -> Floats:
    return np.stack([losses[:, start:stop].mean(axis=1) for start, stop in ranges], axis=1)


def _log(losses: Floats) -> Floats:
    return np.log(np.maximum(losses, SMALLEST))


def _falling(log_contexts: Floats, log_losses: Floats) -> Floats:
    """Smooth a curve so that it never rises: each pool of an isotonic regression stands at its centre."""
    fit = scipy.optimize.isotonic_regression(log_losses, increasing=False)
    starts = fit.blocks[:-1]
    centres = np.add.reduceat(log_contexts, starts) / np.diff(fit.blocks)
    return np.interp(log_contexts, centres, fit.x[starts])


def _margins(of_model: Floats, of_ideal: Floats) -> Floats:
    """(ranges, bins): half the width of the jackknife-t interval of the log ratio of each two mean losses."""
    others = len(of_model) - 1
    model, ideal = (_log((means.sum(axis=0) - means) / others) for means in (of_model, of_ideal))
    variance = others * (ideal[:, None, :] - model[:, :, None]).var(axis=0)
    return scipy.special.stdtrit(others, 0.975) * np.sqrt(variance)


def _crossing(log_contexts: Floats, gap: Floats) -> float:
    """Find the context at which a gap that never rises comes down to zero."""
    if gap[0] < -SAME:
        return 0.0
    if gap[-1] > SAME:
        return np.inf
    reached = int(np.argmax(gap <= SAME))
    either_side = [reached, max(reached - 1, 0)]
    return float(np.exp(np.interp(0, gap[either_side], log_contexts[either_side])))
