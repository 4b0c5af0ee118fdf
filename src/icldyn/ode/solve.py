"""``icldyn solve``: one equation, by a trained model and by the classical methods."""

import math

import numpy as np
import torch

from icldyn.arrays import Floats
from icldyn.errors import InputError
from icldyn.ode.equations import EQUATIONS, FEWEST_STEPS
from icldyn.ode.evaluation import NODES, classical_solution
from icldyn.ode.model import InContextSolver
from icldyn.ode.prompts import draw_parameters, solved
from icldyn.ode.recipe import MOST_EXAMPLES
from icldyn.ode.solvers import SOLVERS
from icldyn.ode.streams import CPU, stream


def check_parameters(equation: str, parameters: dict[str, float]) -> None:
    names = list(EQUATIONS[equation].ranges)
    if set(parameters) != set(names):
        options = " ".join(f"--{name.replace('_', '-')}" for name in names)
        raise InputError(f"{equation}, {EQUATIONS[equation].formula}, takes exactly these: {options}")
    if not all(map(math.isfinite, parameters.values())) or parameters["t_end"] <= 0:
        raise InputError(f"the parameters must be finite, and t_end above 0: {parameters}")


def solve(
    model: InContextSolver, mixed: bool, parameters: dict[str, float], steps: int, context: int | None
) -> dict[str, Floats]:
    """Columns t, exact, model and each classical method.

    As in the paper, the context is the same equation's exact solutions on the next coarser grids: by default all of
    them from 5 points up. A model trained on ``mixed`` prompts gets other equations' instead.
    """
    equation, padded = model.equation, model.architecture.padded
    check_parameters(equation, parameters)
    if not FEWEST_STEPS <= steps <= padded:
        raise InputError(f"steps must be {FEWEST_STEPS} to {padded} for this model, not {steps}")
    most = min(steps - FEWEST_STEPS, MOST_EXAMPLES - 1)
    if context is not None and not 0 <= context <= most:
        raise InputError(f"context must be 0 to {most} at {steps} steps, not {context}")
    grids = torch.arange(steps - (most if context is None else context), steps + 1)[None]
    values = torch.tensor([[[parameters[name] for name in EQUATIONS[equation].ranges]]], dtype=torch.float64)
    shown = values
    if mixed:
        shown = torch.cat([draw_parameters(equation, (1, grids.shape[1] - 1), stream(CPU, "solve")), values], 1)
    prompts = solved(equation, shown, grids, padded, NODES)
    if not prompts.solutions.isfinite().all():
        raise InputError("the exact solution overflows for these parameters")
    found = {"exact": prompts.solutions, "model": model.solve(prompts)}
    found |= {name: classical_solution(name, equation, values, grids[:, -1:], padded) for name in SOLVERS}
    return {"t": np.linspace(0, parameters["t_end"], steps)} | {
        name: solutions[0, -1, :steps].numpy() for name, solutions in found.items()
    }
