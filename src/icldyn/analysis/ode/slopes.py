"""Convergence slopes: the slope of a line fitted to log(MSE) against log(grid points).

The MSE is a squared error, so a method of order p has a slope of about −2p. There are two slopes, which can differ
widely, so every figure and claim calls them by these names:

- The fine-grid slope leaves out the coarse grids. On those, implicit Euler is at or near its singularities, which
  would make its error seem to fall faster.
- The all-grid slope is fitted to every grid, as in the paper.
"""

from dataclasses import dataclass

import numpy as np

from icldyn.analysis.ode.evidence import COARSEST, FINEST, STEPS
from icldyn.arrays import Floats


@dataclass(frozen=True)
class Slope:
    """One of the two convergence slopes. It is fitted to the grids of ``first`` points or more."""

    name: str
    first: int

    @property
    def with_range(self) -> str:
        return f"{self.name} ({self.first} to {FINEST} grid points)"

    @property
    def definition(self) -> str:
        return f"the slope of log MSE against log grid points, fitted from {self.first} to {FINEST} points"

    @property
    def trace_words(self) -> str:
        return f"{self.name}, which is {self.definition}"

    def fit(self, mse: Floats) -> Floats:
        """Fit the slope along the last axis, which is the grids. It is NaN if an error is zero or infinite."""
        fitted = self.first <= STEPS
        x = np.log(STEPS[fitted])
        x -= x.mean()
        with np.errstate(divide="ignore", invalid="ignore"):
            slope = (np.log(mse[..., fitted]) * x).sum(axis=-1) / (x @ x)
        return np.where(np.isfinite(slope), slope, np.nan)


FINE_GRID_SLOPE = Slope("fine-grid slope", 15)
ALL_GRID_SLOPE = Slope("all-grid slope", COARSEST)
