"""Functional forms of the loss against the context t, and a test of how well each form extrapolates.

A form is a function ``form(context, loss, at)``. It is fitted to the ``loss`` measured at each ``context``, and returns
the losses that it predicts at the contexts ``at``. Each fit is least squares on the log of the loss. A floor or a break
is chosen from a grid of candidates, so that no fit can fail to converge.

A bin here is a range of states, as in ``fits``.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.fits import LogLogFit, bin_context, context_bins

FEWEST_BINS = 8  # the shortest fit sees half of the bins, and the broken power law has four parameters
CANDIDATES = 100  # floors or breaks on a grid
PRIOR_DRAWS = 100_000  # rows of a transition matrix, to estimate the ideal learner's first loss

Form = Callable[[Floats, Floats, Floats], Floats]


def _fit_line(x: Floats, y: Floats, at: Floats, weights: Floats) -> Floats:
    """Fit a straight line by weighted least squares along the last axis, and evaluate the line at ``at``."""
    weights = weights / weights.sum(axis=-1, keepdims=True)
    mean_x = (weights * x).sum(axis=-1, keepdims=True)
    mean_y = (weights * y).sum(axis=-1, keepdims=True)
    covariance = (weights * (x - mean_x) * y).sum(axis=-1, keepdims=True)
    variance = (weights * (x - mean_x) * x).sum(axis=-1, keepdims=True)
    return mean_y + covariance / variance * (at - mean_x)


def _predict_by_best(candidates: Floats, loss: Floats) -> Floats:
    """Give the predictions of the candidate curve that fits ``loss`` best.

    A row of ``candidates`` holds one curve: first at the fitted contexts, and then at the contexts to predict.
    """
    fitted = candidates[:, : len(loss)]
    misfit = np.square(np.log(fitted / loss)).sum(axis=1)
    return candidates[misfit.argmin(), len(loss) :]


def power_law(context: Floats, loss: Floats, at: Floats) -> Floats:
    """Fit a·t^α."""
    return np.exp(_fit_line(np.log(context), np.log(loss), np.log(at), np.ones(len(loss))))


def exponential(context: Floats, loss: Floats, at: Floats) -> Floats:
    """Fit a·exp(−t/τ)."""
    return np.exp(_fit_line(context, np.log(loss), at, np.ones(len(loss))))


def over_a_floor(context: Floats, loss: Floats, at: Floats) -> Floats:
    """Fit c + a·t^α, a power law plus a floor c. The floor lies between 0 and just under the smallest loss."""
    floors = loss.min() * np.arange(CANDIDATES)[:, None] / CANDIDATES
    # An error e in log(loss − c) is an error of about e·(1 − c / loss) in log(loss), which is what the fit minimises.
    weights = (1 - floors / loss) ** 2
    log_excess = _fit_line(np.log(context), np.log(loss - floors), np.log(np.r_[context, at]), weights)
    return _predict_by_best(floors + np.exp(log_excess), loss)


def broken_power_law(context: Floats, loss: Floats, at: Floats) -> Floats:
    """Fit two power laws that meet at a break. At least two of the fitted points lie after the break."""
    log_context = np.log(np.r_[context, at])
    last_break = len(loss) - 3
    first_break = min(2, last_break)
    breaks = np.linspace(log_context[first_break], log_context[last_break], CANDIDATES)[:, None]
    past_break = np.maximum(log_context - breaks, 0)
    terms = np.stack(np.broadcast_arrays(1.0, log_context, past_break), axis=-1)  # (breaks, contexts, 3)
    fitted_terms = terms[:, : len(loss)]
    coefficients = np.linalg.solve(fitted_terms.mT @ fitted_terms, fitted_terms.mT @ np.log(loss)[:, None])
    return _predict_by_best(np.exp(terms @ coefficients)[..., 0], loss)


def ideal_over_a_floor(context: Floats, loss: Floats, at: Floats, symbols: int) -> Floats:
    """Fit c + a / (t + t₀): a floor c ≥ 0, plus a multiple of the ideal learner's loss on chains of so many symbols.

    t₀ is ``head_start(symbols)``. Only c and a are fitted, so this form has as many parameters as a power law.
    """
    ideal_loss = 1 / (np.r_[context, at] + head_start(symbols))
    # A candidate is the floor's share of the loss at the last fitted context. That fixes the curve up to a factor.
    floor_shares = np.linspace(0, 1, 10 * CANDIDATES + 1)[:, None]
    shapes = floor_shares + (1 - floor_shares) * ideal_loss / ideal_loss[len(loss) - 1]
    factors = np.exp(np.log(loss / shapes[:, : len(loss)]).mean(axis=1, keepdims=True))
    return _predict_by_best(factors * shapes, loss)


@cache
def head_start(symbols: int) -> float:
    """Give t₀, the number of states that the prior of a chain with k symbols is worth. For four symbols it is 29.

    After t states, the ideal learner's Bhattacharyya distance tends to k(k − 1) / (8t). With t + t₀ in place of t,
    that curve also starts at the right height. The ideal learner first predicts equal probabilities, so that height is
    the mean distance from equal probabilities to a row of a transition matrix drawn from the prior. The prior is how
    ``MarkovChain`` draws a row: k uniform draws, divided by their sum.
    """
    rows = np.random.default_rng(0).uniform(size=(PRIOR_DRAWS, symbols))
    rows /= rows.sum(axis=1, keepdims=True)
    first_loss = -np.log(np.sqrt(rows / symbols).sum(axis=1)).mean()
    return float(symbols * (symbols - 1) / 8 / first_loss)


# The forms that suit any system, by the labels that figures give them.
FORMS: dict[str, Form] = {
    "power law": power_law,
    "power law over a floor": over_a_floor,
    "broken power law": broken_power_law,
    "exponential": exponential,
}


@cache
def _log_log_bins(states: int) -> tuple[Ints, Ints, Floats]:
    """Give the start, the stop and the context of each bin that ``LogLogFit`` uses on a curve of so many states."""
    bins = context_bins(*LogLogFit().window(states))
    starts, stops = np.array(bins, int).reshape(-1, 2).T
    contexts = np.array([bin_context(start, stop) for start, stop in bins])
    return starts, stops, contexts


def binned(curves: Floats) -> tuple[Floats, Floats]:
    """Average losses of (runs, states) in the bins of ``LogLogFit``. Give each bin's context, and its mean loss."""
    starts, stops, contexts = _log_log_bins(curves.shape[1])
    if not len(contexts):
        return contexts, np.empty(0)
    mean_curve = curves.mean(axis=0)
    return contexts, np.add.reduceat(mean_curve[: stops[-1]], starts) / (stops - starts)


def cuts(bins: int) -> range:
    """List where a curve of so many bins is cut. A form is fitted to the bins before a cut, and predicts the rest.

    The first cut is in the middle, and each further cut is two bins later. A curve that is too short has no cuts.
    """
    if bins < FEWEST_BINS:
        return range(0)
    return range(bins // 2, bins - 1, 2)


def prediction_error(form: Form, curves: Floats) -> float:
    """Measure how well a form extrapolates: the root mean square of log(predicted loss ÷ measured loss).

    The mean is over every cut, and all the bins after that cut. It is NaN if the curve is too short, or if the mean
    loss in some bin is not positive and finite.
    """
    context, loss = binned(curves)
    if not cuts(len(loss)) or not (np.isfinite(loss) & (loss > 0)).all():
        return np.nan
    errors = []
    for cut in cuts(len(loss)):
        predicted = form(context[:cut], loss[:cut], context[cut:])
        errors.append(np.log(predicted / loss[cut:]))
    return float(np.sqrt(np.mean(np.concatenate(errors) ** 2)))
