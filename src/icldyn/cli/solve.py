"""``icldyn solve``: its options, and the checks of which go together. The work is done in ``solve_run``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from icldyn.errors import InputError
from icldyn.ode.equations import EQUATIONS, RISING_STEPS

DEFAULT_MODEL = Path("results/quick")
DEFAULT_STEPS = RISING_STEPS[-1]  # the finest grid that the paper evaluates on
DEFAULT_TOLERANCE = 0.05


def _parameter_option(equation: str, help_text: str) -> Any:
    return Option(help=help_text, rich_help_panel=f"The equation {equation}: {EQUATIONS[equation].formula}")


def _examples_option(help_text: str, *flags: str) -> Any:
    return Option(*flags, help=help_text, rich_help_panel="An equation known only from examples")


def solve(
    alpha1: Annotated[float | None, _parameter_option("linear", "The coefficient of t·y.")] = None,
    alpha2: Annotated[float | None, _parameter_option("linear", "The coefficient of y.")] = None,
    beta1: Annotated[float | None, _parameter_option("linear", "The amplitude of the forcing.")] = None,
    beta2: Annotated[float | None, _parameter_option("linear", "The growth rate of the forcing.")] = None,
    a: Annotated[float | None, _parameter_option("simple", "The coefficient of y.")] = None,
    b: Annotated[float | None, _parameter_option("simple", "The constant term.")] = None,
    y0: Annotated[
        str | None,
        Option(help="The value of y at t = 0. With --examples of several variables, one for each, as in 1.5,0.8."),
    ] = None,
    t_end: Annotated[float | None, Option(help="The time at which the solution ends.")] = None,
    steps: Annotated[
        int | None, Option(help=f"The number of points in the grid of times. By default {DEFAULT_STEPS}.")
    ] = None,
    context: Annotated[
        int | None, Option(help="The number of solved examples that the model sees. By default as many as fit.")
    ] = None,
    model: Annotated[
        Path,
        Option(
            help="A results folder that holds a trained solver, or a solver's .safetensors file. With --examples, "
            "give none to use no model."
        ),
    ] = DEFAULT_MODEL,
    out: Annotated[Path, Option(help="The folder to write solution.csv, solution.png and solution.pdf in.")] = Path(
        "results/solve"
    ),
    examples: Annotated[
        Path | None,
        _examples_option("A table of solutions of one equation, from different initial values. It needs a column t."),
    ] = None,
    family: Annotated[
        str | None, _examples_option("The family of equations whose model to use, if --model holds several.")
    ] = None,
    decimal: Annotated[str | None, _examples_option("The table's decimal mark, if it is ambiguous: . or ,")] = None,
    missing: Annotated[
        list[str] | None,
        _examples_option("A code that stands for a missing value, such as -999. Repeat it for several."),
    ] = None,
    tolerance: Annotated[
        float | None,
        _examples_option(
            "Give a solution only if its estimated error is at most this share of its range. "
            f"By default {DEFAULT_TOLERANCE}."
        ),
    ] = None,
    unchecked: Annotated[
        bool, _examples_option("Give every method's solution, whatever its estimated error.", "--unchecked")
    ] = False,
) -> None:
    """Solve one ordinary differential equation, given its parameters or examples of its solutions.

    Give one equation's parameters, --y0 and --t-end, to compare a trained model with the classical methods.

    Or give --examples and --y0, to predict a new solution of an unknown equation. That needs no trained model.
    """
    options = {"alpha1": alpha1, "alpha2": alpha2, "beta1": beta1, "beta2": beta2, "a": a, "b": b, "t_end": t_end}
    parameters = {name: value for name, value in options.items() if value is not None}
    initial = _parse_initial_values(y0)

    if examples:
        _check_examples_options(parameters, steps, decimal, tolerance)
        from icldyn.cli.solve_run import from_examples

        if tolerance is None:
            tolerance = DEFAULT_TOLERANCE
        from_examples(
            examples,
            decimal=decimal,
            missing=missing if missing else [],
            initial=initial,
            context=context,
            model=model,
            family=family,
            tolerance=None if unchecked else tolerance,
            out=out,
        )
        return

    if family or decimal or missing or unchecked or tolerance is not None:
        raise InputError("--family, --decimal, --missing, --tolerance and --unchecked go with --examples")
    if len(initial) > 1:
        raise InputError(f"--y0 must be one number, with a decimal point, and not {y0!r}")
    from icldyn.cli.solve_run import from_parameters

    if initial:
        parameters["y0"] = initial[0]
    from_parameters(parameters, DEFAULT_STEPS if steps is None else steps, context, model, out)


def _parse_initial_values(y0: str | None) -> list[float]:
    if y0 is None:
        return []
    try:
        return [float(part) for part in y0.split(",")]
    except ValueError:
        raise InputError(f"--y0 must be a number, or one for each variable as in 1.5,0.8; not {y0!r}") from None


def _check_examples_options(
    parameters: dict[str, float], steps: int | None, decimal: str | None, tolerance: float | None
) -> None:
    unwanted = list(parameters) if steps is None else [*parameters, "steps"]
    if unwanted:
        raise InputError(
            f"--{unwanted[0].replace('_', '-')} does not go with --examples, since the examples give the equation and "
            "its times; leave it out"
        )
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal must be . or , and not {decimal!r}")
    if tolerance is not None and not 0 < tolerance <= 1:
        raise InputError(f"--tolerance is a share, above 0 and at most 1, and not {tolerance:g}")
