"""The methods of ``icldyn solve --examples``. Each predicts an equation's solutions from its other solutions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import torch
from scipy.interpolate import CubicSpline, PchipInterpolator

from icldyn.arrays import Floats
from icldyn.ode.hidden.fitted_field import fitted_field
from icldyn.ode.hidden.interpolation import spline

if TYPE_CHECKING:
    from icldyn.ode.hidden.model import HiddenSolver

MOST_FIELD_POINTS = 256  # of the even grid on which a field is fitted

# solve(examples, starts) takes solutions as (examples, variables, points) and initial values as (starts, variables).
# It gives the solution from each start, as (starts, variables, points).
Solve = Callable[[Floats, Floats], Floats]


@dataclass(frozen=True)
class Method:
    """One way to predict solutions from examples."""

    solve: Solve
    fewest_examples: int
    finds_equation: bool = False  # whether its solutions are those of one explicit vector field


def methods(model: "HiddenSolver | None", times: Floats, examples: Floats) -> dict[str, Method]:
    """List the methods for which there are enough examples, by name."""
    example_count, variables, _ = examples.shape
    candidates = {}
    if model:
        # The model needs one example, unless the user has asked for a context of none.
        candidates["model"] = Method(partial(_by_model, model), fewest_examples=min(1, example_count))
    by_field = _without_units(partial(_by_field, times))
    candidates["fitted_field"] = Method(by_field, fewest_examples=1, finds_equation=True)
    candidates["spline"] = Method(_without_units(_by_spline), fewest_examples=variables + 1)
    return {name: method for name, method in candidates.items() if example_count >= method.fewest_examples}


def at_times(solutions: Floats, times: Floats, new_times: Floats) -> Floats:
    """Interpolate solutions along their last axis by a cubic spline. If any value is not finite, all become NaN."""
    if not np.isfinite(solutions).all():
        return np.full((*solutions.shape[:-1], len(new_times)), np.nan)
    return np.asarray(CubicSpline(times / times[-1], solutions, axis=-1)(new_times / times[-1]))


def _without_units(solve: Solve) -> Solve:
    """Wrap a method so that it sees each variable divided by its largest size. Then no square overflows or vanishes."""

    def solve_scaled(examples: Floats, starts: Floats) -> Floats:
        units = np.abs(examples).max(axis=(0, 2))
        units[units == 0] = 1
        return np.asarray(solve(examples / units[:, None], starts / units) * units[:, None])

    return solve_scaled


def _by_model(model: "HiddenSolver", examples: Floats, starts: Floats) -> Floats:
    return model.predict(torch.from_numpy(examples), torch.from_numpy(starts)).numpy()


def _by_field(times: Floats, examples: Floats, starts: Floats) -> Floats:
    """Fit and solve a field on an even grid, whose spacing is the lower quartile of the gaps between ``times``."""
    times = times / times[-1]
    spacing = np.quantile(np.diff(times), 0.25)
    even_times = np.linspace(0, 1, min(round(1 / spacing) + 1, MOST_FIELD_POINTS))
    even_examples = torch.from_numpy(PchipInterpolator(times, examples, axis=-1)(even_times))
    context = even_examples.expand(len(starts), -1, -1, -1)  # one prompt for each start
    solutions = fitted_field(context, torch.from_numpy(starts), torch.from_numpy(even_times))
    return at_times(solutions.numpy(), even_times, times)


def _by_spline(examples: Floats, starts: Floats) -> Floats:
    context = torch.from_numpy(examples).expand(len(starts), -1, -1, -1).contiguous()  # one prompt for each start
    return spline(context, torch.from_numpy(starts)).numpy()
