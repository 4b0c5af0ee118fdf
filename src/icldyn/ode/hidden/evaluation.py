"""The errors of a model or a rival on hidden equations.

Every method gets the same prompts, and predicts each example from the examples before it.
"""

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
from icldyn.ode.hidden.prompts import draw_problems, quantiles, solved_prompts
from icldyn.ode.hidden.truth import grid
from icldyn.ode.streams import CPU, stream

if TYPE_CHECKING:  # so that evaluating a rival does not import transformers, which is slow
    from icldyn.ode.hidden.model import HiddenSolver

PROMPTS_PER_FIT = 128  # that a rival fits in one batch


def evaluate(
    solver: HiddenSolver | str, family: Family, suite: str, count: int, examples: int
) -> dict[str, np.ndarray]:
    """Measure the errors of a model, or of the rival of this name, on ``count`` equations of a suite.

    ``mse`` is (equations, examples), and its column k is the error after a context of k examples. It is taken against
    the noiseless solution, over all variables and points. It is NaN where a rival has too few examples.

    A model also has ``other``, which is its error when the context holds another equation's solutions from the same
    initial values. An equation is left out, for every method, if the integrator cannot follow one of its solutions.
    """
    exact, shown, of_other_equation = _suite_solutions(family, suite, count, examples)
    if not len(exact):
        return dict.fromkeys(("mse", "other"), np.empty((0, examples)))
    if isinstance(solver, str):
        batches = zip(exact.split(PROMPTS_PER_FIT), shown.split(PROMPTS_PER_FIT), strict=True)
        return {"mse": torch.cat([_rival_errors(solver, family, *batch) for batch in batches]).numpy()}
    return {
        "mse": _errors(solver.solve(shown), exact).numpy(),
        "other": _errors(solver.solve(of_other_equation), exact).numpy(),
    }


def sharpening(model: HiddenSolver, family: Family) -> dict[str, np.ndarray]:
    """Predict some fixed queries of one equation after 0, 1, 2, … examples, to show how the predictions sharpen.

    The equation is drawn at random, and is not picked for its result. The arrays are:

        t          (points,)
        examples   (examples, variables, points)
        exact      (queries, variables, points)
        predicted  (context lengths, queries, variables, points)
    """
    generator = stream(CPU, "hidden example")
    parameters, initial = draw_problems(family, 1, model.examples - 1, generator)
    examples = solved_prompts(family, parameters, initial, generator).shown[0]

    # The queries start at evenly spaced quantiles. Each variable takes them in another order, so that a query's
    # variables are not all low or all high together.
    variables = len(family.initial)
    query_count = 9 if variables == 1 else 3
    levels = torch.linspace(0.05, 0.95, query_count, dtype=torch.float64)
    probabilities = torch.stack([levels.roll(variable) for variable in range(variables)])
    queries = quantiles(family.initial.values(), probabilities)  # (variables, queries)

    results = {
        "t": grid(family),
        "examples": examples,
        "exact": solved_prompts(family, parameters, queries[:, None], generator).exact[0],
        "predicted": torch.stack([model.predict(examples[:length], queries.T) for length in range(model.examples)]),
    }
    return {name: tensor.numpy() for name, tensor in results.items()}


def _suite_solutions(family: Family, suite: str, count: int, examples: int) -> tuple[Tensor, Tensor, Tensor]:
    """Draw a suite's prompts, and keep those whose solutions are all finite.

    Returns the exact solutions, the solutions as they are shown, and another equation's solutions from the same initial
    values. Each is (prompts, examples, variables, points).
    """
    generator = stream(CPU, f"hidden {suite}")
    parameters, initial = draw_problems(family, count, examples, generator, suite)
    exact, shown = solved_prompts(family, parameters, initial, generator)
    kept = _is_finite(exact)
    exact, shown = exact[kept], shown[kept]
    if not kept.any():
        return exact, shown, shown
    other_parameters = parameters[:, kept].roll(1, 1)  # each prompt gets the equation of the prompt before it
    of_other_equation = solved_prompts(family, other_parameters, initial[:, kept], generator).shown
    kept = _is_finite(of_other_equation)
    return exact[kept], shown[kept], of_other_equation[kept]


def _is_finite(solutions: Tensor) -> Tensor:
    """Tell for each prompt whether all of its values are finite."""
    return solutions.isfinite().flatten(1).all(1)


def _rival_errors(name: str, family: Family, exact: Tensor, shown: Tensor) -> Tensor:
    """Compute a rival's error after each length of context, as (prompts, examples)."""
    variables = len(family.initial)
    # Each rival's predict(context, initial), and the fewest examples that it needs.
    rivals: dict[str, tuple[Callable[[Tensor, Tensor], Tensor], int]] = {
        "interpolation": (interpolation.linear, variables + 1),
        "spline": (interpolation.spline, variables + 1),
        "fitted_field": (partial(fitted_field, times=grid(family)), 1),
        "least_squares": (LeastSquares(family), 1),
    }
    predict, fewest_examples = rivals[name]
    errors = torch.full(exact.shape[:2], torch.nan, dtype=exact.dtype)
    for query in range(fewest_examples, exact.shape[1]):
        predicted = predict(shown[:, :query], shown[:, query, :, 0])
        errors[:, query] = _errors(predicted, exact[:, query])
    return errors


def _errors(predicted: Tensor, exact: Tensor) -> Tensor:
    """Compute the mean squared error over variables and points. A NaN counts as an infinite error."""
    return (predicted - exact).square().mean((-2, -1)).nan_to_num(nan=torch.inf, posinf=torch.inf)
