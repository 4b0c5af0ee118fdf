"""Simple estimators with a few settings, to be fitted to a language model's own predictions.

Each predicts a state from the states before it, and gives (rows, symbols) for all the rows of a ``Pasts``.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.serialisation import cell_width
from icldyn.forecasters.forecast import Observed

LAGS, LATEST_STEPS = 3, 30
Settings = Mapping[str, float]
# Each setting's least, first and greatest value. Widths are on the scaled axis, and memory is in states.
RANGES = {
    "bandwidth": (0.005, 0.2, 10),  # of the kernel exp(−|x / bandwidth|^shape) around each successor
    "shape": (0.5, 1.5, 4),
    "closeness": (0.005, 0.2, 100),  # a successor counts exp(−distance / closeness), by the states before it
    "lag_weight": (0.001, 0.2, 2),  # in that squared distance, of each lag over the one before
    "memory": (1, 200, 10_000),  # and exp(−age / memory)
    "persistence": (0.001, 0.3, 100),  # the odds of a kernel at the last state
    "reach": (0.005, 0.3, 10),  # that kernel's bandwidth
    "following": (0.01, 0.5, 2),  # which is multiplied by this power of the latest steps' size, over 0.3
    "floor": (1e-5, 0.01, 10),  # the odds of a uniform law
    "prior": (0.01, 1, 100),  # a count added to each symbol of an n-gram
    "bigram": (0.001, 1, 1000),  # the odds of each order against the unigram
    "trigram": (0.001, 0.3, 1000),
    "fourgram": (0.001, 0.1, 1000),
}


class Pasts:
    """The pasts of some states, a row each, with the latest state first and padded to the longest."""

    def __init__(self, chosen: Sequence[tuple[Observed, Ints]]) -> None:
        """``chosen`` has each series, and its states to predict. None of them is state 0."""
        self.digits, self.symbols = chosen[0][0].digits, chosen[0][0].symbols
        lengths = np.concatenate([states for _, states in chosen])
        self.age = np.arange(1, lengths.max() + 1)
        back = np.arange(1, lengths.max() + LAGS + 1)  # before its start, a series stays at its first state
        self._back = np.concatenate([seen.codes[np.maximum(states[:, None] - back, 0)] for seen, states in chosen])
        self.known, self.last = self.age <= lengths[:, None], self._back[:, 0]

    @cached_property
    def gaps(self) -> list[Floats]:
        """For each lag: how far the state so long before each earlier one is from that before the next, squared."""
        shifted = [self._back[:, lag : lag + len(self.age)] - self._back[:, [lag - 1]] for lag in range(1, LAGS + 1)]
        return [(gap * cell_width(self.digits)) ** 2 for gap in shifted]

    @cached_property
    def step_size(self) -> Floats:
        """The mean of the latest, with half a bin added."""
        steps = np.abs(np.diff(self._back[:, : LATEST_STEPS + 1])).sum(axis=1)
        return (steps / (self.known.sum(axis=1) - 1).clip(1, LATEST_STEPS) + 0.5) * cell_width(self.digits)

    @cached_property
    def _cells(self) -> Ints:
        return (self._back[:, : len(self.age)] + self.symbols * np.arange(len(self.last))[:, None]).ravel()

    def count(self, weights: Floats) -> Floats:
        """(rows, symbols): the earlier states, each with its weight."""
        counts = np.bincount(self._cells, (weights * self.known).ravel(), len(self.last) * self.symbols)
        return counts.astype(float).reshape(-1, self.symbols)


def _shares(weights: Floats) -> Floats:
    return weights / weights.sum(axis=1, keepdims=True)


def _kernels(digits: int, symbols: int, bandwidth: float, shape: float) -> Floats:
    """(symbols, symbols): a kernel at each code, of height 1."""
    profile = np.exp(-(((np.arange(1 - symbols, symbols) * cell_width(digits) / bandwidth) ** 2) ** (shape / 2)))
    return np.lib.stride_tricks.sliding_window_view(profile, symbols)[::-1]


@lru_cache(maxsize=3)  # most steps of a fit change neither setting
def _smoothing(digits: int, symbols: int, bandwidth: float, shape: float) -> Floats:
    return _shares(_kernels(digits, symbols, bandwidth, shape))


def kernel_density(pasts: Pasts, settings: Settings) -> Floats:
    """What a missing setting would do is left out."""
    penalty = np.where(pasts.known, pasts.age / settings.get("memory", np.inf), np.inf)
    if "closeness" in settings:
        ratio, (first, second, third) = settings.get("lag_weight"), pasts.gaps
        penalty += np.sqrt(first + ratio * (second + ratio * third) if ratio else first) / settings["closeness"]
    counts = pasts.count(np.exp(penalty.min(axis=1, keepdims=True) - penalty))
    density = _shares(counts) @ _smoothing(pasts.digits, pasts.symbols, settings["bandwidth"], settings["shape"])
    if "persistence" in settings:
        reach = settings["reach"] * (pasts.step_size[:, None] / 0.3) ** settings.get("following", 0)
        gaps = np.abs(np.arange(pasts.symbols) - pasts.last[:, None]) * cell_width(pasts.digits)
        at_last = np.exp(-((gaps / reach) ** settings["shape"]))
        density = density + settings["persistence"] * _shares(at_last)
    return _shares(_shares(density) + settings["floor"] / pasts.symbols)


def blurred(truth: Floats, amount: float, observed: Observed) -> Floats:
    """The true law with a Gaussian blur of this width; or, as symbols have no order, these odds of a uniform law."""
    if observed.chain:
        return _shares(truth + amount / observed.symbols)
    return truth @ _smoothing(observed.digits, observed.symbols, amount * 2**0.5, 2)


def ngram_mixture(pasts: Pasts, settings: Settings) -> Floats:
    weights = np.exp(-pasts.age / settings.get("memory", np.inf)) * pasts.known
    mixture = _shares(pasts.count(weights) + settings["prior"])
    for order, gaps in zip(("bigram", "trigram", "fourgram"), pasts.gaps, strict=True):
        if order in settings:
            weights = weights * (gaps == 0)
            mixture += settings[order] * _shares(pasts.count(weights) + settings["prior"])
    return _shares(mixture)


@dataclass(frozen=True)
class Surrogate:
    predict: Callable[[Pasts, Settings], Floats]
    settings: tuple[str, ...]


def surrogates(chain: bool) -> dict[str, Surrogate]:
    """Each adds settings to the one before, so the last is the fullest."""
    added: dict[str, tuple[str, ...]] = {
        "marginal": ("bandwidth", "shape", "floor"),
        "successors": ("closeness",),
        "lags_recency": ("lag_weight", "memory"),
        "persistence": ("persistence", "reach"),
        "own_steps": ("following",),
    }
    if chain:
        added = {
            "unigram": ("prior",),
            "bigram": ("bigram",),
            "ngrams": ("trigram", "fourgram"),
            "recency": ("memory",),
        }
    stages = list(added.values())
    predict = ngram_mixture if chain else kernel_density
    return {name: Surrogate(predict, sum(stages[: place + 1], ())) for place, name in enumerate(added)}
