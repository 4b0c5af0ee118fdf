"""Errors on hidden equations. Every method meets the same prompts, and each example is the query of those before it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from icldyn.ode.hidden import interpolation
from icldyn.ode.hidden.families import Family
from icldyn.ode.hidden.fitted_field import fitted_field
from icldyn.ode.hidden.least_squares import LeastSquares
from icldyn.ode.hidden.prompts import draw, draw_problems, solved
from icldyn.ode.hidden.truth import grid
from icldyn.ode.streams import CPU, stream

if TYPE_CHECKING:  # the rivals need not wait for transformers
    from icldyn.ode.hidden.model import HiddenSolver

FITS_AT_ONCE = 128


def _errors(predicted: Tensor, exact: Tensor) -> Tensor:
    return (predicted - exact).square().mean((-2, -1)).nan_to_num(torch.inf, torch.inf)


def _rival_errors(name: str, family: Family, exact: Tensor, shown: Tensor) -> Tensor:
    rivals: dict[str, tuple[Callable[[Tensor, Tensor], Tensor], int]] = {
        "interpolation": (interpolation.linear, len(family.initial) + 1),
        "spline": (interpolation.spline, len(family.initial) + 1),
        "fitted_field": (partial(fitted_field, times=grid(family)), 1),
        "least_squares": (LeastSquares(family), 1),
    }
    (predict, fewest), errors = rivals[name], torch.full(exact.shape[:2], torch.nan, dtype=exact.dtype)
    for count in range(fewest, exact.shape[1]):
        errors[:, count] = _errors(predict(shown[:, :count], shown[:, count, :, 0]), exact[:, count])
    return errors


def _suite(family: Family, suite: str, count: int, examples: int) -> tuple[Tensor, Tensor, Tensor]:
    """Each prompt's exact solutions, those that are shown, and another equation's from the same initial values."""
    generator = stream(CPU, f"hidden {suite}")
    parameters, initial = draw_problems(family, count, examples, generator, suite)
    exact, shown = solved(family, parameters, initial, generator)
    if not (kept := exact.isfinite().flatten(1).all(1)).any():
        return exact[kept], shown[kept], shown[kept]
    another = solved(family, parameters[:, kept].roll(1, 1), initial[:, kept], generator).shown
    both = another.isfinite().flatten(1).all(1)
    return exact[kept][both], shown[kept][both], another[both]


def evaluate(
    solver: HiddenSolver | str, family: Family, suite: str, count: int, examples: int
) -> dict[str, np.ndarray]:
    """``mse`` is (equations, examples in the context), over all variables and points, against the noiseless solution.

    It is NaN where a rival has too few examples. A model also has ``other``, after another equation's solutions from
    the same initial values. Prompts with a solution that cannot be followed are left out, for every method.
    """
    exact, shown, another = _suite(family, suite, count, examples)
    if not len(exact):
        return dict.fromkeys(("mse", "other"), np.empty((0, examples)))
    if isinstance(solver, str):
        parts = zip(exact.split(FITS_AT_ONCE), shown.split(FITS_AT_ONCE), strict=True)
        return {"mse": torch.cat([_rival_errors(solver, family, *part) for part in parts]).numpy()}
    return {name: _errors(solver.solve(given), exact).numpy() for name, given in (("mse", shown), ("other", another))}


def sharpening(model: HiddenSolver, family: Family) -> dict[str, np.ndarray]:
    """One equation, drawn and not chosen: its examples, and the predictions of fixed queries after each number of them.

    ``predicted`` is (examples in the context, queries, variables, points).
    """
    generator, variables = stream(CPU, "hidden example"), len(family.initial)
    parameters, initial = draw_problems(family, 1, model.examples - 1, generator)
    examples = solved(family, parameters, initial, generator).shown[0]
    shares = torch.linspace(0.05, 0.95, 9 if variables == 1 else 3, dtype=torch.float64)
    queries = draw(family.initial.values(), torch.stack([shares.roll(index) for index in range(variables)]))
    found = {"t": grid(family), "examples": examples}
    found["exact"] = solved(family, parameters, queries[:, None], generator).exact[0]
    found["predicted"] = torch.stack([model.predict(examples[:count], queries.T) for count in range(model.examples)])
    return {name: tensor.numpy() for name, tensor in found.items()}
