"""Intensive principal component analysis (InPCA): distributions as points in a plane."""

import numpy as np

from icldyn.arrays import Floats


def around_the_truth(weights: Floats, truth: Floats, chain: bool) -> Floats:
    """Each state's distribution in a frame that states share, so that they can be averaged.

    Bins are counted from the true mean. A chain's symbols are sorted by their true probability.
    """
    if chain:
        return np.take_along_axis(weights, np.argsort(truth, axis=1, kind="stable"), axis=1)
    states, cells = weights.shape
    moved, centres = np.zeros((states, 2 * cells)), np.rint(truth @ np.arange(cells)).astype(int)
    np.put_along_axis(moved, cells - centres[:, None] + np.arange(cells), weights, axis=1)
    return moved


def embed(distributions: Floats) -> Floats:
    """Coordinates, (points, components): U·√|λ| of −P·D²·P, by falling |λ|.

    D is the Hellinger distance √(2 − 2Σ√pq), and P centres. No coordinate of the first point is positive.
    """
    roots = np.sqrt(distributions)
    centring = np.eye(len(roots)) - 1 / len(roots)
    values, vectors = np.linalg.eigh(-centring @ (2 - 2 * roots @ roots.T) @ centring)
    order = np.argsort(-np.abs(values))
    coordinates = vectors[:, order] * np.sqrt(np.abs(values[order]))
    return coordinates * np.where(coordinates[0] > 0, -1, 1)
