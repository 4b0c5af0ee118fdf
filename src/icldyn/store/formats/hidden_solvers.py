"""Files of a trained solver of hidden equations: those that it must infer from the example solutions in its prompt.

The header describes the family of equations, so the solver can be used without running a user's code.
"""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.torch import load_file, save

from icldyn.ode.hidden.families import Family
from icldyn.ode.hidden.model import HiddenSolver
from icldyn.ode.recipe import BlockShape
from icldyn.store.atomic import write_bytes
from icldyn.store.formats.weights import header, read_header

# An initial value between these quantiles of the family counts as one that the solver was trained on.
TRAINED_QUANTILES = np.array([1e-6, 1 - 1e-6])


def save_hidden_solver(path: Path, model: HiddenSolver, family: Family, **further_fields: Any) -> None:
    """Save a solver's weights. The header has its shape, its family, and any ``further_fields``."""
    ranges = [quantile(TRAINED_QUANTILES).tolist() for quantile in family.initial.values()]
    description = {"title": family.title, "variables": list(family.initial), "ranges": ranges}
    shape = {"t_end": family.t_end, "points": model.points, "examples": model.examples, "layers": model.layers}
    metadata = header("hidden_solver", **description, **shape, blocks=asdict(model.blocks), **further_fields)
    write_bytes(path, save(model.state_dict(), metadata))


def load_hidden_solver(path: Path) -> HiddenSolver:
    description = read_header(path, "hidden_solver")
    blocks = BlockShape(**description["blocks"])
    model = HiddenSolver(
        len(description["variables"]), description["points"], description["examples"], description["layers"], blocks
    )
    model.load_state_dict(load_file(path))
    return model.eval()
