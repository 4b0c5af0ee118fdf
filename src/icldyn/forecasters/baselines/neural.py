"""The neural AR1 as the first paper's text describes it.

It is a network with hidden layers of 64, 32 and 16 units, from a state to the mean and σ of the next state. It is
trained on the Gaussian negative log-likelihood, by ``network_batch``.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.ahead import Ahead
from icldyn.dynamics.laws import Gaussian
from icldyn.forecasters.forecast import VAGUE, Forecast, Normal, ObservedCodes
from icldyn.forecasters.forecaster import Baseline, roll_out

FIRST_CONTEXT = 10  # a shorter context holds out too few pairs for early stopping, and σ collapses
DECADES = 4  # so the longest context that is trained on has 10,000 states


def context_lengths(states: int, per_decade: int) -> Ints:
    """List the log-spaced context lengths at which a network is trained, for a series of so many states."""
    exponents = np.arange(DECADES * per_decade + 1) / per_decade
    lengths = np.unique(np.rint(10**exponents).astype(int))
    return lengths[(lengths >= FIRST_CONTEXT) & (lengths < states)]


@dataclass
class NeuralAR1(Baseline):
    """A fresh copy of the network is trained at each of some context lengths, and predicts up to the next length.

    Attributes:
        per_decade: the number of context lengths in each factor of ten.
        steps: the most steps of Adam for one copy.
        patience: a copy stops this many steps after its lowest validation loss.
    """

    name = "neural_ar1"
    label = "our neural AR1"
    colour = "#009E73"
    runs_on = ()

    per_decade: int = 64
    steps: int = 2000
    patience: int = 200

    def _train(self, observed: ObservedCodes, lengths: Ints) -> tuple[Floats, Floats]:
        """Train a copy for each context length, and give its mean and σ after every code. Both are (copies, codes)."""
        from icldyn.forecasters.network_batch import fit_transitions  # it imports torch

        def report_progress(stopped_copies: int) -> None:
            if self.progress:
                self.progress(len(observed) * stopped_copies // len(lengths))

        return fit_transitions(observed, lengths, self.steps, self.patience, report_progress)

    def each_state(self, observed: ObservedCodes, first: int = 0) -> Forecast:
        """Predict every state from ``first`` on.

        The extras hold the transition law that each copy has learnt. "rule/context" is the copies' context lengths.
        "rule/mean" and "rule/sigma" are their mean and σ after every code, (copies, codes).
        """
        states = len(observed)
        means = np.full(states, VAGUE.mean)
        sigmas = np.full(states, VAGUE.sigma)
        extras: dict[str, np.ndarray] = {}
        lengths = context_lengths(states, self.per_decade)
        if len(lengths):
            mean_after_code, sigma_after_code = self._train(observed, lengths)
            predicted_states = np.arange(lengths[0], states)
            # Each state is predicted by the copy with the longest context that ends before that state.
            copies = np.searchsorted(lengths, predicted_states, side="right") - 1
            previous_codes = observed.codes[predicted_states - 1]
            means[predicted_states] = mean_after_code[copies, previous_codes]
            sigmas[predicted_states] = sigma_after_code[copies, previous_codes]
            extras = {"rule/context": lengths, "rule/mean": mean_after_code, "rule/sigma": sigma_after_code}
        return Forecast(Gaussian(means[first:], sigmas[first:]), extras)

    def ahead(self, past: ObservedCodes, steps: int, paths: int, rng: Generator) -> Ahead:
        """Train one copy on the whole past, and sample paths from it."""
        if len(past) < FIRST_CONTEXT:
            return roll_out(lambda _: VAGUE, past, steps, paths, rng)
        (mean_after_code,), (sigma_after_code,) = self._train(past, np.array([len(past)]))

        def predict(path: ObservedCodes) -> Normal:
            code = path.codes[-1]
            return Normal(mean_after_code[code], sigma_after_code[code])

        return roll_out(predict, past, steps, paths, rng)
