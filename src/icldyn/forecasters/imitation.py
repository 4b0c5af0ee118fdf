"""Fitting a surrogate to a language model's predictions.

A fit minimises the mean Bhattacharyya distance from the model's predictions, on the model's own bins. A bin is one
cell, or a run of cells that share their first digits, where the model's later digits were not read. The true law plays
no part in a surrogate's fit.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.losses import SMALLEST
from icldyn.dynamics.pdfs import Bins
from icldyn.forecasters.forecast import ObservedCodes
from icldyn.forecasters.surrogates import RANGES, Pasts, Settings, Surrogate, blurred

OPTIMISER_OPTIONS = {"maxiter": 60, "ftol": 1e-7, "eps": 1e-6}
LOG_BLUR_GRID = np.linspace(np.log(0.001), np.log(5), 12)
LOG_BLUR_BRACKET = 0.8  # just over one step of that grid


@dataclass(frozen=True)
class Predictions:
    """A model's predicted distributions of the states of one series."""

    observed: ObservedCodes
    bins: Bins
    mass: Floats  # the probability of each bin

    def at(self, states: Ints) -> "Predictions":
        """Keep the predictions of these states, which are in rising order, and renumber them from 0."""
        cells = 10**self.bins.digits  # a bin's start is its state · cells + its first code
        kept = np.isin(self.bins.state, states)
        new_state = np.searchsorted(states, self.bins.state[kept])
        start = new_state * cells + self.bins.start[kept] % cells
        return Predictions(self.observed, Bins(start, self.bins.size[kept], self.bins.digits), self.mass[kept])

    def distance(self, weights: Floats) -> Floats:
        """Give each prediction's Bhattacharyya distance from its row of ``weights``, which is (states, codes)."""
        on_cells = np.zeros((len(weights), 10**self.bins.digits))
        on_cells[:, : weights.shape[1]] = weights
        overlap = self.bins.total(np.sqrt(self.bins.gather(on_cells) * self.mass))
        return -np.log(np.clip(overlap, SMALLEST, 1))


def imitate(
    surrogate: Surrogate, models: Sequence[Predictions], window: tuple[int, int], rows: int
) -> dict[str, float]:
    """Find the settings with which a surrogate comes nearest to a model's predictions.

    Args:
        surrogate: the surrogate to fit.
        models: one model's predictions, with an entry for each series.
        window: the start and stop of the states to fit.
        rows: about how many predictions to fit, in all series together.
    """
    states = _evenly_spaced_states(window, rows, len(models))
    pasts = Pasts([(predictions.observed, states) for predictions in models])
    targets = [predictions.at(states) for predictions in models]

    def settings_from(log_settings: Floats) -> dict[str, float]:
        return dict(zip(surrogate.settings, np.exp(log_settings).tolist(), strict=True))

    def mean_distance(log_settings: Floats) -> float:
        by_series = np.split(surrogate.predict(pasts, settings_from(log_settings)), len(targets))
        return float(np.mean([target.distance(weights) for target, weights in zip(targets, by_series, strict=True)]))

    # Every setting is positive, so the search is over their logarithms.
    initial = np.log([RANGES[name].initial for name in surrogate.settings])
    bounds = np.log([(RANGES[name].least, RANGES[name].greatest) for name in surrogate.settings])
    result = scipy.optimize.minimize(
        mean_distance, initial, method="L-BFGS-B", bounds=bounds, options=OPTIMISER_OPTIONS
    )
    return settings_from(result.x)


def fit_blur(models: Sequence[Predictions], truths: Sequence[Floats], window: tuple[int, int], rows: int) -> float:
    """Find the amount of blur with which the true law comes nearest to a model's predictions.

    The blurred law is the control for the surrogates. If a model has learnt the law and only blurs it, its predictions
    are nearer to the blurred law than to a surrogate. Each of ``truths`` is one series' true laws, (states, codes). The
    other arguments are those of ``imitate``.
    """
    states = _evenly_spaced_states(window, rows, len(models))
    targets = [predictions.at(states) for predictions in models]
    true_laws = [truth[states] for truth in truths]

    def mean_distance(log_amount: float) -> float:
        distances = [
            target.distance(blurred(laws, np.exp(log_amount), target.observed))
            for target, laws in zip(targets, true_laws, strict=True)
        ]
        return float(np.mean(distances))

    # A blur much narrower than a cell changes nothing, which would stall a search. So a grid is searched first.
    best_on_grid = min(LOG_BLUR_GRID, key=mean_distance)
    bounds = (best_on_grid - LOG_BLUR_BRACKET, best_on_grid + LOG_BLUR_BRACKET)
    return float(np.exp(scipy.optimize.minimize_scalar(mean_distance, bounds=bounds).x))


def _evenly_spaced_states(window: tuple[int, int], rows: int, series: int) -> Ints:
    """Choose the states to fit in each series, so that all the series together give about ``rows`` predictions."""
    start, stop = window
    states_per_series = math.ceil(rows / series)
    return np.unique(np.linspace(max(start, 1), stop - 1, states_per_series).astype(int))


def predictions_of(surrogate: Surrogate, settings: Settings, observed: ObservedCodes) -> Floats:
    """Predict every state of a series with a surrogate: (states, codes). State 0 gets a uniform distribution."""
    first = np.full(observed.symbols, 1 / observed.symbols)
    later = surrogate.predict(Pasts([(observed, np.arange(1, len(observed)))]), settings)
    return np.vstack([first, later])
