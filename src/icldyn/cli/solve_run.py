"""The two ways in which ``icldyn solve`` runs. Each checks its input before it waits for torch."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from icldyn.analysis.ode.solution import prediction_figure, solution_figure
from icldyn.arrays import Floats
from icldyn.cli.solve import DEFAULT_MODEL
from icldyn.cli.solve_files import NoSolverError, find_solver, print_columns, refuse_overwrites, write_solution
from icldyn.errors import InputError
from icldyn.ode.equations import EQUATIONS, FEWEST_STEPS
from icldyn.store.formats.weights import read_header
from icldyn.user_series.trajectories import read_trajectories

if TYPE_CHECKING:
    from icldyn.ode.hidden.validation import Answer

OTHERWISE = ". If these examples are not of the model's family, give --model none"


def _warn(text: str) -> None:
    print(f"Warning: {text}.", file=sys.stderr)


def from_parameters(parameters: dict[str, float], steps: int, context: int | None, model: Path, out: Path) -> None:
    refuse_overwrites(out)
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
    """Find the model's weights and their header. There need be none, unless a family or a missing path was given."""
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


def _warn_outside(variables: list[str], ranges: Floats, words: str, starts: Floats) -> bool:
    """Warn of starts outside the model's training ranges, and return whether there are any."""
    found = False
    for variable, (low, high), values in zip(variables, ranges, starts.T, strict=True):
        if outside := [value for value in values if abs(value - (low + high) / 2) > 0.501 * (high - low)]:
            _warn(f"{words} {variable} = {outside[0]:g}, outside the training range [{low:.3g}, {high:.3g}]")
            found = True
    return found


def _passing(answers: dict[str, "Answer"], tolerance: float | None) -> dict[str, Floats]:
    """Print each method's estimated error, and return the solutions within the tolerance. With none, return all."""
    passing = {name: answer for name, answer in answers.items() if tolerance is None or answer.error <= tolerance}
    least = min((answer.error for answer in passing.values() if np.isfinite(answer.error)), default=None)
    print("The estimated error, from examples that were held out, as a share of the solution's range:")
    for name, answer in answers.items():
        line = f"{name:>16}" + ("   unknown" if np.isnan(answer.error) else f"{answer.error:>10.2g}")
        if name not in passing:
            line += "  (not given)"
        elif answer.error == least and len(answers) > 1:
            line += "  (the best)"
        print(line)
    return {name: answer.solution for name, answer in passing.items()}


def _why_none_passes(answers: dict[str, "Answer"], tolerance: float | None) -> str:
    errors = [answer.error for answer in answers.values() if not np.isnan(answer.error)]
    if not errors:
        return (
            "no solution can be checked, since that takes examples whose starts are further from each other than "
            "--y0 is from the nearest. Add examples that start near --y0, or give --unchecked"
        )
    return (
        f"no method passes its check: the least estimated error is {min(errors):.2g} of the solution's range, and "
        f"--tolerance is {tolerance:g}. Add examples that start near --y0 on both sides, raise --tolerance if they "
        "are noisy, or give --unchecked"
    )


def from_examples(
    file: Path,
    decimal: str | None,
    missing: list[str],
    initial: list[float],
    context: int | None,
    model: Path,
    family: str | None,
    tolerance: float | None,
    out: Path,
) -> None:
    weights, about = _hidden_model(model, family)
    otherwise = OTHERWISE if about else ""
    variables, start = about.get("variables", []), np.array(initial)
    if not initial or len(initial) != len(variables or initial) or not np.isfinite(initial).all():
        raise InputError(
            f"--y0 must give {','.join(variables) or 'each variable'} at t = 0, as finite numbers with a decimal point"
            + otherwise
        )
    if file.resolve() == (out / "solution.csv").resolve():
        raise InputError(f"the solution would be written over {file}; give another --out")
    refuse_overwrites(out)
    try:
        times = np.linspace(0, about["t_end"], about["points"]) if about else None
        found = read_trajectories(file, variables or len(initial), times, decimal, missing)
    except InputError as error:
        raise InputError(f"{error}{otherwise}") from None
    least, most = (0, min(len(found.names), about["examples"] - 1)) if about else (1, len(found.names))
    if context is not None and not least <= context <= most:
        raise InputError(f"context must be {least} to {most}, not {context}")
    examples, variables = found.values[: most if context is None else context], found.variables
    noun = "examples" if len(found.names) > 1 else "example"
    print(f"Read {len(found.names)} {noun} from {file}: {', '.join(found.names)}.")
    print(f"Solving from {', '.join(f'{name} = {value:g}' for name, value in zip(variables, start, strict=True))}.")
    for notice in found.notices:
        print(f"Note: {notice}.")
    if len(examples) < len(found.names):
        print(f"Note: the first {len(examples)} are used.")
    beyond_training = False
    if about:
        beyond_training = _warn_outside(variables, about["ranges"], "--y0 has", start[None])
        _warn_outside(variables, about["ranges"], "an example starts from", examples[..., 0])

    from icldyn.ode.hidden.solve import methods
    from icldyn.ode.hidden.validation import Answer, validated

    solver = None
    if weights:
        from icldyn.store.formats.hidden_solvers import load_hidden_solver

        solver = load_hidden_solver(weights)
        print(f"The model is {weights}, trained on the family {about['equation']}: {about['title']}.")
    available = methods(solver, found.times, examples)
    answers = validated(available, found.times, found.values, found.rows, len(examples), start)
    if beyond_training:
        answers["model"] = Answer(answers["model"].solution, np.nan)
    predictions, columns = _passing(answers, tolerance), {"t": found.times}
    if not predictions:
        raise InputError(_why_none_passes(answers, tolerance) + otherwise)
    for method, solution in predictions.items():
        names = [f"{method}_{variable}" for variable in variables] if len(variables) > 1 else [method]
        columns |= dict(zip(names, solution, strict=True))
    print_columns(columns)
    if tolerance is None:
        _warn("with --unchecked, these solutions may be far off")
    figure = prediction_figure(found.times, examples, predictions, about | {"variables": variables})
    write_solution(out, columns, "A new solution from examples", figure)
