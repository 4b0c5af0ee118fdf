"""Surrogates: simple estimators whose few settings are fitted to a language model's own predictions.

If a surrogate comes near to those predictions, it is a candidate for the algorithm that the model runs. For values, a
surrogate is a weighted kernel density of the earlier states. For a chain, it is a mixture of n-grams.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.serialisation import cell_width
from icldyn.forecasters.forecast import ObservedCodes

LAGS = 3  # the most states that a surrogate compares, to judge whether two pasts are similar
RECENT_STEPS = 30  # the size of a series' recent steps is the mean of so many
REFERENCE_STEP = 0.3  # on the scaled axis: at this size of recent steps, the setting "following" has no effect

Settings = Mapping[str, float]


class SettingRange(NamedTuple):
    """The bounds of a setting, and the value from which its fit starts."""

    least: float
    initial: float
    greatest: float


# Lengths are on the scaled axis, and ages are in states.
RANGES = {
    # Each earlier state is smoothed by the kernel exp(−|x / bandwidth|^shape).
    "bandwidth": SettingRange(0.005, 0.2, 10),
    "shape": SettingRange(0.5, 1.5, 4),
    # An earlier state is weighted by exp(−distance / closeness). The distance is between the states that led up to it
    # and the latest states.
    "closeness": SettingRange(0.005, 0.2, 100),
    # In the square of that distance, the lags 1, 2 and 3 have the weights 1, lag_weight and lag_weight².
    "lag_weight": SettingRange(0.001, 0.2, 2),
    # An earlier state is also weighted by exp(−age / memory).
    "memory": SettingRange(1, 200, 10_000),
    # One more kernel lies at the latest state. "persistence" is its weight relative to the density, and "reach" is its
    # bandwidth. That bandwidth is multiplied by (size of the recent steps ÷ REFERENCE_STEP)^following.
    "persistence": SettingRange(0.001, 0.3, 100),
    "reach": SettingRange(0.005, 0.3, 10),
    "following": SettingRange(0.01, 0.5, 2),
    # The weight of a uniform distribution, relative to all the above.
    "floor": SettingRange(1e-5, 0.01, 10),
    # For a chain: the count that every n-gram adds to each symbol.
    "prior": SettingRange(0.01, 1, 100),
    # For a chain: the weight of each longer n-gram, relative to the unigram.
    "bigram": SettingRange(0.001, 1, 1000),
    "trigram": SettingRange(0.001, 0.3, 1000),
    "fourgram": SettingRange(0.001, 0.1, 1000),
}

# The surrogates by name, each with the settings that it adds to the surrogate before it.
ADDED_FOR_VALUES = {
    "marginal": ("bandwidth", "shape", "floor"),
    "successors": ("closeness",),
    "lags_recency": ("lag_weight", "memory"),
    "persistence": ("persistence", "reach"),
    "own_steps": ("following",),
}
ADDED_FOR_CHAINS = {
    "unigram": ("prior",),
    "bigram": ("bigram",),
    "ngrams": ("trigram", "fourgram"),
    "recency": ("memory",),
}


class Pasts:
    """The pasts of many states to predict, laid out so that a surrogate predicts all of them at once.

    Arrays have a row for each state to predict, and a column for each *age*. The latest state has the age 1, the state
    before it has the age 2, and so on up to the length of the longest past.

    Attributes:
        age: (ages,).
        known: (rows, ages), False where a row's past does not go back that far.
        last: (rows,), the code of the latest state.
    """

    def __init__(self, chosen: Sequence[tuple[ObservedCodes, Ints]]) -> None:
        """``chosen`` pairs each series with the indices of its states to predict. State 0 cannot be among them."""
        first_series, _ = chosen[0]
        self.digits = first_series.digits
        self.symbols = first_series.symbols
        lengths = np.concatenate([states for _, states in chosen])
        self.age = np.arange(1, lengths.max() + 1)
        self.known = self.age <= lengths[:, None]

        # The history goes LAGS further back, so that the oldest state has states before it too. A series is taken to
        # have stood at its first state before it started.
        steps_back = np.arange(1, lengths.max() + LAGS + 1)
        histories = [series.codes[np.maximum(states[:, None] - steps_back, 0)] for series, states in chosen]
        self._history = np.concatenate(histories)  # (rows, ages + LAGS)
        self.last = self._history[:, 0]

    @cached_property
    def squared_gaps(self) -> list[Floats]:
        """For each lag, how unlike the present each earlier state's past was: (rows, ages).

        An entry compares two values on the scaled axis: the value so many states before the earlier state, and the
        value so many states before the state to predict. It is the square of their difference.
        """
        squared_gaps: list[Floats] = []
        for lag in range(1, LAGS + 1):
            before_earlier_states = self._history[:, lag : lag + len(self.age)]
            before_predicted_state = self._history[:, [lag - 1]]
            squared_gaps.append(((before_earlier_states - before_predicted_state) * cell_width(self.digits)) ** 2)
        return squared_gaps

    @cached_property
    def step_size(self) -> Floats:
        """The mean size of the recent steps on the scaled axis: (rows,). Half a cell is added, so it is never 0."""
        total = np.abs(np.diff(self._history[:, : RECENT_STEPS + 1])).sum(axis=1)
        steps = (self.known.sum(axis=1) - 1).clip(1, RECENT_STEPS)
        return (total / steps + 0.5) * cell_width(self.digits)

    @cached_property
    def _count_indices(self) -> Ints:
        """Where each earlier state is counted, in a flattened array of (rows, codes)."""
        row_starts = self.symbols * np.arange(len(self.last))[:, None]
        return (self._history[:, : len(self.age)] + row_starts).ravel()

    def count(self, weights: Floats) -> Floats:
        """Make each row's histogram of its earlier states, (rows, codes). ``weights`` is (rows, ages)."""
        counts = np.bincount(self._count_indices, (weights * self.known).ravel(), len(self.last) * self.symbols)
        return counts.astype(float).reshape(-1, self.symbols)


def _normalise(weights: Floats) -> Floats:
    return weights / weights.sum(axis=1, keepdims=True)


@lru_cache(maxsize=3)  # most evaluations in a fit change neither the bandwidth nor the shape
def _smoothing_matrix(digits: int, symbols: int, bandwidth: float, shape: float) -> Floats:
    """Give a matrix whose row i is the kernel around code i, normalised to sum to 1: (codes, codes)."""
    offsets = np.arange(1 - symbols, symbols) * cell_width(digits)
    kernel = np.exp(-(((offsets / bandwidth) ** 2) ** (shape / 2)))
    return _normalise(np.lib.stride_tricks.sliding_window_view(kernel, symbols)[::-1])


def kernel_density(pasts: Pasts, settings: Settings) -> Floats:
    """Predict values by a weighted kernel density of the earlier states: (rows, codes).

    ``RANGES`` says what each setting does. If a setting is missing, its part of the estimator is left out.
    """
    # An earlier state's weight is exp(−penalty).
    penalty = np.where(pasts.known, pasts.age / settings.get("memory", np.inf), np.inf)
    if "closeness" in settings:
        lag_1, lag_2, lag_3 = pasts.squared_gaps
        lag_weight = settings.get("lag_weight")
        squared_distance = lag_1 + lag_weight * (lag_2 + lag_weight * lag_3) if lag_weight else lag_1
        penalty += np.sqrt(squared_distance) / settings["closeness"]
    weights = np.exp(penalty.min(axis=1, keepdims=True) - penalty)  # the largest is 1, so they cannot all underflow
    smoothing = _smoothing_matrix(pasts.digits, pasts.symbols, settings["bandwidth"], settings["shape"])
    density = _normalise(pasts.count(weights)) @ smoothing

    if "persistence" in settings:
        reach = settings["reach"] * (pasts.step_size[:, None] / REFERENCE_STEP) ** settings.get("following", 0)
        distance_from_last = np.abs(np.arange(pasts.symbols) - pasts.last[:, None]) * cell_width(pasts.digits)
        kernel_at_last = np.exp(-((distance_from_last / reach) ** settings["shape"]))
        density = density + settings["persistence"] * _normalise(kernel_at_last)
    return _normalise(_normalise(density) + settings["floor"] / pasts.symbols)


def ngram_mixture(pasts: Pasts, settings: Settings) -> Floats:
    """Predict a chain by a mixture of the unigram and the longer n-grams that ``settings`` names: (rows, symbols)."""
    weights = np.exp(-pasts.age / settings.get("memory", np.inf)) * pasts.known
    mixture = _normalise(pasts.count(weights) + settings["prior"])
    for ngram, squared_gaps in zip(("bigram", "trigram", "fourgram"), pasts.squared_gaps, strict=True):
        if ngram in settings:
            weights = weights * (squared_gaps == 0)  # keep the earlier states whose past matches at this lag too
            mixture += settings[ngram] * _normalise(pasts.count(weights) + settings["prior"])
    return _normalise(mixture)


def blurred(truth: Floats, amount: float, observed: ObservedCodes) -> Floats:
    """Blur the true laws of a series, (states, codes).

    For values, ``amount`` is the σ of a Gaussian kernel on the scaled axis. A chain's symbols have no order, so there
    it is the weight of a uniform distribution, relative to the true law.
    """
    if observed.chain:
        return _normalise(truth + amount / observed.symbols)
    # With the shape 2 and the bandwidth σ·√2, the kernel is exp(−x² / 2σ²).
    return truth @ _smoothing_matrix(observed.digits, observed.symbols, amount * 2**0.5, 2)


@dataclass(frozen=True)
class Surrogate:
    """An estimator, and the names of the settings that are fitted for it."""

    predict: Callable[[Pasts, Settings], Floats]
    settings: tuple[str, ...]


def surrogates(chain: bool) -> dict[str, Surrogate]:
    """List the surrogates for chains or for values, by name. Each has the settings of the one before it, and more."""
    predict = ngram_mixture if chain else kernel_density
    added_settings = ADDED_FOR_CHAINS if chain else ADDED_FOR_VALUES
    by_name = {}
    settings: tuple[str, ...] = ()
    for name, added in added_settings.items():
        settings += added
        by_name[name] = Surrogate(predict, settings)
    return by_name
