"""Counts of symbols and of pairs. ``prior`` is a symmetric Dirichlet's count per symbol: 1 is add-one smoothing."""

from dataclasses import dataclass

import numpy as np

from icldyn.forecasters.forecast import Observed, Prediction
from icldyn.forecasters.forecaster import Baseline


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
