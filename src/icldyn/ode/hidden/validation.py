"""How far a solution from examples may be off, by cross-validation that is as hard as the question.

An example near the new start is held out, and with it every example that is nearer to it than the new start is to any.
So an extrapolation is tested by one as long, and a start too far away for such a test gets no estimate.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.optimize import nnls
from scipy.spatial.distance import cdist

from icldyn.arrays import Floats, Ints
from icldyn.ode.hidden.solve import Method, at_times

AVERAGED_ROWS = 5  # so that one noisy row is not taken for the method's error
CLOSE_FIT = 0.01  # an equation with at most this error on the examples could be the true one
THINNEST = 1e-4  # the least spread of the examples' states in any direction, as a share of their range

# An example as the table gives it: its times, and its values as (variables, rows).
Rows = tuple[Floats, Floats]


@dataclass(frozen=True)
class Answer:
    """``error`` is a share of the solution's range, in the worst variable. It is NaN if nothing can test it."""

    solution: Floats  # (variables, points)
    error: float


@dataclass(frozen=True)
class _Fold:
    held_out: int
    kept: Ints
    too_hard: bool  # it extrapolates, and the question does not


def validated(
    methods: dict[str, Method], times: Floats, examples: Floats, rows: list[Rows], used: int, start: Floats
) -> dict[str, Answer]:
    """Solve from ``start`` by each method, given the first ``used`` examples, and estimate each solution's error.

    The estimate is the largest of: the error on the rows of a held-out example; how far the solution moves without
    that example; how far it begins from ``start``; and how far it lies from a credible rival. Those are the solution
    with the least estimate, and that of an equation which fits the examples.
    """
    folds = _folds(examples, used, start)
    neighbours = [fold.held_out for fold in folds[: len(start) + 1]]  # enough to surround the start

    def misfit(predicted: Floats, example: int, ranges: Floats) -> float:
        row_times, values = rows[example]
        return _misfit((at_times(predicted, times, row_times) - values) / ranges)

    answers, rivals = {}, []
    for name, method in methods.items():
        solution, *refitted = method.solve(examples[:used], np.vstack([start, examples[neighbours, :, 0]]))
        ranges = _solution_ranges(solution, examples[neighbours])
        fit = max(misfit(*pair, _ranges(examples[neighbours])) for pair in zip(refitted, neighbours, strict=True))
        if method.finds_equation and fit <= CLOSE_FIT:
            rivals.append(solution)
        possible = [fold for fold in folds if len(fold.kept) >= method.fewest_examples][: len(neighbours)]
        errors = [_largest((solution[:, :1] - start[:, None]) / ranges)]
        for fold in [fold for fold in possible if not fold.too_hard] or possible:
            predicted, moved = method.solve(examples[fold.kept], np.vstack([examples[fold.held_out, :, 0], start]))
            errors += [misfit(predicted, fold.held_out, ranges), _largest((moved - solution) / ranges)]
        answers[name] = Answer(solution, max(errors) if possible else np.nan)

    tested = {name: answer for name, answer in answers.items() if np.isfinite(answer.error)}
    if tested:
        rivals.append(min(tested.values(), key=lambda answer: answer.error).solution)
    for name, answer in tested.items():
        ranges = _solution_ranges(answer.solution, examples[neighbours])
        disagreement = _largest((answer.solution - np.array(rivals)) / ranges)
        answers[name] = replace(answer, error=max(answer.error, disagreement))
    return answers


def _folds(examples: Floats, used: int, start: Floats) -> list[_Fold]:
    """Hold out the examples in turn, the nearest to ``start`` first."""
    points = _whitened(np.vstack([examples[..., 0], start]), examples)
    starts, asked = points[:-1], points[-1]
    distances = np.linalg.norm(starts - asked, axis=1)
    reach = distances[:used].min() if used else 0
    far_enough = cdist(starts, starts[:used]) >= reach * (1 - 1e-9)
    np.fill_diagonal(far_enough, False)
    # A start between others can still lie where none of their solutions has been, as beside a repelling point.
    states = _whitened(np.hstack(list(examples)).T, examples)
    visited = np.linalg.norm(states - asked, axis=1).min() <= reach / 2
    interpolates = visited and _surround(starts[:used], asked)
    folds = []
    for held_out in np.argsort(distances):
        kept = np.flatnonzero(far_enough[held_out])
        folds.append(_Fold(held_out, kept, interpolates and not _surround(starts[kept], starts[held_out])))
    return folds


def _surround(points: Floats, point: Floats) -> bool:
    """Tell whether a point lies in the convex hull of others."""
    if not len(points):
        return False
    offsets = np.vstack([(points - point).T, np.ones(len(points))])
    _, distance = nnls(offsets, np.r_[np.zeros(len(point)), 1])
    return bool(distance < 1e-6)


def _whitened(points: Floats, examples: Floats) -> Floats:
    """Rescale points so that the examples' states spread equally in all directions.

    A step in a direction that they never took, such as off a conserved total, is then a long one.
    """
    ranges, origin = _ranges(examples)[:, 0], examples[0, :, 0]
    states = (np.hstack(list(examples)).T - origin) / ranges
    variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(states.T)))
    return np.asarray((points - origin) / ranges @ directions / np.sqrt(variances + THINNEST**2))


def _ranges(examples: Floats) -> Floats:
    """(variables, 1): each variable's range. A constant one has its size, or 1 if that is 0."""
    ranges, sizes = np.ptp(examples, axis=(0, 2)), np.abs(examples).max(axis=(0, 2))
    return np.select([ranges > 0, sizes > 0], [ranges, sizes], 1)[:, None]


def _solution_ranges(solution: Floats, neighbours: Floats) -> Floats:
    """(variables, 1): what errors are measured against.

    That is the solution's range, but at most the neighbouring examples', so that a wild solution cannot excuse itself.
    A flat solution has the spread of their starts, or a hundredth of their range.
    """
    most = _ranges(neighbours)
    least = np.maximum(np.ptp(neighbours[..., :1], axis=0), most / 100)
    return np.asarray(np.clip(np.ptp(np.nan_to_num(solution), axis=1, keepdims=True), least, most))


def _largest(differences: Floats) -> float:
    return float(np.abs(differences).max()) if np.isfinite(differences).all() else np.inf


def _misfit(residuals: Floats) -> float:
    """Take the largest running mean of the residuals, or their root mean square if that is larger."""
    with np.errstate(over="ignore"):
        root_mean_square = np.sqrt(np.mean(residuals**2, axis=1))
    return max(_largest(root_mean_square), _largest(uniform_filter1d(residuals, AVERAGED_ROWS)))
