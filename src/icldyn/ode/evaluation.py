"""A solver's errors under the paper's protocol, and the controls that the paper lacks."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import torch
from scipy.interpolate import make_interp_spline
from torch import Tensor

from icldyn.ode.equations import EQUATIONS, RISING_STEPS
from icldyn.ode.prompts import Prompts, draw_steps, solved
from icldyn.ode.solutions import on_grid, sliced_mse
from icldyn.ode.solvers import SOLVERS
from icldyn.ode.streams import CPU, stream

if TYPE_CHECKING:  # the classical solvers need not wait for transformers
    from icldyn.ode.model import InContextSolver

FINEST = RISING_STEPS[-1]
NODES = 32  # of the quadrature: enough for the stiff and long suites
CONTEXTS = (0, 1, 2, 5, 10, 20, 40)


def _errors(predicted: Tensor, prompts: Prompts) -> Tensor:
    return sliced_mse(predicted, prompts.solutions, prompts.steps).nan_to_num(torch.inf, torch.inf)


def rising_prompts(equation: str, parameters: Tensor, padded: int = FINEST) -> Prompts:
    """The paper's evaluation: each prompt is one equation, on grids of 5 to 45 points."""
    return solved(equation, parameters[:, None], torch.tensor([RISING_STEPS]), padded, NODES)


def classical_solution(method: str, equation: str, parameters: Tensor, steps: Tensor, padded: int) -> Tensor:
    """In the shapes of ``solutions``."""
    named = dict(zip(EQUATIONS[equation].ranges, parameters.unbind(-1), strict=True))
    y0, t_end, last = named.pop("y0"), named.pop("t_end"), steps[..., None] - 1
    times = t_end[..., None] / last * torch.minimum(torch.arange(padded, device=steps.device), last)
    solution = SOLVERS[method].solve(partial(EQUATIONS[equation].field, **named), y0[None], times)[0]
    return torch.where(on_grid(steps, padded), solution, 0)


def _shifted(tensor: Tensor, direction: int) -> Tensor:
    """Move each example's column down by its index, so that every prompt has another equation in each example."""
    return torch.stack([column.roll(direction * index, 0) for index, column in enumerate(tensor.unbind(1))], 1)


def evaluate(
    solver: InContextSolver | str, equation: str, parameters: Tensor, mixed: bool = False, keep_solutions: bool = False
) -> dict[str, np.ndarray]:
    """``mse`` and ``size``, the mean square of the solution, are (equations, 41). A NaN counts as infinite."""
    if isinstance(solver, str):
        prompts = rising_prompts(equation, parameters)
        if solver == "interpolation":
            predicted = _interpolate(prompts, 1)
        else:
            predicted = classical_solution(solver, equation, prompts.parameters, prompts.steps, FINEST)
    else:
        prompts = rising_prompts(equation, parameters, solver.architecture.padded)
        shown = Prompts(*(_shifted(tensor, 1) for tensor in prompts)) if mixed else prompts
        predicted = _shifted(solver.solve(shown), -1) if mixed else solver.solve(shown)
    found = {"parameters": parameters, "mse": _errors(predicted, prompts), "size": _errors(torch.zeros(()), prompts)}
    if keep_solutions:
        found |= {"predicted": predicted[..., :FINEST], "exact": prompts.solutions[..., :FINEST]}
    return {name: tensor.numpy() for name, tensor in found.items()}


def controls(model: InContextSolver, parameters: Tensor) -> dict[str, np.ndarray]:
    """Errors that tell learning from copying.

    ``fixed_grid`` is (equations, contexts): a query of 45 steps after so many examples on random grids. The rest are
    (equations, 41), by the query's steps: ``own`` is the paper's protocol, ``none`` has no context, ``other`` has
    another equation's solutions as its context, and ``linear`` and ``cubic`` interpolate the previous example.
    """
    padded = model.architecture.padded
    prompts = rising_prompts(model.equation, parameters, padded)
    alone = Prompts(*(tensor.flatten(0, 1)[:, None] for tensor in prompts))
    found = {
        "contexts": torch.tensor(CONTEXTS),
        "own": _errors(model.solve(prompts), prompts),
        "none": _errors(model.solve(alone), alone).reshape(prompts.steps.shape),
        "other": _errors(model.solve(prompts._replace(solutions=prompts.solutions.roll(1, 0))), prompts),
        "linear": _errors(_interpolate(prompts, 1), prompts),
        "cubic": _errors(_interpolate(prompts, 3), prompts),
    }
    grids, fixed = draw_steps((len(parameters), CONTEXTS[-1]), FINEST, stream(CPU, "control grids")), []
    for examples in CONTEXTS:
        steps = torch.nn.functional.pad(grids[:, :examples], (0, 1), value=FINEST)
        on_grids = solved(model.equation, parameters[:, None], steps, padded, NODES)
        fixed.append(_errors(model.solve(on_grids), on_grids)[:, -1])
    return {name: tensor.numpy() for name, tensor in (found | {"fixed_grid": torch.stack(fixed, 1)}).items()}


def _interpolate(prompts: Prompts, degree: int) -> Tensor:
    """A spline through each previous example. The first example has none, and so an infinite error."""
    solutions = prompts.solutions.numpy()
    predicted = np.full(solutions.shape, np.inf)
    for index, steps in enumerate(RISING_STEPS[1:], 1):
        spline = make_interp_spline(np.linspace(0, 1, steps - 1), solutions[:, index - 1, : steps - 1], degree, axis=1)
        predicted[:, index, :steps] = spline(np.linspace(0, 1, steps))
    return torch.from_numpy(predicted)
