"""Files of a trained ODE solver."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save

from icldyn.ode.model import InContextSolver
from icldyn.ode.recipe import Architecture
from icldyn.store.atomic import write_bytes
from icldyn.store.formats.weights import header, read_header


def save_solver(path: Path, model: InContextSolver, **further_fields: Any) -> None:
    """Save a solver's weights. The header has its equation, its shape, and any ``further_fields``."""
    description = {"equation": model.equation, "layers": model.layers, "architecture": asdict(model.architecture)}
    write_bytes(path, save(model.state_dict(), header("solver", **description, **further_fields)))


def load_solver(path: Path) -> InContextSolver:
    description = read_header(path, "solver")
    model = InContextSolver(description["equation"], description["layers"], Architecture(**description["architecture"]))
    model.load_state_dict(load_file(path))
    return model.eval()
