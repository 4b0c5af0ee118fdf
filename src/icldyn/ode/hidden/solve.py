"""``icldyn solve --examples``: the methods that find a new solution of the equation that some examples solve."""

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

MOST_FIELD_POINTS = 256

# From examples, (examples, variables, points), and starts, (starts, variables), to (starts, variables, points).
Solve = Callable[[Floats, Floats], Floats]


@dataclass(frozen=True)
class Method:
    solve: Solve
    fewest_examples: int
    finds_equation: bool = False


def methods(model: "HiddenSolver | None", times: Floats, examples: Floats) -> dict[str, Method]:
    """List the methods for which there are enough examples."""
    found = {"model": Method(partial(_by_model, model), min(1, len(examples)))} if model else {}
    found["fitted_field"] = Method(_without_units(partial(_by_field, times)), 1, finds_equation=True)
    found["spline"] = Method(_without_units(_by_spline), examples.shape[1] + 1)
    return {name: method for name, method in found.items() if len(examples) >= method.fewest_examples}


def at_times(solutions: Floats, times: Floats, wanted: Floats) -> Floats:
    """Interpolate solutions along their last axis. If any value is not finite, the result is NaN."""
    if not np.isfinite(solutions).all():
        return np.full((*solutions.shape[:-1], len(wanted)), np.nan)
    return np.asarray(CubicSpline(times / times[-1], solutions, axis=-1)(wanted / times[-1]))


def _without_units(solve: Solve) -> Solve:
    """Let a method work on values of at most 1, whose squares neither overflow nor vanish."""

    def scaled(examples: Floats, starts: Floats) -> Floats:
        units = np.abs(examples).max(axis=(0, 2))
        units[units == 0] = 1
        return np.asarray(solve(examples / units[:, None], starts / units) * units[:, None])

    return scaled


def _by_model(model: "HiddenSolver", examples: Floats, starts: Floats) -> Floats:
    return model.predict(torch.from_numpy(examples), torch.from_numpy(starts)).numpy()


def _by_field(times: Floats, examples: Floats, starts: Floats) -> Floats:
    """The field is fitted and solved on even times, as fine as the finest quarter of the given steps."""
    times = times / times[-1]
    points = min(round(1 / np.quantile(np.diff(times), 0.25)) + 1, MOST_FIELD_POINTS)
    even = np.linspace(0, 1, points)
    context = torch.from_numpy(PchipInterpolator(times, examples, axis=-1)(even))
    context = context.expand(len(starts), -1, -1, -1)
    solutions = fitted_field(context, torch.from_numpy(starts), torch.from_numpy(even))
    return at_times(solutions.numpy(), even, times)


def _by_spline(examples: Floats, starts: Floats) -> Floats:
    context = torch.from_numpy(examples).expand(len(starts), -1, -1, -1).contiguous()
    return spline(context, torch.from_numpy(starts)).numpy()
