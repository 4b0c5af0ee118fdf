"""Fitting a surrogate to a model's predictions, by Bhattacharyya distance on the model's own bins."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.losses import SMALLEST
from icldyn.dynamics.pdfs import Bins
from icldyn.forecasters.forecast import Observed
from icldyn.forecasters.surrogates import RANGES, Pasts, Settings, Surrogate, blurred

MOST_ITERATIONS = 60


@dataclass(frozen=True)
class Predictions:
    """A distribution of each state of one series."""

    observed: Observed
    bins: Bins
    mass: Floats

    def at(self, states: Ints) -> "Predictions":
        """Only these, which rise, as states 0, 1 and so on."""
        bins, cells = self.bins, 10**self.bins.digits
        kept = np.isin(bins.state, states)
        start = np.searchsorted(states, bins.state[kept]) * cells + bins.start[kept] % cells
        return Predictions(self.observed, Bins(start, bins.size[kept], bins.digits), self.mass[kept])

    def distance(self, weights: Floats) -> Floats:
        """Of each from a row of (states, symbols)."""
        dense = np.zeros((len(weights), 10**self.bins.digits))
        dense[:, : weights.shape[1]] = weights
        return -np.log(np.clip(self.bins.total(np.sqrt(self.bins.gather(dense) * self.mass)), SMALLEST, 1))


def imitate(
    surrogate: Surrogate, models: Sequence[Predictions], window: tuple[int, int], rows: int
) -> dict[str, float]:
    """The settings that come nearest to these series' predictions, at about so many states of the window in all."""
    states = _spread(window, rows, len(models))
    pasts, targets = Pasts([(model.observed, states) for model in models]), [model.at(states) for model in models]

    def settings(logs: Floats) -> dict[str, float]:
        return dict(zip(surrogate.settings, np.exp(logs).tolist(), strict=True))

    def distance(logs: Floats) -> float:
        predicted = np.split(surrogate.predict(pasts, settings(logs)), len(targets))
        return float(np.mean([target.distance(part) for target, part in zip(targets, predicted, strict=True)]))

    first = np.log([RANGES[name][1] for name in surrogate.settings])
    bounds = np.log([RANGES[name][::2] for name in surrogate.settings])
    options = {"maxiter": MOST_ITERATIONS, "ftol": 1e-7, "eps": 1e-6}
    return settings(scipy.optimize.minimize(distance, first, method="L-BFGS-B", bounds=bounds, options=options).x)


def fit_blur(models: Sequence[Predictions], truths: Sequence[Floats], window: tuple[int, int], rows: int) -> float:
    """The one blur of the true law that comes nearest to the same predictions: the control on a surrogate."""
    states = _spread(window, rows, len(models))
    pairs = [(model.at(states), truth[states]) for model, truth in zip(models, truths, strict=True)]

    def distance(log: float) -> float:
        return float(np.mean([model.distance(blurred(truth, np.exp(log), model.observed)) for model, truth in pairs]))

    grid = np.linspace(np.log(0.001), np.log(5), 12)  # below a bin the distance is flat, which would stall a search
    best = min(grid, key=distance)
    return float(np.exp(scipy.optimize.minimize_scalar(distance, bounds=(best - 0.8, best + 0.8)).x))


def _spread(window: tuple[int, int], rows: int, series: int) -> Ints:
    return np.unique(np.linspace(max(window[0], 1), window[1] - 1, -(-rows // series)).astype(int))


def predictions_of(surrogate: Surrogate, settings: Settings, observed: Observed) -> Floats:
    """(states, symbols). State 0 gets a uniform law."""
    later = surrogate.predict(Pasts([(observed, np.arange(1, len(observed)))]), settings)
    return np.vstack([np.full(observed.symbols, 1 / observed.symbols), later])
