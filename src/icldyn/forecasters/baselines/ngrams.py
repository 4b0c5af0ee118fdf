"""Counts of what followed. ``prior`` is a symmetric Dirichlet's count per symbol: 1 is add-one smoothing."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from icldyn.forecasters.forecast import Observed, Prediction
from icldyn.forecasters.forecaster import Baseline
from icldyn.forecasters.tuned import Tuned


@dataclass
class Unigram(Baseline):
    name, label, colour = "unigram", "unigram", "#999933"
    runs_on = ("chains", "data")

    prior: float = 1.0

    def predict(self, past: Observed) -> Prediction:
        return np.bincount(past.codes, minlength=past.symbols) + float(self.prior)


@dataclass
class Bigram(Baseline):
    name, label, colour = "bigram", "bigram", "#882255"
    runs_on = ("chains",)

    prior: float = 1.0

    def predict(self, past: Observed) -> Prediction:
        successors = past.codes[1:][past.codes[:-1] == past.codes[-1]]
        return np.bincount(successors, minlength=past.symbols) + float(self.prior)


class NGram(Tuned):
    """Counts of what followed the last few symbols. The law after one symbol fewer is their prior, of some weight."""

    name, label, colour = "backoff_ngram", "n-gram with back-off", "#332288"
    runs_on = ("symbols",)
    settings = tuple(product((2, 1, 3, 5), (4, 1, 16)))

    def predict_with(self, past: Observed, *setting: Any) -> Prediction:
        (longest, weight), codes = setting, past.codes
        places, law = np.arange(len(codes)), np.full(past.symbols, 1 / past.symbols)
        for lag in range(min(longest, len(codes)) + 1):
            if lag:
                places = places[(places >= lag) & (codes[places - lag] == codes[-lag])]
            law = (np.bincount(codes[places], minlength=past.symbols) + weight * law) / (len(places) + weight)
        return law
