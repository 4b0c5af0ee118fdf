"""``icldyn solve``: the solution of one given equation, by a trained model and by the classical methods."""

import math

import numpy as np
import torch

from icldyn.arrays import Floats
from icldyn.errors import InputError
from icldyn.ode.equations import EQUATIONS, FEWEST_STEPS
from icldyn.ode.evaluation import NODES, classical_solution
from icldyn.ode.model import InContextSolver
from icldyn.ode.prompts import draw_parameters, solved_prompts
from icldyn.ode.recipe import MOST_EXAMPLES
from icldyn.ode.solvers import SOLVERS
from icldyn.ode.streams import CPU, stream


def solve(
    model: InContextSolver, mixed: bool, parameters: dict[str, float], steps: int, context: int | None
) -> dict[str, Floats]:
    """Solve one equation on a grid of ``steps`` points.

    Returns the columns ``t``, ``exact``, ``model`` and one for each classical method, each (steps,).

    The model first reads ``context`` examples, or by default as many as fit. As in the paper, they are the same
    equation's exact solutions on the next coarser grids. For 10 steps and a context of 3, those have 7, 8 and 9 points.
    A model that was trained on ``mixed`` prompts reads other equations' solutions on those grids.
    """
    equation = model.equation
    padded = model.architecture.padded
    _check_parameters(equation, parameters)
    if not FEWEST_STEPS <= steps <= padded:
        raise InputError(f"steps must be {FEWEST_STEPS} to {padded} for this model, not {steps}")
    longest_context = min(steps - FEWEST_STEPS, MOST_EXAMPLES - 1)
    if context is None:
        context = longest_context
    if not 0 <= context <= longest_context:
        raise InputError(f"context must be 0 to {longest_context} at {steps} steps, not {context}")

    # There is one prompt, whose last example is the query.
    prompt_steps = torch.arange(steps - context, steps + 1)[None]  # (1, examples)
    values = [parameters[name] for name in EQUATIONS[equation].ranges]
    query = torch.tensor([[values]], dtype=torch.float64)  # (1, 1, parameters)
    prompt_parameters = query
    if mixed:
        other_equations = draw_parameters(equation, (1, context), stream(CPU, "solve"))
        prompt_parameters = torch.cat([other_equations, query], 1)
    prompts = solved_prompts(equation, prompt_parameters, prompt_steps, padded, NODES)
    if not prompts.solutions.isfinite().all():
        raise InputError("the exact solution overflows for these parameters; give smaller ones, or an earlier --t-end")

    solutions = {"exact": prompts.solutions, "model": model.solve(prompts)}
    for method in SOLVERS:
        solutions[method] = classical_solution(method, equation, query, prompt_steps[:, -1:], padded)
    columns = {name: solution[0, -1, :steps].numpy() for name, solution in solutions.items()}
    return {"t": np.linspace(0, parameters["t_end"], steps)} | columns


def _check_parameters(equation: str, parameters: dict[str, float]) -> None:
    names = list(EQUATIONS[equation].ranges)
    if set(parameters) != set(names):
        options = " ".join(f"--{name.replace('_', '-')}" for name in names)
        raise InputError(f"the equation {equation}, {EQUATIONS[equation].formula}, takes exactly these: {options}")
    if not all(map(math.isfinite, parameters.values())) or parameters["t_end"] <= 0:
        raise InputError(f"the parameters must be finite, and t_end above 0: {parameters}")
