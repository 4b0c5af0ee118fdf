"""N-gram baselines, which count what has followed the latest symbols.

``prior`` is a count that is added to every symbol, as by a symmetric Dirichlet prior. At 1 it is add-one smoothing.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from icldyn.forecasters.forecast import ObservedCodes, Prediction
from icldyn.forecasters.forecaster import Baseline
from icldyn.forecasters.tuned import Tuned


@dataclass
class Unigram(Baseline):
    """The counts of all the symbols so far."""

    name = "unigram"
    label = "unigram"
    colour = "#999933"
    runs_on = ("chains", "data")

    prior: float = 1.0

    def predict(self, past: ObservedCodes) -> Prediction:
        return np.bincount(past.codes, minlength=past.symbols) + float(self.prior)


@dataclass
class Bigram(Baseline):
    """The counts of the symbols that have followed the present symbol."""

    name = "bigram"
    label = "bigram"
    colour = "#882255"
    runs_on = ("chains",)

    prior: float = 1.0

    def predict(self, past: ObservedCodes) -> Prediction:
        successors = past.codes[1:][past.codes[:-1] == past.codes[-1]]
        return np.bincount(successors, minlength=past.symbols) + float(self.prior)


class NGram(Tuned):
    """The counts of what has followed the last few symbols, with back-off to shorter matches.

    The estimate from matching k symbols is the prior for matching k + 1, and the first prior is uniform. It chooses the
    longest match, and how many observations each prior is worth.
    """

    name = "backoff_ngram"
    label = "n-gram with back-off"
    colour = "#332288"
    runs_on = ("symbols",)
    candidates = tuple(product((2, 1, 3, 5), (4, 1, 16)))

    def predict_with(self, past: ObservedCodes, longest_match: int, prior_weight: float) -> Prediction:
        codes = past.codes
        matching_states = np.arange(len(codes))  # those whose last ``lag`` predecessors equal the last ``lag`` symbols
        estimate = np.full(past.symbols, 1 / past.symbols)
        for lag in range(min(longest_match, len(codes)) + 1):
            if lag > 0:
                still_matches = (matching_states >= lag) & (codes[matching_states - lag] == codes[-lag])
                matching_states = matching_states[still_matches]
            counts = np.bincount(codes[matching_states], minlength=past.symbols)
            estimate = (counts + prior_weight * estimate) / (len(matching_states) + prior_weight)
        return estimate
