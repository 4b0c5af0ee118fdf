"""``icldyn solve --examples``: a new solution of the equation that some examples solve."""

import torch

from icldyn.arrays import Floats
from icldyn.ode.hidden.interpolation import spline
from icldyn.ode.hidden.model import HiddenSolver


def predict(model: HiddenSolver, examples: Floats, initial: Floats) -> dict[str, Floats]:
    """(variables, points) by the ``model`` and, with enough examples, by a ``spline`` between them."""
    context, query = torch.from_numpy(examples), torch.from_numpy(initial)[None]
    found = {"model": model.predict(context, query)}
    if len(examples) > len(initial):
        found["spline"] = spline(context[None], query)
    return {name: solution[0].numpy() for name, solution in found.items()}


def left_out_errors(model: HiddenSolver, examples: Floats) -> dict[str, list[float]]:
    """The MSE of each example, predicted from all the others."""
    errors: dict[str, list[float]] = {}
    for index, example in enumerate(examples):
        others = examples[[other for other in range(len(examples)) if other != index]]
        for name, solution in predict(model, others, example[:, 0]).items():
            errors.setdefault(name, []).append(float(((solution - example) ** 2).mean()))
    return errors
