"""The paper's neural AR1: a 64-32-16 network from a state to the mean and σ of the next, trained by Gaussian NLL."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.ahead import Ahead
from icldyn.dynamics.laws import Gaussian
from icldyn.forecasters.forecast import VAGUE, Forecast, Normal, Observed
from icldyn.forecasters.forecaster import Baseline, roll_out

FIRST_CONTEXT = 10  # with fewer than two pairs to stop by, σ collapses


def context_lengths(states: int, per_decade: int) -> Ints:
    lengths = np.unique(np.rint(10 ** (np.arange(4 * per_decade + 1) / per_decade)).astype(int))
    return lengths[(lengths >= FIRST_CONTEXT) & (lengths < states)]


@dataclass
class NeuralAR1(Baseline):
    """A fresh copy is trained at each of some log-spaced contexts, and predicts the states up to the next."""

    name, label, colour = "neural_ar1", "our neural AR1", "#009E73"
    runs_on = ()

    per_decade: int = 64
    steps: int = 2000
    patience: int = 200

    def _rules(self, observed: Observed, lengths: Ints) -> tuple[Floats, Floats]:
        from icldyn.forecasters.network_batch import fit_rules

        def progress(stopped: int) -> None:
            if self.progress:
                self.progress(len(observed) * stopped // len(lengths))

        return fit_rules(observed, lengths, self.steps, self.patience, progress)

    def each_state(self, observed: Observed, first: int = 0) -> Forecast:
        """The extras hold each copy's mean and σ after every code."""
        states, extras = len(observed), dict[str, np.ndarray]()
        mean, sigma = np.full(states, VAGUE.mean), np.full(states, VAGUE.sigma)
        if len(lengths := context_lengths(states, self.per_decade)):
            (means, sigmas), later = self._rules(observed, lengths), np.arange(lengths[0], states)
            entry = np.searchsorted(lengths, later, side="right") - 1, observed.codes[later - 1]
            mean[later], sigma[later] = means[entry], sigmas[entry]
            extras = {"rule/context": lengths, "rule/mean": means, "rule/sigma": sigmas}
        return Forecast(Gaussian(mean[first:], sigma[first:]), extras)

    def ahead(self, past: Observed, steps: int, paths: int, rng: Generator) -> Ahead:
        if len(past) < FIRST_CONTEXT:
            return roll_out(lambda _: VAGUE, past, steps, paths, rng)
        (mean,), (sigma,) = self._rules(past, np.array([len(past)]))
        return roll_out(lambda path: Normal(mean[path.codes[-1]], sigma[path.codes[-1]]), past, steps, paths, rng)
