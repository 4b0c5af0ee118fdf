"""``icldyn solve``."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from icldyn.errors import InputError
from icldyn.ode.equations import EQUATIONS

Linear = Annotated[float | None, Option(rich_help_panel=f"linear: {EQUATIONS['linear'].formula}")]
Simple = Annotated[float | None, Option(rich_help_panel=f"simple: {EQUATIONS['simple'].formula}")]


def find_solver(path: Path, equation: str) -> Path:
    """A weights file itself or, in a results folder, the latest configuration's deepest model of the equation."""
    from icldyn.store.records import ResultsFolder

    if path.is_file():
        return path
    folder = ResultsFolder.existing(path) if (path / "records").is_dir() else ResultsFolder(path)
    trained = {
        name: record["params"]
        for name, record in folder.records.items()
        if record["stage"] == "train" and not folder.staleness(name)
    }
    suitable = [name for name, params in trained.items() if params["equation"] == equation and not params["mixed"]]
    if not suitable:
        raise InputError(
            f"{path} holds no trained solver of {equation}. Run `snakemake ode`, or name one with --model."
        )
    return path / max(suitable, key=lambda name: trained[name]["layers"])


def solve(
    alpha1: Linear = None,
    alpha2: Linear = None,
    beta1: Linear = None,
    beta2: Linear = None,
    a: Simple = None,
    b: Simple = None,
    y0: Annotated[float | None, Option(help="y at t = 0.")] = None,
    t_end: Annotated[float | None, Option(help="The end of the interval.")] = None,
    steps: Annotated[int, Option(help="Points of the grid.")] = 45,
    context: Annotated[int | None, Option(help="Solved examples that the model sees; by default all that fit.")] = None,
    model: Annotated[Path, Option(help="A results folder, or a solver's .safetensors file.")] = Path("results/quick"),
    out: Annotated[Path, Option(help="The folder for solution.csv, .png and .pdf.")] = Path("results/solve"),
) -> None:
    """Solve one equation with a trained model, beside the exact solution and Euler's."""
    from icldyn.store.formats.weights import read_header

    given = {
        "alpha1": alpha1,
        "alpha2": alpha2,
        "beta1": beta1,
        "beta2": beta2,
        "a": a,
        "b": b,
        "y0": y0,
        "t_end": t_end,
    }
    parameters = {name: value for name, value in given.items() if value is not None}
    weights = find_solver(model, "simple" if {"a", "b"} & parameters.keys() else "linear")
    about = read_header(weights, "solver")

    from icldyn.ode.solve import solve as solve_equation
    from icldyn.store.formats.solvers import load_solver

    columns = solve_equation(load_solver(weights), about["mixed"], parameters, steps, context)
    for warning in EQUATIONS[about["equation"]].outside(parameters):
        print(f"Warning: {warning}.", file=sys.stderr)
    print("".join(f"{name:>16}" for name in columns))
    for row in zip(*columns.values(), strict=True):
        print("".join(f"{value:>16.6g}" for value in row))
    errors = [((columns[name] - columns["exact"]) ** 2).mean() for name in list(columns)[2:]]
    print(f"{'sliced MSE':>32}" + "".join(f"{error:>16.3g}" for error in errors))
    _write(out, columns, about, parameters)
    print(
        f"The model is {weights}. "
        + (
            "It saw no examples."
            if context == 0 or steps == 5
            else "It saw exact solutions as its context; --context 0 hides them."
        )
    )
    print(f"Wrote solution.csv, solution.png and solution.pdf in {out}.")


def _write(out: Path, columns: dict[str, Any], about: dict[str, Any], parameters: dict[str, float]) -> None:
    import pandas as pd

    from icldyn.analysis.ode.solution import solution_figure
    from icldyn.figures import draw
    from icldyn.store.atomic import write_bytes, write_text
    from icldyn.store.formats.frames import cells, frame_csv
    from icldyn.store.formats.tables import from_csv

    write_text(out / "solution.csv", frame_csv(cells(pd.DataFrame(columns))))
    table = solution_figure(columns, about, parameters)
    with draw.style():
        figure = draw.draw(EQUATIONS[about["equation"]].formula, from_csv(table.csv()), table.layout())
        for kind in ("png", "pdf"):
            write_bytes(out / f"solution.{kind}", draw.render(figure, kind, "icldyn solve"))
