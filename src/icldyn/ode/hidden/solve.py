"""``icldyn solve --examples``: a new solution of the equation that some examples solve."""

from typing import TYPE_CHECKING

import numpy as np
import torch

from icldyn.arrays import Floats
from icldyn.ode.hidden.fitted_field import fitted_field, starts_differ
from icldyn.ode.hidden.interpolation import spline

if TYPE_CHECKING:
    from icldyn.ode.hidden.model import HiddenSolver

MOST_LEFT_OUT = 24


def predict(model: "HiddenSolver | None", times: Floats, examples: Floats, initial: Floats) -> dict[str, Floats]:
    """(variables, points) by the ``model``, by a ``fitted_field`` and by a ``spline``: each that has what it needs."""
    context, query = torch.from_numpy(examples), torch.from_numpy(initial)[None]
    found = {"model": model.predict(context, query)} if model else {}
    if len(examples):
        found["fitted_field"] = fitted_field(context[None], query, torch.from_numpy(times))
    if len(examples) > len(initial) and starts_differ(context[None]):
        found["spline"] = spline(context[None], query)
    return {name: solution[0].numpy() for name, solution in found.items()}


def left_out_errors(model: "HiddenSolver | None", times: Floats, examples: Floats) -> dict[str, float]:
    """Each method's median MSE on an example that it predicts from all the others."""
    errors: dict[str, list[float]] = {}
    for index, example in enumerate(examples[:MOST_LEFT_OUT]):
        for name, solution in predict(model, times, np.delete(examples, index, 0), example[:, 0]).items():
            errors.setdefault(name, []).append(float(((solution - example) ** 2).mean()))
    return {
        name: float(np.median(each)) for name, each in errors.items() if 2 * len(each) > len(errors["fitted_field"])
    }
