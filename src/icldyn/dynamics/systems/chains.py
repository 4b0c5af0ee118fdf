"""What follows from a Markov chain's transition matrix. Its row i is the law of the symbol after symbol i."""

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.laws import Categorical
from icldyn.dynamics.systems.base import Trajectory


def chain_trajectory(values: Floats, matrix: Floats) -> Trajectory:
    """Pair a chain's symbols with their true laws. State 0 counts as known, so its own symbol has probability 1."""
    symbols = values.astype(int)
    first_law = np.eye(len(matrix))[symbols[0]]
    later_laws = matrix[symbols[:-1]]
    return Trajectory(values, Categorical(np.vstack([first_law, later_laws])), transition_matrix=matrix)


def stationary_distribution(matrix: Floats) -> Floats:
    """Give the long-run probability of each symbol: the matrix's left eigenvector for the eigenvalue 1."""
    eigenvalues, eigenvectors = np.linalg.eig(matrix.T)
    vector = eigenvectors[:, np.argmin(np.abs(eigenvalues - 1))].real
    return vector / vector.sum()
