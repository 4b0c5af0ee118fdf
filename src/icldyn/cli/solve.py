"""``icldyn solve``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from icldyn.errors import InputError
from icldyn.ode.equations import EQUATIONS, RISING_STEPS

DEFAULT_MODEL = Path("results/quick")
TOLERANCE = 0.05
EXAMPLES_PANEL = "An equation known only from examples"
Linear = Annotated[float | None, Option(rich_help_panel=f"linear: {EQUATIONS['linear'].formula}")]
Simple = Annotated[float | None, Option(rich_help_panel=f"simple: {EQUATIONS['simple'].formula}")]


def _hidden(text: str) -> Any:
    return Option(help=text, rich_help_panel=EXAMPLES_PANEL)


def solve(
    alpha1: Linear = None,
    alpha2: Linear = None,
    beta1: Linear = None,
    beta2: Linear = None,
    a: Simple = None,
    b: Simple = None,
    y0: Annotated[str | None, Option(help="y at t = 0. For several variables, such as 1.5,0.8.")] = None,
    t_end: Annotated[float | None, Option(help="The end of the interval.")] = None,
    steps: Annotated[int | None, Option(help="Points of the grid; 45 by default.")] = None,
    context: Annotated[int | None, Option(help="Solved examples that the model sees; by default all that fit.")] = None,
    model: Annotated[
        Path, Option(help="A results folder, or a solver's .safetensors file. With --examples it can be none.")
    ] = DEFAULT_MODEL,
    out: Annotated[Path, Option(help="The folder for solution.csv, .png and .pdf.")] = Path("results/solve"),
    examples: Annotated[Path | None, _hidden("A table of solutions of one equation, with a column t.")] = None,
    family: Annotated[str | None, _hidden("Whose model to use, if the folder holds several.")] = None,
    decimal: Annotated[str | None, _hidden("The table's decimal mark, if it is in doubt: . or ,")] = None,
    missing: Annotated[list[str] | None, _hidden("A text that stands for a missing value, such as -999.")] = None,
    tolerance: Annotated[
        float | None,
        _hidden(f"The largest estimated error of an answer, as a share of its range; {TOLERANCE} by default."),
    ] = None,
    unchecked: Annotated[
        bool,
        Option("--unchecked", help="Also give solutions that fail their check.", rich_help_panel=EXAMPLES_PANEL),
    ] = False,
) -> None:
    """Solve one equation: from its parameters by a trained model, or from examples of its solutions alone."""
    given = {"alpha1": alpha1, "alpha2": alpha2, "beta1": beta1, "beta2": beta2, "a": a, "b": b, "t_end": t_end}
    parameters = {name: value for name, value in given.items() if value is not None}
    try:
        initial = [] if y0 is None else [float(part) for part in y0.split(",")]
    except ValueError:
        raise InputError(f"--y0 must be a number, or one for each variable as in 1.5,0.8; not {y0!r}") from None
    if examples:
        unwanted = [name for name, value in (given | {"steps": steps}).items() if value is not None]
        if unwanted:
            raise InputError(f"--{unwanted[0].replace('_', '-')} does not go with --examples, which takes only --y0")
        if decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be . or , and not {decimal!r}")
        if tolerance is not None and not 0 < tolerance <= 1:
            raise InputError(f"--tolerance is a share, above 0 and at most 1, and not {tolerance:g}")
        from icldyn.cli.solve_run import from_examples

        allowed = None if unchecked else tolerance or TOLERANCE
        return from_examples(examples, decimal, missing or [], initial, context, model, family, allowed, out)
    if family or decimal or missing or unchecked or tolerance is not None:
        raise InputError("--family, --decimal, --missing, --tolerance and --unchecked go with --examples")
    if len(initial) > 1:
        raise InputError(f"--y0 must be one number, with a decimal point, and not {y0!r}")
    from icldyn.cli.solve_run import from_parameters

    parameters |= {"y0": initial[0]} if initial else {}
    return from_parameters(parameters, RISING_STEPS[-1] if steps is None else steps, context, model, out)
