"""Counts of symbols and of pairs. ``prior`` is a symmetric Dirichlet's count per symbol: 1 is add-one smoothing."""

import numpy as np

from icldyn.forecasters.forecast import Forecast, Observed


def unigram(observed: Observed, prior: float = 1.0) -> Forecast:
    seen = np.eye(observed.symbols)[observed.codes]
    return Forecast(seen.cumsum(axis=0) - seen + prior)


def bigram(observed: Observed, prior: float = 1.0) -> Forecast:
    codes = observed.codes
    counts = np.full((observed.symbols, observed.symbols), float(prior))
    weights = np.ones((len(codes), observed.symbols))
    for state in range(1, len(codes)):
        weights[state] = counts[codes[state - 1]]
        counts[codes[state - 1], codes[state]] += 1
    return Forecast(weights)
