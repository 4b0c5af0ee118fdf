"""Distributions of several states ahead, and how far they are from the true ones."""

from dataclasses import dataclass

import numpy as np

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.serialisation import cell_width, encode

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
