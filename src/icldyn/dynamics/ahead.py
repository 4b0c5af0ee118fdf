"""Distributions of several states ahead: the true ones, and how far others are from them."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.laws import on_grid
from icldyn.dynamics.serialisation import Scale, cell_width, encode, grid_edges
from icldyn.dynamics.series import Series
from icldyn.dynamics.systems import Iterated, MarkovChain, System, WhiteNoise

TRUE_PATHS = 20_000
VALID_SMAPE = 30


@dataclass(frozen=True)
class Ahead:
    """``weights`` is (steps, symbols): each step's distribution. If they count sampled paths, ``paths`` is how many.

    With several variables, a step has a row for each in turn.
    """

    weights: Floats
    paths: int = 0

    @classmethod
    def of_paths(cls, codes: Ints, symbols: int) -> "Ahead":
        """``codes`` is (paths, steps) or (paths, steps, variables)."""
        counts = [np.bincount(row, minlength=symbols) for row in codes.reshape(len(codes), -1).T]
        return cls(np.array(counts) / len(codes), len(codes))

    @classmethod
    def of_values(cls, scaled: Floats, digits: int) -> "Ahead":
        """As a law of one step is, each is renormalised over the axis, unless it misses the axis altogether."""
        inside = (scaled >= 0) & (scaled < 10)
        inside |= ~inside.any(axis=0)
        steps = zip(encode(scaled, digits).T, inside.T, strict=True)
        counts = np.array([np.bincount(codes, kept, 10**digits) for codes, kept in steps])
        return cls(counts / counts.sum(axis=1, keepdims=True), len(scaled))

    def medians(self, digits: int) -> Floats:
        """The centre of the bin that holds each step's median."""
        return ((self.weights.cumsum(axis=1) < 0.5 - 1e-6).sum(axis=1) + 0.5) * cell_width(digits)


def chain_ahead(matrix: Floats, symbol: int, steps: int) -> Ahead:
    return Ahead(np.array([np.linalg.matrix_power(matrix, step + 1)[symbol] for step in range(steps)]))


def noise_ahead(system: System, scale: Scale, digits: int, steps: int) -> Ahead:
    return Ahead(np.tile(on_grid(system.simulate(0).law.scaled(scale), grid_edges(digits))[0], (steps, 1)))


def iterated_ahead(system: Iterated, starts: Floats, scale: Scale, digits: int, steps: int, rng: Generator) -> Ahead:
    """A path from each start. Those that leave the system's domain are dropped, as such series are."""
    states = [starts]
    with np.errstate(all="ignore"):
        for _ in range(steps):
            states.append(np.asarray(system.step(states[-1], rng.standard_normal(len(starts)))))  # type: ignore[arg-type]
        paths = np.array(states[1:]).T
        survived = np.vectorize(system.contains)(paths).all(axis=1)
        return Ahead.of_values(scale.apply(paths[survived] if survived.any() else paths), digits)


def has_law_ahead(system: System) -> bool:
    return isinstance(system, MarkovChain | Iterated | WhiteNoise) and not system.deterministic


def law_ahead(system: System, series: Series, origin: int, steps: int, rng: Generator) -> Ahead:
    """The true law of the states from ``origin`` on, given the exact state before it."""
    if series.transition_matrix is not None:
        return chain_ahead(series.transition_matrix, series.codes[origin - 1], steps)
    if isinstance(system, Iterated):
        starts = np.full(TRUE_PATHS, series.values[origin - 1])
        return iterated_ahead(system, starts, series.scale, series.digits, steps, rng)
    return noise_ahead(system, series.scale, series.digits, steps)


def divergence(predicted: Ahead, truth: Ahead, digits: int, chain: bool) -> Floats:
    """(steps,): Cramér's distance, ∫(F − G)², or for a chain Σ(p − q)². Neither is biased by sampling few paths.

    They are what the prediction adds to the true law's own expected CRPS, or Brier score. Taking off the sampling
    variance can leave a value a little below 0.
    """
    both = (predicted, truth)
    ours, theirs = (each.weights.astype(float) if chain else each.weights.cumsum(axis=1, dtype=float) for each in both)
    squares = (ours - theirs) ** 2
    for shares, each in zip((ours, theirs), both, strict=True):
        squares -= shares * (1 - shares) / (each.paths - 1) if each.paths > 1 else 0
    return squares.sum(axis=1) * (1 if chain else cell_width(digits))


def cumulative_smape(predicted: Floats, actual: Floats) -> Floats:
    """(steps,): the mean so far, over steps and variables, of 200·|a − b| / (|a| + |b|), which runs from 0 to 200."""
    errors = 200 * np.abs(predicted - actual) / np.maximum(np.abs(predicted) + np.abs(actual), 1e-12)
    return errors.reshape(len(errors), -1).mean(axis=1).cumsum() / np.arange(1, len(errors) + 1)


def valid_steps(smape: Floats) -> int:
    """Valid prediction time: the steps before the cumulative sMAPE first passes 30, or all of them."""
    return int(np.r_[smape > VALID_SMAPE, True].argmax())
