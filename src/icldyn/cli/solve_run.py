"""The two ways in which ``icldyn solve`` runs. Each checks its input before it waits for torch."""

import sys
from pathlib import Path

import numpy as np

from icldyn.analysis.ode.evidence import TITLES
from icldyn.analysis.ode.solution import prediction_figure, solution_figure
from icldyn.cli.solve_files import find_solver, print_columns, write_solution
from icldyn.errors import InputError
from icldyn.ode.equations import EQUATIONS, FEWEST_STEPS
from icldyn.store.formats.weights import read_header
from icldyn.user_series.trajectories import read_trajectories

MUCH_WORSE = 10  # times a spline's MSE
GOOD, POOR = 0.002, 0.1  # MSEs, as a share of the examples' mean squared change


def _warn(text: str) -> None:
    print(f"Warning: {text}.", file=sys.stderr)


def from_parameters(parameters: dict[str, float], steps: int, context: int | None, model: Path, out: Path) -> None:
    weights = find_solver(model, "train", "simple" if {"a", "b"} & parameters.keys() else "linear")
    about = read_header(weights, "solver")

    from icldyn.ode.solve import solve
    from icldyn.store.formats.solvers import load_solver

    columns = solve(load_solver(weights), about["mixed"], parameters, steps, context)
    for warning in EQUATIONS[about["equation"]].outside(parameters):
        _warn(warning)
    print_columns(columns)
    errors = [((columns[name] - columns["exact"]) ** 2).mean() for name in list(columns)[2:]]
    print(f"{'sliced MSE':>32}" + "".join(f"{error:>16.3g}" for error in errors))
    alone = context == 0 or steps == FEWEST_STEPS
    seen = "no examples" if alone else "exact solutions as its context; --context 0 hides them"
    print(f"The model is {weights}. It saw {seen}.")
    write_solution(out, columns, EQUATIONS[about["equation"]].formula, solution_figure(columns, about, parameters))


def from_examples(
    file: Path,
    decimal: str | None,
    missing: list[str],
    initial: list[float],
    context: int | None,
    model: Path,
    family: str | None,
    out: Path,
) -> None:
    weights = find_solver(model, "train_hidden", family)
    about = read_header(weights, "hidden_solver")
    variables, times = about["variables"], np.linspace(0, about["t_end"], about["points"])
    if family not in (None, about["equation"]):
        raise InputError(f"{weights} is a model of {about['equation']}, and not of {family}")
    if len(initial) != len(variables) or not np.isfinite(initial).all():
        raise InputError(f"--y0 must give {','.join(variables)} at t = 0, as finite numbers with a decimal point")
    if file.resolve() == (out / "solution.csv").resolve():
        raise InputError(f"the solution would be written over {file}; give another --out")
    found = read_trajectories(file, variables, times, decimal, missing)
    most = min(len(found.names), about["examples"] - 1)
    if context is not None and not 0 <= context <= most:
        raise InputError(f"context must be 0 to {most}, not {context}")
    examples = found.values[: most if context is None else context]
    print(f"Read {len(found.names)} example{'s' * (len(found.names) > 1)} from {file}: {', '.join(found.names)}.")
    for notice in (
        *found.notices,
        *[f"the model reads the first {len(examples)}"] * (len(examples) < len(found.names)),
    ):
        print(f"Note: {notice}.")
    for variable, (low, high), start, starts in zip(
        variables, about["ranges"], initial, examples[..., 0].T, strict=True
    ):
        margin = 1e-3 * (high - low)
        for words, values in (("--y0 has", [start]), ("an example starts from", starts)):
            if outside := [value for value in values if not low - margin <= value <= high + margin]:
                _warn(f"{words} {variable} = {outside[0]:g}, outside the training range [{low:.3g}, {high:.3g}]")

    from icldyn.ode.hidden.solve import left_out_errors, predict
    from icldyn.store.formats.hidden_solvers import load_hidden_solver

    solver = load_hidden_solver(weights)
    predictions, columns = predict(solver, examples, np.array(initial)), {"t": times}
    for method, solution in predictions.items():
        columns |= {method + f"_{name}" * (len(variables) > 1): y for name, y in zip(variables, solution, strict=True)}
    print_columns(columns)
    print(f"The model is {weights}, trained on the family {about['equation']}: {about['title']}.")
    if len(examples) > len(variables) + 1:
        errors = {name: float(np.median(each)) for name, each in left_out_errors(solver, examples).items()}
        print(
            f"Predicting each example from the others, its median MSE is {errors['model']:.2g}, and a "
            f"{TITLES['spline']}'s is {errors['spline']:.2g}."
        )
        change = np.mean((examples - examples[..., :1]) ** 2)
        if errors["model"] > np.clip(MUCH_WORSE * errors["spline"], GOOD * change, POOR * change):
            _warn("the model does poorly on these examples, which may not be of its family; compare the spline")
    write_solution(out, columns, "A new solution from examples", prediction_figure(times, examples, predictions, about))
