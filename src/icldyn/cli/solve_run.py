"""The work of ``icldyn solve``: ``from_parameters`` and ``from_examples``.

Both check their input before they import torch, so that a mistake is reported at once. A ``header`` is the description
that is stored with a solver's weights. It is empty if no model is used.

A *hidden* equation is one that the prompt never states, so the solver must infer it from example solutions. A *family*
is a set of hidden equations that have one form and random parameters.
"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from icldyn.analysis.ode.solution import prediction_figure, solution_figure
from icldyn.arrays import Floats
from icldyn.cli.solve import DEFAULT_MODEL
from icldyn.cli.solve_files import NoSolverError, find_solver, refuse_overwrites, write_solution
from icldyn.errors import InputError
from icldyn.ode.equations import EQUATIONS, FEWEST_STEPS
from icldyn.store.formats.weights import read_header
from icldyn.user_series.trajectories import Trajectories, read_trajectories

if TYPE_CHECKING:
    from icldyn.ode.hidden.validation import ValidatedSolution

COLUMN_WIDTH = 16  # of the printed solution
RANGE_MARGIN = 0.001  # a value may lie outside a training range by this share of its width, as rounding can cause
NO_MODEL_HINT = ". If these examples are not of the model's family, give --model none"


def from_parameters(parameters: dict[str, float], steps: int, context: int | None, model: Path, out: Path) -> None:
    """Solve one of the paper's equations by a trained model and by the classical methods, and compare their errors."""
    refuse_overwrites(out)
    weights = find_solver(model, "train", "simple" if "a" in parameters or "b" in parameters else "linear")
    header = read_header(weights, "solver")
    equation = EQUATIONS[header["equation"]]

    from icldyn.ode.solve import solve
    from icldyn.store.formats.solvers import load_solver

    columns = solve(load_solver(weights), header["mixed"], parameters, steps, context)
    for warning in equation.outside(parameters):
        _warn(warning)
    _print_columns(columns)
    methods = [name for name in columns if name not in ("t", "exact")]
    errors = [((columns[name] - columns["exact"]) ** 2).mean() for name in methods]
    print(f"{'sliced MSE':>{2 * COLUMN_WIDTH}}" + "".join(f"{error:>{COLUMN_WIDTH}.3g}" for error in errors))
    print("The sliced MSE is a method's mean squared error against the exact solution, at these times.")
    if context == 0 or steps == FEWEST_STEPS:  # the coarsest grid has no coarser ones to serve as examples
        print(f"The model is {weights}. It saw no examples.")
    else:
        print(f"The model is {weights}. It saw exact solutions as its context; --context 0 hides them.")
    write_solution(out, columns, equation.formula, solution_figure(columns, header, parameters))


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
    """Predict the solution from ``initial`` of the equation whose other solutions are in ``file``.

    The arguments are the command's options. A ``tolerance`` of None stands for ``--unchecked``.
    """
    weights, header = _find_hidden_solver(model, family)
    hint = NO_MODEL_HINT if header else ""
    _check_initial_values(initial, header, hint)
    if file.resolve() == (out / "solution.csv").resolve():
        raise InputError(f"the solution would be written over {file}; give another --out")
    refuse_overwrites(out)

    table = _read_examples(file, len(initial), decimal, missing, header, hint)
    examples = table.values[: _count_examples_used(context, len(table.names), header)]  # (examples, variables, times)
    start = np.array(initial)
    _print_what_was_read(file, table, start, len(examples))
    start_is_outside = False
    if header:
        start_is_outside = _warn_outside_training(table.variables, header["ranges"], "--y0 has", start[None])
        _warn_outside_training(table.variables, header["ranges"], "an example starts from", examples[..., 0])

    from icldyn.ode.hidden.solve import methods
    from icldyn.ode.hidden.validation import ValidatedSolution, solve_and_validate

    solver = None
    if weights:
        from icldyn.store.formats.hidden_solvers import load_hidden_solver

        solver = load_hidden_solver(weights)
        print(f"The model is {weights}, trained on the family {header['equation']}: {header['title']}.")
    available = methods(solver, table.times, examples)
    answers = solve_and_validate(available, table.times, table.values, table.rows, len(examples), start)
    if start_is_outside:  # the model's error on the examples then says nothing about its error from this start
        answers["model"] = ValidatedSolution(answers["model"].solution, np.nan)

    passing = {name: answer for name, answer in answers.items() if tolerance is None or answer.error <= tolerance}
    _print_estimated_errors(answers, passing)
    if not passing:
        raise InputError(_why_none_passes(answers, tolerance) + hint)
    solutions = {name: answer.solution for name, answer in passing.items()}
    columns = _solution_columns(table.times, table.variables, solutions)
    _print_columns(columns)
    if tolerance is None:
        _warn("with --unchecked, these solutions may be far off")
    figure = prediction_figure(table.times, examples, solutions, header | {"variables": table.variables})
    write_solution(out, columns, "A new solution from examples", figure)


def _find_hidden_solver(model: Path, family: str | None) -> tuple[Path | None, dict[str, Any]]:
    """Find the weights and header of a model of a hidden family.

    A folder with no such model is an error only if the user named a family, or a path that does not exist.
    """
    if str(model) == "none":
        return None, {}
    try:
        weights = find_solver(model, "train_hidden", family)
    except NoSolverError as error:
        if family or not (model == DEFAULT_MODEL or model.exists()):
            raise
        print(f"Note: no model is used, since {error}")
        return None, {}
    header = read_header(weights, "hidden_solver")
    if family not in (None, header["equation"]):
        raise InputError(f"{weights} is a model of {header['equation']}, and not of {family}")
    return weights, header


def _check_initial_values(initial: list[float], header: dict[str, Any], hint: str) -> None:
    has_right_length = len(initial) == len(header["variables"]) if header else len(initial) > 0
    if not has_right_length or not np.isfinite(initial).all():
        wanted = ",".join(header["variables"]) if header else "each variable"
        raise InputError(f"--y0 must give {wanted} at t = 0, as finite numbers with a decimal point{hint}")


def _read_examples(
    file: Path, variables: int, decimal: str | None, missing: list[str], header: dict[str, Any], hint: str
) -> Trajectories:
    """Read the table of examples. For a model, they must have its variables, and are interpolated to its times."""
    try:
        if not header:
            return read_trajectories(file, variables, None, decimal, missing)
        times = np.linspace(0, header["t_end"], header["points"])
        return read_trajectories(file, header["variables"], times, decimal, missing)
    except InputError as error:
        raise InputError(f"{error}{hint}") from None


def _count_examples_used(context: int | None, available: int, header: dict[str, Any]) -> int:
    """Return ``--context``, or by default as many examples as can be used."""
    if header:
        least, most = 0, min(available, header["examples"] - 1)  # a prompt's last place is for the new solution
    else:
        least, most = 1, available
    if context is None:
        return most
    if not least <= context <= most:
        raise InputError(f"--context must be {least} to {most}, not {context}")
    return context


def _print_what_was_read(file: Path, table: Trajectories, start: Floats, examples_used: int) -> None:
    noun = "examples" if len(table.names) > 1 else "example"
    print(f"Read {len(table.names)} {noun} from {file}: {', '.join(table.names)}.")
    initial_values = [f"{name} = {value:g}" for name, value in zip(table.variables, start, strict=True)]
    print(f"Solving from {', '.join(initial_values)}.")
    for notice in table.notices:
        print(f"Note: {notice}.")
    if examples_used < len(table.names):
        print(f"Note: only the first {examples_used} are used.")


def _warn_outside_training(variables: list[str], ranges: Floats, opening: str, starts: Floats) -> bool:
    """Warn of initial values outside the model's training ranges, and return whether there are any.

    ``ranges`` is (variables, 2), and ``starts`` is (solutions, variables). Each warning begins with ``opening``.
    """
    any_outside = False
    for variable, (low, high), values in zip(variables, ranges, starts.T, strict=True):
        margin = RANGE_MARGIN * (high - low)
        if outside := [value for value in values if value < low - margin or value > high + margin]:
            _warn(f"{opening} {variable} = {outside[0]:g}, outside the training range [{low:.3g}, {high:.3g}]")
            any_outside = True
    return any_outside


def _print_estimated_errors(answers: dict[str, "ValidatedSolution"], passing: dict[str, "ValidatedSolution"]) -> None:
    least = min((answer.error for answer in passing.values() if np.isfinite(answer.error)), default=None)
    print("Each method's error, estimated on held-out examples, as a share of the solution's range:")
    for name, answer in answers.items():
        error = "unknown" if np.isnan(answer.error) else f"{answer.error:.2g}"
        line = f"{name:>{COLUMN_WIDTH}}{error:>10}"
        if name not in passing:
            line += "  (not given)"
        elif answer.error == least and len(answers) > 1:
            line += "  (the best)"
        print(line)


def _why_none_passes(answers: dict[str, "ValidatedSolution"], tolerance: float | None) -> str:
    errors = [answer.error for answer in answers.values() if not np.isnan(answer.error)]
    if not errors:
        return (
            "no solution can be checked. The check needs two examples whose initial values are further apart than "
            "--y0 is from the nearest one. Add examples that start near --y0, or give --unchecked"
        )
    return (
        f"no method passes its check: the least estimated error is {min(errors):.2g} of the solution's range, and "
        f"--tolerance is {tolerance:g}. Add examples that start near --y0 on both sides, raise --tolerance if they "
        "are noisy, or give --unchecked"
    )


def _solution_columns(times: Floats, variables: list[str], solutions: dict[str, Floats]) -> dict[str, Floats]:
    """Arrange each method's solution, which is (variables, times), as the columns of solution.csv."""
    columns = {"t": times}
    for method, solution in solutions.items():
        names = [f"{method}_{variable}" for variable in variables] if len(variables) > 1 else [method]
        columns |= dict(zip(names, solution, strict=True))
    return columns


def _print_columns(columns: dict[str, Any]) -> None:
    widths = [max(COLUMN_WIDTH, len(name) + 1) for name in columns]
    print("".join(f"{name:>{width}}" for name, width in zip(columns, widths, strict=True)))
    for row in zip(*columns.values(), strict=True):
        print("".join(f"{value:>{width}.6g}" for value, width in zip(row, widths, strict=True)))


def _warn(text: str) -> None:
    print(f"Warning: {text}.", file=sys.stderr)
