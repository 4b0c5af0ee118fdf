"""What ``icldyn solve`` reads and writes."""

from pathlib import Path
from shlex import join
from typing import Any

import pandas as pd

from icldyn.analysis.table import Figure
from icldyn.errors import InputError
from icldyn.figures import draw
from icldyn.ode.hidden.families import FAMILIES
from icldyn.store.atomic import write_bytes, write_text
from icldyn.store.formats.frames import cells, frame_csv
from icldyn.store.formats.tables import from_csv
from icldyn.store.records import ResultsFolder


class NoSolverError(InputError):
    """The folder holds none."""


def find_solver(path: Path, stage: str, equation: str | None) -> Path:
    """A weights file itself or, in a results folder, the latest configuration's deepest model of the equation."""
    if path.is_file():
        return path
    folder = ResultsFolder.existing(path) if (path / "records").is_dir() else ResultsFolder(path)
    config = (folder.manifest or {}).get("config", {})
    recipe = config.get("ode", {}).get("recipe")
    trained = {
        name: record["params"]
        for name, record in sorted(folder.records.items())
        if record["stage"] == stage and not folder.staleness(name) and not record["params"].get("mixed")
    }
    held = sorted({params["equation"] for params in trained.values()})
    if equation is None and len(held) > 1:
        raise InputError(f"{path} holds models of {', '.join(held)}; choose one with --family")
    if not (suitable := [name for name, params in trained.items() if equation in (None, params["equation"])]):
        raise NoSolverError(
            f"{path} holds no trained solver of {equation or 'a hidden equation'}"
            f"{', only of ' + ', '.join(held) if held else ''}. Name one with --model, or train it, adding any "
            f"--configfile of yours: {_training(path, config, stage, equation)}"
        )
    return path / max(suitable, key=lambda name: (trained[name].get("recipe") == recipe, trained[name]["layers"]))


def _training(path: Path, config: dict[str, Any], stage: str, equation: str | None) -> str:
    """The command that trains the model into this folder."""
    settings = [f"outdir={path}", *([f"preset={config['preset']}"] if "preset" in config else [])]
    if stage == "train":
        return f"`{join(['snakemake', 'ode', '--config', *settings])}`"
    ode = config.get("ode", {})
    name = equation or next(iter(ode.get("own_families", {})), "NAME")
    if name in FAMILIES:
        chosen, note = f"ode.equations=[{', '.join(dict.fromkeys([*ode.get('equations', []), name]))}]", ""
    else:
        file = ode.get("own_families", {}).get(name, {}).get("file", f"{name}.py")
        chosen, note = f"ode.own_families.{name}={file}", f", where {file} defines the family"
    note += "" if equation else ". Without that last setting it trains the built-in family nonlinear"
    return f"`{join(['icldyn', 'run', 'ode_hidden', '--config', *settings, chosen])}`{note}"


def print_columns(columns: dict[str, Any]) -> None:
    print("".join(f" {name:>15}" for name in columns))
    for row in zip(*columns.values(), strict=True):
        print("".join(f"{value:>{max(16, len(name) + 1)}.6g}" for name, value in zip(columns, row, strict=True)))


def write_solution(out: Path, columns: dict[str, Any], title: str, plot: Figure) -> None:
    write_text(out / "solution.csv", frame_csv(cells(pd.DataFrame(columns))))
    with draw.style():
        figure = draw.draw(title, from_csv(plot.csv()), plot.layout())
        for kind in ("png", "pdf"):
            write_bytes(out / f"solution.{kind}", draw.render(figure, kind, "icldyn solve"))
    print(f"Wrote solution.csv, solution.png and solution.pdf in {out}.")
