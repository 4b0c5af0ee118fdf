"""Forms of loss against context, and how well each predicts contexts longer than it was fitted on.

Each is a least-squares fit of log loss. A floor or a break is found on a grid, so that no fit can fail to converge.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.fits import LogLogFit, bin_context, context_bins

FEWEST_BINS = 8  # so that the shortest fit has as many points as the broken law has parameters
GRID = 100
PRIOR_DRAWS = 100_000

# From the contexts and losses to fit, and the contexts to predict, to the predicted losses.
Form = Callable[[Floats, Floats, Floats], Floats]


def _line(x: Floats, y: Floats, at: Floats, weights: Floats) -> Floats:
    """Weighted least squares along the last axis, evaluated at ``at``."""
    weights = weights / weights.sum(axis=-1, keepdims=True)
    centre, level = ((weights * values).sum(axis=-1, keepdims=True) for values in (x, y))
    covariance, variance = ((weights * (x - centre) * z).sum(axis=-1, keepdims=True) for z in (y, x))
    return level + covariance / variance * (at - centre)


def _best(candidates: Floats, loss: Floats) -> Floats:
    """Each row holds a candidate's losses at the fitted contexts, and then at those to predict."""
    misfit = np.square(np.log(candidates[:, : len(loss)] / loss)).sum(axis=1)
    return candidates[misfit.argmin(), len(loss) :]


def power_law(context: Floats, loss: Floats, at: Floats) -> Floats:
    """a·t^α."""
    return np.exp(_line(np.log(context), np.log(loss), np.log(at), np.ones(len(loss))))


def exponential(context: Floats, loss: Floats, at: Floats) -> Floats:
    """a·exp(−t/τ)."""
    return np.exp(_line(context, np.log(loss), at, np.ones(len(loss))))


def over_a_floor(context: Floats, loss: Floats, at: Floats) -> Floats:
    """c + a·t^α, with c from 0 to just under the least loss. The weights turn errors of log(loss − c) into log loss."""
    floors = loss.min() * np.arange(GRID)[:, None] / GRID
    excess = _line(np.log(context), np.log(loss - floors), np.log(np.r_[context, at]), (1 - floors / loss) ** 2)
    return _best(floors + np.exp(excess), loss)


def broken(context: Floats, loss: Floats, at: Floats) -> Floats:
    """Two power laws that meet, with the break at least two points from the end."""
    x = np.log(np.r_[context, at])
    breaks = np.linspace(x[min(2, len(loss) - 3)], x[len(loss) - 3], GRID)[:, None]
    terms = np.stack(np.broadcast_arrays(1.0, x, np.maximum(x - breaks, 0)), axis=-1)  # (breaks, contexts, 3)
    seen = terms[:, : len(loss)]
    coefficients = np.linalg.solve(seen.mT @ seen, seen.mT @ np.log(loss)[:, None])
    return _best(np.exp(terms @ coefficients)[..., 0], loss)


def ideal_over_a_floor(context: Floats, loss: Floats, at: Floats, symbols: int) -> Floats:
    """c + a / (t + t₀): a multiple of the ideal learner's loss on chains of so many symbols, above a floor c ≥ 0.

    Only c and a are fitted, so it has as many parameters as a power law.
    """
    falling = 1 / (np.r_[context, at] + head_start(symbols))
    shares = np.linspace(0, 1, 10 * GRID + 1)[:, None]  # of the floor, in the loss at the last fitted context
    shapes = shares + (1 - shares) * falling / falling[len(loss) - 1]
    heights = np.exp(np.log(loss / shapes[:, : len(loss)]).mean(axis=1, keepdims=True))
    return _best(heights * shapes, loss)


@cache
def head_start(symbols: int) -> float:
    """Give t₀, the number of states that the prior of a chain with k symbols is worth. For four symbols it is 29.

    After t states, the ideal learner's Bhattacharyya distance tends to k(k − 1) / 8t. With t + t₀ in place of t, that
    curve also starts at the right height: the mean distance from a row of the prior to equal probabilities.
    """
    rows = np.random.default_rng(0).uniform(size=(PRIOR_DRAWS, symbols))
    rows /= rows.sum(axis=1, keepdims=True)
    first_loss = -np.log(np.sqrt(rows / symbols).sum(axis=1)).mean()
    return float(symbols * (symbols - 1) / 8 / first_loss)


# The forms that suit any system.
FORMS: dict[str, Form] = {
    "power law": power_law,
    "power law over a floor": over_a_floor,
    "broken power law": broken,
    "exponential": exponential,
}


@cache
def _bins(states: int) -> tuple[Ints, Ints, Floats]:
    ranges = context_bins(*LogLogFit().window(states))
    starts, stops = np.array(ranges, int).reshape(-1, 2).T
    return starts, stops, np.array([bin_context(*pair) for pair in ranges])


def binned(curves: Floats) -> tuple[Floats, Floats]:
    """The contexts and mean losses of the log-log fit's bins. ``curves`` is (runs, states)."""
    starts, stops, contexts = _bins(curves.shape[1])
    mean = curves.mean(axis=0)
    return contexts, np.add.reduceat(mean[: stops[-1]], starts) / (stops - starts) if len(starts) else contexts


def cuts(bins: int) -> range:
    """How many bins each fit sees: half of them, and then two more at a time."""
    return range(bins // 2, bins - 1, 2) if bins >= FEWEST_BINS else range(0)


def prediction_error(form: Form, curves: Floats) -> float:
    """The RMS log ratio of predicted to measured loss, over every cut and all the bins past it."""
    context, loss = binned(curves)
    if not cuts(len(loss)) or not (np.isfinite(loss) & (loss > 0)).all():
        return np.nan
    errors = [np.log(form(context[:cut], loss[:cut], context[cut:]) / loss[cut:]) for cut in cuts(len(loss))]
    return float(np.sqrt(np.mean(np.concatenate(errors) ** 2)))
