"""The files of ``icldyn solve``: finding a trained solver, and writing the solution."""

import shlex
from hashlib import sha256
from pathlib import Path
from typing import Any

import pandas as pd

from icldyn.analysis.table import Figure
from icldyn.errors import InputError
from icldyn.figures import draw
from icldyn.ode.hidden.families import FAMILIES
from icldyn.store.atomic import write_bytes
from icldyn.store.formats.tables import from_csv
from icldyn.store.records import ResultsFolder

TAG_PREFIX = "icldyn solve"  # each plot's provenance tag is this, followed by the hash of solution.csv
PLOT_FORMATS = ("png", "pdf")


class NoSolverError(InputError):
    """A results folder holds no trained solver of the equation that was asked for."""


def find_solver(path: Path, stage: str, equation: str | None) -> Path:
    """Find a solver's weights.

    Args:
        path: a file of weights, which is returned as it is, or a results folder. Of a folder's up-to-date models, those
            of its configured recipe (the sizes and training settings) are preferred, and among them the deepest. A
            ``mixed`` model, which was trained with another equation in each example, is never chosen from a folder.
        stage: ``train`` for the paper's equations, or ``train_hidden`` for a family of hidden equations.
        equation: the equation or family. It may be None if the folder has models of only one.
    """
    if path.is_file():
        return path
    folder = ResultsFolder.existing(path) if (path / "records").is_dir() else ResultsFolder(path)
    config = folder.manifest.get("config", {}) if folder.manifest else {}
    settings_by_file = {
        name: record["params"]
        for name, record in sorted(folder.records.items())
        if record["stage"] == stage and not folder.staleness(name) and not record["params"].get("mixed")
    }
    equations = sorted({settings["equation"] for settings in settings_by_file.values()})
    if equation is None and len(equations) > 1:
        raise InputError(f"{path} holds models of {', '.join(equations)}; choose one with --family")
    candidates = [name for name, settings in settings_by_file.items() if equation in (None, settings["equation"])]
    if not candidates:
        wanted = equation if equation else "a hidden equation"
        others = f", only of {', '.join(equations)}" if equations else ""
        raise NoSolverError(
            f"{path} holds no trained solver of {wanted}{others}. Name one with --model, or train one with this "
            f"command, adding any --configfile of yours: {_how_to_train(path, config, stage, equation)}"
        )
    recipe = config.get("ode", {}).get("recipe")

    def preference(name: str) -> tuple[bool, int]:
        return settings_by_file[name].get("recipe") == recipe, settings_by_file[name]["layers"]

    return path / max(candidates, key=preference)


def _how_to_train(folder: Path, config: dict[str, Any], stage: str, equation: str | None) -> str:
    """Give the command that trains the missing model into a folder whose latest configuration is ``config``."""
    settings = [f"outdir={folder}"]
    if "preset" in config:
        settings.append(f"preset={config['preset']}")
    if stage == "train":
        return f"`{shlex.join(['snakemake', 'ode', '--config', *settings])}`"

    ode = config.get("ode", {})
    own_families = ode.get("own_families", {})
    family = equation if equation else next(iter(own_families), "NAME")
    note = ""
    if family in FAMILIES:
        equations = dict.fromkeys([*ode.get("equations", []), family])
        settings.append(f"ode.equations=[{', '.join(equations)}]")
    else:
        file = own_families.get(family, {}).get("file", f"{family}.py")
        settings.append(f"ode.own_families.{family}={file}")
        note = f", where {file} defines the family"
    if not equation:
        note += ". Without that last setting it trains the built-in family nonlinear"
    return f"`{shlex.join(['icldyn', 'run', 'ode_hidden', '--config', *settings])}`{note}"


def refuse_overwrites(out: Path) -> None:
    """Stop if ``out`` holds a file that ``write_solution`` would replace, and did not write.

    A plot is recognised by its provenance tag. The table is recognised by its hash, which is in that tag.
    """
    plot_files = [out / f"solution.{suffix}" for suffix in PLOT_FORMATS]
    plots = {file: file.read_bytes() for file in plot_files if file.exists()}
    foreign = []
    table = out / "solution.csv"
    if table.exists():
        tag = _provenance_tag(table.read_bytes()).encode()
        if not any(tag in content for content in plots.values()):
            foreign.append(table)
    foreign += [file for file, content in plots.items() if TAG_PREFIX.encode() not in content]
    if foreign:
        raise InputError(
            f"{foreign[0]} would be overwritten, and is not as icldyn solve left it; move it, or give another --out"
        )


def write_solution(out: Path, columns: dict[str, Any], title: str, plot: Figure) -> None:
    """Write ``columns`` as solution.csv, and ``plot`` as solution.png and solution.pdf."""
    table = pd.DataFrame(columns).to_csv(index=False, lineterminator="\n", float_format="%.15g").encode()
    with draw.style():
        figure = draw.draw(title, from_csv(plot.csv()), plot.layout())
        pictures = {suffix: draw.render(figure, suffix, _provenance_tag(table)) for suffix in PLOT_FORMATS}
    for suffix, content in pictures.items():
        write_bytes(out / f"solution.{suffix}", content)
    write_bytes(out / "solution.csv", table)
    print(f"Wrote solution.csv, solution.png and solution.pdf in {out}.")


def _provenance_tag(table: bytes) -> str:
    return f"{TAG_PREFIX} {sha256(table).hexdigest()}"
