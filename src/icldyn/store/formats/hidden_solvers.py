"""A trained model of hidden equations on disk. Its header describes the family, so using it runs no user's code."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.torch import load_file, save

from icldyn.ode.hidden.families import Family
from icldyn.ode.hidden.model import HiddenSolver
from icldyn.ode.recipe import Blocks
from icldyn.store.atomic import write_bytes
from icldyn.store.formats.weights import header, read_header

USUAL = np.array([1e-6, 1 - 1e-6])  # the quantiles between which an initial value counts as trained on


def save_hidden_solver(path: Path, model: HiddenSolver, family: Family, **about: Any) -> None:
    ranges = [quantile(USUAL).tolist() for quantile in family.initial.values()]
    description = {"title": family.title, "variables": list(family.initial), "ranges": ranges}
    shape = {"t_end": family.t_end, "points": model.points, "examples": model.examples, "layers": model.layers}
    metadata = header("hidden_solver", **description, **shape, blocks=asdict(model.blocks), **about)
    write_bytes(path, save(model.state_dict(), metadata))


def load_hidden_solver(path: Path) -> HiddenSolver:
    about = read_header(path, "hidden_solver")
    blocks = Blocks(**about["blocks"])
    model = HiddenSolver(len(about["variables"]), about["points"], about["examples"], about["layers"], blocks)
    model.load_state_dict(load_file(path))
    return model.eval()
