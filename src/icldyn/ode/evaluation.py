"""A solver's errors on the paper's evaluation prompts, and on the controls that the paper lacks.

``parameters`` is (equations, parameters). Every error is a *sliced MSE*: the mean squared error over a solution's
points, without its padding.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import torch
from scipy.interpolate import make_interp_spline
from torch import Tensor

from icldyn.ode.equations import EQUATIONS, RISING_STEPS
from icldyn.ode.prompts import Prompts, draw_steps, solved_prompts
from icldyn.ode.solutions import on_grid, sliced_mse
from icldyn.ode.solvers import SOLVERS
from icldyn.ode.streams import CPU, stream

if TYPE_CHECKING:  # so that evaluating a classical solver does not import transformers, which is slow
    from icldyn.ode.model import InContextSolver

FINEST = RISING_STEPS[-1]  # points of the finest grid
NODES = 32  # of the quadrature that gives the exact solutions; enough for the suites "stiff" and "long"
CONTEXT_LENGTHS = (0, 1, 2, 5, 10, 20, 40)  # examples before the query, in the control fixed_grid


def rising_prompts(equation: str, parameters: Tensor, padded: int = FINEST) -> Prompts:
    """Make the paper's evaluation prompts. Each holds one equation, solved on grids of 5, 6, …, 45 points."""
    return solved_prompts(equation, parameters[:, None], torch.tensor([RISING_STEPS]), padded, NODES)


def classical_solution(method: str, equation: str, parameters: Tensor, steps: Tensor, padded: int) -> Tensor:
    """Solve by one of ``SOLVERS``, with one step from each point of the grid to the next.

    Here ``parameters`` is (..., parameters), ``steps`` is (...), and the result is (..., padded).
    """
    coefficients = dict(zip(EQUATIONS[equation].ranges, parameters.unbind(-1), strict=True))
    y0 = coefficients.pop("y0")
    t_end = coefficients.pop("t_end")
    intervals = steps[..., None] - 1
    # Over the padding, the time stays at t_end.
    times = t_end[..., None] / intervals * torch.minimum(torch.arange(padded, device=steps.device), intervals)
    field = partial(EQUATIONS[equation].field, **coefficients)
    solution = SOLVERS[method].solve(field, y0[None], times)[0]  # there is one variable
    return torch.where(on_grid(steps, padded), solution, 0)


def evaluate(
    solver: InContextSolver | str, equation: str, parameters: Tensor, mixed: bool = False, keep_solutions: bool = False
) -> dict[str, np.ndarray]:
    """Measure a solver's error on each equation, at each of the paper's 41 grids.

    ``solver`` is a model, a name in ``SOLVERS``, or ``"interpolation"``, which interpolates the previous example
    linearly. With ``mixed``, a model's context holds other equations than its query's.

    The result has ``parameters``, ``mse`` and ``size``, which is the mean square of the exact solution, for relative
    errors. The last two are (equations, 41). ``keep_solutions`` adds ``predicted`` and ``exact``, which are
    (equations, 41, 45).
    """
    if isinstance(solver, str):
        prompts = rising_prompts(equation, parameters)
        if solver == "interpolation":
            predicted = _interpolate_previous_example(prompts, degree=1)
        else:
            predicted = classical_solution(solver, equation, prompts.parameters, prompts.steps, FINEST)
    else:
        prompts = rising_prompts(equation, parameters, solver.architecture.padded)
        predicted = _solve_in_mixed_prompts(solver, prompts) if mixed else solver.solve(prompts)
    results = {
        "parameters": parameters,
        "mse": _errors(predicted, prompts),
        "size": _errors(torch.zeros(()), prompts),
    }
    if keep_solutions:
        results |= {"predicted": predicted[..., :FINEST], "exact": prompts.solutions[..., :FINEST]}
    return {name: tensor.numpy() for name, tensor in results.items()}


def controls(model: InContextSolver, parameters: Tensor) -> dict[str, np.ndarray]:
    """Measure the errors that tell whether a model solves its query or copies from its context.

    These are (equations, 41), with a column for each grid of the query:

        own            after the paper's context, which is the same equation on all coarser grids
        none           with no context
        other          with another equation's solution as each y of the context, while each x stays as it was
        linear, cubic  of interpolating the previous example, with no model

    ``fixed_grid`` is (equations, context lengths), and ``contexts`` lists those lengths.
    """
    prompts = rising_prompts(model.equation, parameters, model.architecture.padded)
    without_context = Prompts(*(tensor.flatten(0, 1)[:, None] for tensor in prompts))  # each example is a prompt
    wrong_context = prompts._replace(solutions=prompts.solutions.roll(1, 0))
    results = {
        "contexts": torch.tensor(CONTEXT_LENGTHS),
        "own": _errors(model.solve(prompts), prompts),
        "none": _errors(model.solve(without_context), without_context).reshape(prompts.steps.shape),
        "other": _errors(model.solve(wrong_context), prompts),
        "linear": _errors(_interpolate_previous_example(prompts, degree=1), prompts),
        "cubic": _errors(_interpolate_previous_example(prompts, degree=3), prompts),
        "fixed_grid": _errors_on_fixed_grid(model, parameters),
    }
    return {name: tensor.numpy() for name, tensor in results.items()}


def _errors(predicted: Tensor, prompts: Prompts) -> Tensor:
    """Compute each example's sliced MSE, as (prompts, examples). A NaN counts as an infinite error."""
    return sliced_mse(predicted, prompts.solutions, prompts.steps).nan_to_num(nan=torch.inf, posinf=torch.inf)


def _errors_on_fixed_grid(model: InContextSolver, parameters: Tensor) -> Tensor:
    """Measure the error on a query of 45 points, after each of ``CONTEXT_LENGTHS`` examples on random grids.

    The paper's prompts lengthen the context and refine the grid together. Here only the context changes.
    """
    context_steps = draw_steps((len(parameters), CONTEXT_LENGTHS[-1]), FINEST, stream(CPU, "control grids"))
    errors = []
    for length in CONTEXT_LENGTHS:
        steps = torch.nn.functional.pad(context_steps[:, :length], (0, 1), value=FINEST)  # appends the query
        prompts = solved_prompts(model.equation, parameters[:, None], steps, model.architecture.padded, NODES)
        errors.append(_errors(model.solve(prompts), prompts)[:, -1])
    return torch.stack(errors, 1)


def _solve_in_mixed_prompts(model: InContextSolver, prompts: Prompts) -> Tensor:
    """Predict each example after a context of other equations, and return the predictions in the original order."""
    mixed = Prompts(*(_roll_examples(tensor, 1) for tensor in prompts))
    return _roll_examples(model.solve(mixed), -1)


def _roll_examples(tensor: Tensor, direction: int) -> Tensor:
    """Move example i of prompt p to prompt p + direction·i, cyclically. ``tensor`` is (prompts, examples, ...)."""
    columns = [column.roll(direction * example, 0) for example, column in enumerate(tensor.unbind(1))]
    return torch.stack(columns, 1)


def _interpolate_previous_example(prompts: Prompts, degree: int) -> Tensor:
    """Predict each example of ``rising_prompts`` by a spline through the example before it, which has one point fewer.

    The first example has none before it, so its prediction is infinite.
    """
    solutions = prompts.solutions.numpy()
    predicted = np.full(solutions.shape, np.inf)
    for example, steps in enumerate(RISING_STEPS[1:], start=1):
        previous = solutions[:, example - 1, : steps - 1]
        spline = make_interp_spline(np.linspace(0, 1, steps - 1), previous, degree, axis=1)
        predicted[:, example, :steps] = spline(np.linspace(0, 1, steps))
    return torch.from_numpy(predicted)
