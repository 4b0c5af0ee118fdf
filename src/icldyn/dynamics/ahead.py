"""Distributions of the states several steps ahead, and measures of their error."""

from dataclasses import dataclass

import numpy as np

from icldyn.arrays import Floats, Ints
from icldyn.dynamics.serialisation import cell_width, encode

VALID_SMAPE = 30  # a prediction counts as valid until its cumulative sMAPE passes this


@dataclass(frozen=True)
class Ahead:
    """The distribution of the state at each step after the end of a context.

    With several variables, each step has one row of ``weights`` for each variable in turn.
    """

    weights: Floats  # (steps, codes): each row sums to 1
    paths: int = 0  # the number of sampled paths that the weights count, or 0 if the weights were not sampled

    @classmethod
    def of_paths(cls, codes: Ints, symbols: int) -> "Ahead":
        """Count sampled paths of codes from 0 to ``symbols`` − 1: (paths, steps) or (paths, steps, variables)."""
        paths = len(codes)
        counts = [np.bincount(step_codes, minlength=symbols) for step_codes in codes.reshape(paths, -1).T]
        return cls(np.array(counts) / paths, paths)

    @classmethod
    def of_values(cls, scaled: Floats, digits: int) -> "Ahead":
        """Count sampled paths of values on the scaled axis: (paths, steps).

        Values off the axis are left out, as they are of the law of a single step. If all the values of a step are off
        the axis, each counts for the nearest cell.
        """
        on_axis = (scaled >= 0) & (scaled < 10)
        counted = on_axis | ~on_axis.any(axis=0)
        steps = zip(encode(scaled, digits).T, counted.T, strict=True)
        counts = np.array([np.bincount(codes, weights, minlength=10**digits) for codes, weights in steps])
        return cls(counts / counts.sum(axis=1, keepdims=True), len(scaled))

    def medians(self, digits: int) -> Floats:
        """Give, for each step, the centre of the cell that holds the median."""
        half = 0.5 - 1e-6  # so that a sum of exactly one half counts, however its floats were rounded
        median_codes = (self.weights.cumsum(axis=1) < half).sum(axis=1)
        return (median_codes + 0.5) * cell_width(digits)


def divergence(predicted: Ahead, truth: Ahead, digits: int, chain: bool) -> Floats:
    """Measure how far each step's predicted distribution is from the true one: (steps,).

    For values it is the Cramér distance ∫(F − G)² between the two CDFs. For a chain it is Σ(p − q)² over the symbols.
    This is how much the prediction's expected CRPS, or Brier score, exceeds that of the true law.

    The variance that comes from sampling paths is subtracted, so that few paths do not bias the result. That can leave
    a result a little below 0.
    """

    def compared_probabilities(ahead: Ahead) -> Floats:
        return ahead.weights.astype(float) if chain else ahead.weights.cumsum(axis=1, dtype=float)

    predicted_probabilities = compared_probabilities(predicted)
    true_probabilities = compared_probabilities(truth)
    squares = (predicted_probabilities - true_probabilities) ** 2
    for probabilities, paths in ((predicted_probabilities, predicted.paths), (true_probabilities, truth.paths)):
        if paths > 1:
            squares -= probabilities * (1 - probabilities) / (paths - 1)
    total = squares.sum(axis=1)
    return total if chain else total * cell_width(digits)


def cumulative_smape(predicted: Floats, actual: Floats) -> Floats:
    """Give the symmetric mean absolute percentage error (sMAPE) up to each step: (steps,).

    The arguments are (steps,) or (steps, variables). The error of one number is 200·|a − b| / (|a| + |b|), which runs
    from 0 to 200. It is averaged over the variables, and over the steps so far.
    """
    magnitudes = np.maximum(np.abs(predicted) + np.abs(actual), 1e-12)  # so that 0 against 0 is no error
    errors = 200 * np.abs(predicted - actual) / magnitudes
    step_errors = errors.reshape(len(errors), -1).mean(axis=1)
    return step_errors.cumsum() / np.arange(1, len(errors) + 1)


def valid_steps(smape: Floats) -> int:
    """Count the steps before the cumulative sMAPE first passes ``VALID_SMAPE``: the valid prediction time."""
    invalid_steps = np.flatnonzero(smape > VALID_SMAPE)
    return int(invalid_steps[0]) if len(invalid_steps) else len(smape)
