"""The two ways in which ``icldyn solve`` runs. Each checks its input before it waits for torch."""

import sys
from pathlib import Path
from typing import Any

import numpy as np

from icldyn.analysis.ode.solution import prediction_figure, solution_figure
from icldyn.arrays import Floats
from icldyn.cli.solve import DEFAULT_MODEL
from icldyn.cli.solve_files import NoSolverError, find_solver, print_columns, write_solution
from icldyn.errors import InputError
from icldyn.ode.equations import EQUATIONS, FEWEST_STEPS
from icldyn.store.formats.weights import read_header
from icldyn.user_series.trajectories import read_trajectories

MUCH_WORSE = 10  # times the best other method's MSE
OTHERWISE = ". If these examples are not of the model's family, give --model none"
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


def _hidden_model(model: Path, family: str | None) -> tuple[Path | None, dict[str, Any]]:
    """Its weights and their header. There need be none, unless one was asked for by its family or a missing path."""
    try:
        weights = None if str(model) == "none" else find_solver(model, "train_hidden", family)
    except NoSolverError as absence:
        if family or not (model == DEFAULT_MODEL or model.exists()):
            raise
        print(f"Note: no model is used, since {absence}")
        return None, {}
    about = read_header(weights, "hidden_solver") if weights else {}
    if about and family not in (None, about["equation"]):
        raise InputError(f"{weights} is a model of {about['equation']}, and not of {family}")
    return weights, about


def _warn_outside(variables: list[str], ranges: Floats, words: str, starts: Floats, whose: str) -> None:
    for variable, (low, high), values in zip(variables, ranges, starts.T, strict=True):
        if outside := [value for value in values if abs(value - (low + high) / 2) > 0.501 * (high - low)]:
            _warn(f"{words} {variable} = {outside[0]:g}, outside {whose} range [{low:.3g}, {high:.3g}]")


def _compare(errors: dict[str, float], examples: Floats) -> None:
    print("Predicting each example from the others, the median MSE is:")
    for name, error in errors.items():
        print(f"{name:>16}{error:>10.2g}" + "  (the best)" * (len(errors) > 1 and error == min(errors.values())))
    change, rival = (
        np.mean((examples - examples[..., :1]) ** 2),
        min(errors[name] for name in errors.keys() - {"model"}),
    )
    if errors.get("model", 0) > np.clip(MUCH_WORSE * rival, GOOD * change, POOR * change):
        _warn("the model does poorly on these examples, which may not be of its family; compare the other methods")
    elif min(errors.values()) > POOR * change:
        _warn("no method predicts these examples well from each other; give more of them")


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
    weights, about = _hidden_model(model, family)
    variables, start = about.get("variables", []), np.array(initial)
    if not initial or len(initial) != len(variables or initial) or not np.isfinite(initial).all():
        raise InputError(
            f"--y0 must give {','.join(variables) or 'each variable'} at t = 0, as finite numbers with a decimal point"
            + OTHERWISE * bool(about)
        )
    if file.resolve() == (out / "solution.csv").resolve():
        raise InputError(f"the solution would be written over {file}; give another --out")
    try:
        times = np.linspace(0, about["t_end"], about["points"]) if about else None
        found = read_trajectories(file, variables or len(initial), times, decimal, missing)
    except InputError as error:
        raise InputError(f"{error}{OTHERWISE * bool(about)}") from None
    least, most = (0, min(len(found.names), about["examples"] - 1)) if about else (1, len(found.names))
    if context is not None and not least <= context <= most:
        raise InputError(f"context must be {least} to {most}, not {context}")
    examples, variables = found.values[: most if context is None else context], found.variables
    print(f"Read {len(found.names)} example{'s' * (len(found.names) > 1)} from {file}: {', '.join(found.names)}.")
    for notice in (*found.notices, *[f"the first {len(examples)} are used"] * (len(examples) < len(found.names))):
        print(f"Note: {notice}.")
    if about:
        _warn_outside(variables, about["ranges"], "--y0 has", start[None], "the training")
        _warn_outside(variables, about["ranges"], "an example starts from", examples[..., 0], "the training")
    else:
        ranges = np.c_[examples[..., 0].min(axis=0), examples[..., 0].max(axis=0)]
        _warn_outside(variables, ranges, "--y0 has", start[None], "the examples' initial")

    from icldyn.ode.hidden.solve import left_out_errors, predict

    solver = None
    if weights:
        from icldyn.store.formats.hidden_solvers import load_hidden_solver

        solver = load_hidden_solver(weights)
    predictions, columns = predict(solver, found.times, examples, start), {"t": found.times}
    for method, solution in predictions.items():
        columns |= {method + f"_{name}" * (len(variables) > 1): y for name, y in zip(variables, solution, strict=True)}
    print_columns(columns)
    if weights:
        print(f"The model is {weights}, trained on the family {about['equation']}: {about['title']}.")
    if len(examples) > 1:
        _compare(left_out_errors(solver, found.times, examples), examples)
    figure = prediction_figure(found.times, examples, predictions, about | {"variables": variables})
    write_solution(out, columns, "A new solution from examples", figure)
