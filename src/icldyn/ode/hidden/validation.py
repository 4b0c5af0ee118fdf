"""Estimating the error of a solution that was predicted from examples. See docs/hidden-equations.md#the-check.

The estimate comes from cross-validation that is as hard as the user's own query. Say that the query starts a distance d
from the nearest example. An example near the query is held out, and so is every example that starts within d of that
one. An extrapolation is thus tested by an extrapolation at least as long. If no examples are left, there is no
estimate.

``examples`` is (examples, variables, points), and ``start``, the query's initial value, is (variables,).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.optimize import nnls
from scipy.spatial.distance import cdist

from icldyn.arrays import Floats, Ints
from icldyn.ode.hidden.solve import Method, at_times

AVERAGED_ROWS = 5  # in a running mean of residuals, so that one noisy row is not taken for the method's error
CLOSE_FIT = 0.01  # a fitted equation with at most this relative error on the examples could be the true one
LEAST_SPREAD = 1e-4  # that the examples' states are taken to have in any direction, relative to their range

# An example as the user's table gives it, with a row for each observed time, before any interpolation.
# The pair holds its times, and its values as (variables, rows).
Rows = tuple[Floats, Floats]


@dataclass(frozen=True)
class ValidatedSolution:
    """A method's solution, with an estimate of its error."""

    solution: Floats  # (variables, points)
    error: float  # divided by the solution's range, in the worst variable. NaN if no example can be held out


@dataclass(frozen=True)
class _Fold:
    """One test of the cross-validation: the example ``held_out`` is predicted from the examples ``kept``."""

    held_out: int
    kept: Ints
    too_hard: bool  # whether this test needs extrapolation, although the query does not


def solve_and_validate(
    methods: dict[str, Method], times: Floats, examples: Floats, rows: list[Rows], context_length: int, start: Floats
) -> dict[str, ValidatedSolution]:
    """Solve from ``start`` by each method, and estimate each solution's error.

    The methods read only the first ``context_length`` examples, but any example may be held out to test them. A
    method's estimate is the largest of these:

    - its error on the rows of a held-out example;
    - how far its solution moves when that example is left out;
    - how far its solution begins from ``start``;
    - how far its solution lies from a credible one. The solution that is best by the three measures above is credible.
      So is the solution of a fitted equation which reproduces the examples nearest to the query.
    """
    validation = _CrossValidation(times, examples, rows, context_length, start)
    answers = {}
    credible_solutions = []
    for name, method in methods.items():
        solution, error_on_neighbours = validation.solve(method)
        if method.finds_equation and error_on_neighbours <= CLOSE_FIT:
            credible_solutions.append(solution)
        answers[name] = ValidatedSolution(solution, validation.estimate_error(method, solution))

    tested = {name: answer for name, answer in answers.items() if np.isfinite(answer.error)}
    if tested:
        credible_solutions.append(min(tested.values(), key=lambda answer: answer.error).solution)
    for name, answer in tested.items():
        differences = answer.solution - np.array(credible_solutions)
        disagreement = _largest(differences / validation.error_scale(answer.solution))
        answers[name] = replace(answer, error=max(answer.error, disagreement))
    return answers


class _CrossValidation:
    """The examples and the folds by which methods are tested for one query."""

    def __init__(self, times: Floats, examples: Floats, rows: list[Rows], context_length: int, start: Floats) -> None:
        self._times = times
        self._examples = examples
        self._rows = rows
        self._context = examples[:context_length]
        self._start = start
        self._folds = _folds(examples, context_length, start)
        # The query's neighbours are its nearest examples. One more than there are variables can surround it.
        self._neighbours = [fold.held_out for fold in self._folds[: len(start) + 1]]

    def solve(self, method: Method) -> tuple[Floats, float]:
        """Solve with nothing held out. Returns the query's solution, and the method's worst error on the neighbours."""
        neighbours = self._examples[self._neighbours]
        solution, *refitted = method.solve(self._context, np.vstack([self._start, neighbours[:, :, 0]]))
        errors = [
            self._error_on_rows(predicted, example, _ranges(neighbours))
            for predicted, example in zip(refitted, self._neighbours, strict=True)
        ]
        return solution, max(errors)

    def estimate_error(self, method: Method, solution: Floats) -> float:
        """Test a method on the nearest folds that keep enough examples for it. With no such fold, return NaN."""
        usable_folds = [fold for fold in self._folds if len(fold.kept) >= method.fewest_examples]
        folds = usable_folds[: len(self._neighbours)]
        if not folds:
            return np.nan
        if not all(fold.too_hard for fold in folds):
            folds = [fold for fold in folds if not fold.too_hard]

        scale = self.error_scale(solution)
        errors = [_largest((solution[:, :1] - self._start[:, None]) / scale)]
        for fold in folds:
            starts = np.vstack([self._examples[fold.held_out, :, 0], self._start])
            predicted_example, moved_solution = method.solve(self._examples[fold.kept], starts)
            errors.append(self._error_on_rows(predicted_example, fold.held_out, scale))
            errors.append(_largest((moved_solution - solution) / scale))
        return max(errors)

    def error_scale(self, solution: Floats) -> Floats:
        """Return what each variable's errors are divided by, as (variables, 1). It is the solution's range, clipped.

        The scale is at most the neighbours' range, so that a wild solution cannot make its own errors look small. For
        the sake of a flat solution, it is at least the range of the neighbours' starts, and 1% of their whole range.
        """
        neighbours = self._examples[self._neighbours]
        largest = _ranges(neighbours)
        smallest = np.maximum(np.ptp(neighbours[..., :1], axis=0), largest / 100)
        solution_range = np.ptp(np.nan_to_num(solution), axis=1, keepdims=True)
        return np.asarray(np.clip(solution_range, smallest, largest))

    def _error_on_rows(self, predicted: Floats, example: int, scale: Floats) -> float:
        """Compare a prediction with an example's rows, in units of ``scale``.

        The error is the largest running mean of the residuals, or their root mean square if that is larger.
        """
        row_times, values = self._rows[example]
        residuals = (at_times(predicted, self._times, row_times) - values) / scale
        with np.errstate(over="ignore"):
            root_mean_square = np.sqrt(np.mean(residuals**2, axis=1))
        return max(_largest(root_mean_square), _largest(uniform_filter1d(residuals, AVERAGED_ROWS)))


def _folds(examples: Floats, context_length: int, start: Floats) -> list[_Fold]:
    """Make a fold for each example, beginning with the example that is nearest to ``start``."""
    whitened = _whitened(np.vstack([examples[..., 0], start]), examples)
    starts, query = whitened[:-1], whitened[-1]
    distances = np.linalg.norm(starts - query, axis=1)
    gap = distances[:context_length].min() if context_length else 0  # from the query to its context

    # may_keep[i, j] says whether example j stays in the context while example i is held out.
    may_keep = cdist(starts, starts[:context_length]) >= gap * (1 - 1e-9)  # rounding must not break a tie
    np.fill_diagonal(may_keep, False)

    # A start between two others can still lie where none of their solutions has been, as beside a repelling point.
    states = _whitened(_states(examples), examples)
    is_visited = np.linalg.norm(states - query, axis=1).min() <= gap / 2
    query_interpolates = is_visited and _in_convex_hull(query, starts[:context_length])

    folds = []
    for held_out in np.argsort(distances):
        kept = np.flatnonzero(may_keep[held_out])
        too_hard = query_interpolates and not _in_convex_hull(starts[held_out], starts[kept])
        folds.append(_Fold(held_out, kept, too_hard))
    return folds


def _in_convex_hull(point: Floats, others: Floats) -> bool:
    """Tell whether there are weights w ≥ 0 with Σ w_i·(others_i − point) = 0 and Σ w_i = 1."""
    if not len(others):
        return False
    equations = np.vstack([(others - point).T, np.ones(len(others))])
    _, residual = nnls(equations, np.r_[np.zeros(len(point)), 1])
    return bool(residual < 1e-6)


def _whitened(points: Floats, examples: Floats) -> Floats:
    """Transform points, (n, variables), to coordinates in which the examples' states spread equally in all directions.

    A small step in a direction that the examples never took, such as off a conserved total, is then a long one.
    """
    ranges = _ranges(examples)[:, 0]
    origin = examples[0, :, 0]
    states = (_states(examples) - origin) / ranges
    variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(states.T)))
    return np.asarray((points - origin) / ranges @ directions / np.sqrt(variances + LEAST_SPREAD**2))


def _states(examples: Floats) -> Floats:
    """List every point of every example, as (examples·points, variables)."""
    return np.hstack(list(examples)).T


def _ranges(examples: Floats) -> Floats:
    """Return each variable's range, as (variables, 1). A constant variable gets its absolute value, or 1 if it is 0."""
    ranges = np.ptp(examples, axis=(0, 2))
    sizes = np.abs(examples).max(axis=(0, 2))
    return np.select([ranges > 0, sizes > 0], [ranges, sizes], 1)[:, None]


def _largest(differences: Floats) -> float:
    """Return the largest absolute value, or infinity if any value is not finite."""
    return float(np.abs(differences).max()) if np.isfinite(differences).all() else np.inf
