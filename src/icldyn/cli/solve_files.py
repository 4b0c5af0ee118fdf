"""What ``icldyn solve`` reads and writes."""

from hashlib import sha256
from pathlib import Path
from shlex import join
from typing import Any

import pandas as pd

from icldyn.analysis.table import Figure
from icldyn.errors import InputError
from icldyn.figures import draw
from icldyn.ode.hidden.families import FAMILIES
from icldyn.store.atomic import write_bytes
from icldyn.store.formats.tables import from_csv
from icldyn.store.records import ResultsFolder

STAMP = "icldyn solve"  # in each plot's metadata, followed by the hash of solution.csv
PLOTS = ("png", "pdf")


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
    suitable = [name for name, params in trained.items() if equation in (None, params["equation"])]
    if not suitable:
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


def refuse_overwrites(out: Path) -> None:
    """Stop if ``out`` holds a file that ``write_solution`` would replace, and did not write."""
    paths = [out / f"solution.{kind}" for kind in PLOTS]
    plots = {path: path.read_bytes() for path in paths if path.exists()}
    foreign = [path for path, content in plots.items() if STAMP.encode() not in content]
    table = out / "solution.csv"
    if table.exists():
        stamp = _stamp(table.read_bytes()).encode()
        if not any(stamp in content for content in plots.values()):
            foreign.insert(0, table)
    if foreign:
        raise InputError(
            f"{foreign[0]} would be overwritten, and is not as icldyn solve left it; move it, or give another --out"
        )


def _stamp(table: bytes) -> str:
    return f"{STAMP} {sha256(table).hexdigest()}"


def write_solution(out: Path, columns: dict[str, Any], title: str, plot: Figure) -> None:
    table = pd.DataFrame(columns).to_csv(index=False, lineterminator="\n", float_format="%.15g").encode()
    with draw.style():
        figure = draw.draw(title, from_csv(plot.csv()), plot.layout())
        contents = {kind: draw.render(figure, kind, _stamp(table)) for kind in PLOTS}
    for kind, content in (contents | {"csv": table}).items():
        write_bytes(out / f"solution.{kind}", content)
    print(f"Wrote solution.csv, solution.png and solution.pdf in {out}.")
