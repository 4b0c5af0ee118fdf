"""A trained solver on disk."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save

from icldyn.ode.model import InContextSolver
from icldyn.ode.recipe import Architecture
from icldyn.store.atomic import write_bytes
from icldyn.store.formats.weights import header, read_header


def save_solver(path: Path, model: InContextSolver, **about: Any) -> None:
    description = {"equation": model.equation, "layers": model.layers, "architecture": asdict(model.architecture)}
    write_bytes(path, save(model.state_dict(), header("solver", **description, **about)))


def load_solver(path: Path) -> InContextSolver:
    description = read_header(path, "solver")
    model = InContextSolver(description["equation"], description["layers"], Architecture(**description["architecture"]))
    model.load_state_dict(load_file(path))
    return model.eval()
