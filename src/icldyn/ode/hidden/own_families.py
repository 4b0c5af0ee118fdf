"""Loading and trying a user's family. See docs/hidden-equations.md#your-own-family."""

import math
import re
from collections.abc import Callable
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from icldyn.errors import InputError
from icldyn.ode.hidden.families import FAMILIES, Distribution, Family, uniform
from icldyn.ode.hidden.prompts import draw_problems, training_prompts
from icldyn.ode.hidden.truth import vector_field
from icldyn.ode.streams import CPU, stream
from icldyn.user_python.script import Script

REQUIRED_NAMES = ("field", "PARAMETERS", "INITIAL", "T_END")
OPTIONAL_NAMES = ("TITLE", "POINTS", "NOISE")
FEWEST_POINTS = 4
MOST_POINTS = 256
MOST_VARIABLES = 8
# More problems than there can be variables, so that a field which confuses the two axes gives the wrong shape.
TRIAL_PROBLEMS = MOST_VARIABLES + 3
BATCH_ADVICE = "The field is given many problems at once, with y[0] the first variable, and must work entry by entry"


def family_of(name: str, file: Path | None) -> Family:
    """Load the family that a user's file defines or, with no file, the built-in family of this name."""
    return load_family(file) if file else FAMILIES[name]


def load_family(file: Path) -> Family:
    """Run a user's file, check what it defines, and make a family of that."""
    script = Script(file)
    names = script.names
    for name in (*REQUIRED_NAMES, *OPTIONAL_NAMES):
        is_expected = name in REQUIRED_NAMES or name.lower() in names  # "noise" is probably meant as NOISE
        if is_expected and name not in names:
            raise InputError(f"{file} must define {name}, spelt so; see docs/hidden-equations.md")

    parameters = _distributions(file, "PARAMETERS", names["PARAMETERS"])
    initial = _distributions(file, "INITIAL", names["INITIAL"])
    title = names.get("TITLE", file.stem)
    t_end = names["T_END"]
    points = names.get("POINTS", Family.points)
    noise = names.get("NOISE", Family.noise)

    if not (isinstance(title, str) and re.fullmatch(r"\w.{0,59}", title)):
        raise InputError(
            f"{file}: TITLE must be a line of up to 60 characters that starts with a letter or a digit, not {title!r}"
        )
    if not (isinstance(t_end, Real) and 0 < float(t_end) < math.inf):
        raise InputError(f"{file}: T_END must be a number above 0, not {t_end!r}")
    if not (isinstance(noise, Real) and 0 <= float(noise) < math.inf):
        raise InputError(f"{file}: NOISE must be a number, 0 or more, not {noise!r}")
    if not (isinstance(points, Integral) and FEWEST_POINTS <= int(points) <= MOST_POINTS):
        raise InputError(f"{file}: POINTS must be a whole number from {FEWEST_POINTS} to {MOST_POINTS}, not {points!r}")
    if len(initial) > MOST_VARIABLES:
        raise InputError(f"{file}: INITIAL may have at most {MOST_VARIABLES} variables, not {len(initial)}")
    if "t" in parameters or "y" in parameters:
        raise InputError(f"{file}: no parameter may be named t or y, which are the first two arguments of field")
    if "t" in initial:
        raise InputError(f"{file}: no variable may be named t, which is the time")

    field = _checked_field(file, script, list(initial))
    return Family(title, field, parameters, initial, float(t_end), int(points), float(noise))


def try_family(file: Path) -> list[np.ndarray]:
    """Try a user's family before any training, and raise an ``InputError`` for a mistake in it.

    Returns numbers that the file gave. The caller hashes them, to notice when the family changes.
    """
    family = load_family(file)
    generator = stream(CPU, "trial")
    parameters, initial = draw_problems(family, TRIAL_PROBLEMS, 1, generator)
    y = initial[..., 0]  # (variables, problems)
    t = torch.linspace(0, family.t_end, TRIAL_PROBLEMS, dtype=torch.float64)

    y_given_to_field = y.clone()
    try:
        batched_slopes = vector_field(family, parameters)(t, y_given_to_field)
        separate_slopes = _slopes_one_by_one(family, parameters, t, y)
    except InputError as error:
        raise InputError(f"{error}. {BATCH_ADVICE}") from error
    except (RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"field in {file} gave slopes of the wrong shape or kind. {BATCH_ADVICE}") from error
    if not torch.equal(y_given_to_field, y):
        raise InputError(f"field in {file} changes y in place; write y = y + …, and not y += …")

    reloaded = load_family(file)
    parameters_again, initial_again = draw_problems(reloaded, TRIAL_PROBLEMS, 1, stream(CPU, "trial"))
    slopes_again = vector_field(reloaded, parameters)(t, y.clone())
    for first, second in ((parameters, parameters_again), (initial, initial_again), (batched_slopes, slopes_again)):
        if not torch.allclose(first, second, equal_nan=True):
            raise InputError(f"{file} gave other equations when it was loaded again; it must draw no random numbers")

    if not torch.allclose(batched_slopes, separate_slopes, rtol=1e-9, atol=1e-12, equal_nan=True):
        raise InputError(f"field in {file} mixes up its problems. {BATCH_ADVICE}")
    training_prompts(family, prompts=256, examples=4, generator=generator)  # raises if a solution blows up
    constants = np.array([family.t_end, family.points, family.noise])
    return [constants, parameters.numpy(), initial.numpy(), separate_slopes.numpy()]


def _slopes_one_by_one(family: Family, parameters: Tensor, t: Tensor, y: Tensor) -> Tensor:
    """Call the field on each problem by itself, and join the slopes as (variables, problems)."""
    slopes = []
    for problem in range(len(t)):
        field = vector_field(family, parameters[:, [problem]])
        slopes.append(field(t[[problem]], y[:, [problem]]))
    return torch.cat(slopes, 1)


def _checked_field(file: Path, script: Script, variables: list[str]) -> Callable[..., Any]:
    """Wrap the user's ``field``, so that its errors name their line, and it must give a slope for each variable."""

    def field(t: Tensor, y: Tensor, **parameters: Tensor) -> Any:
        with script.running():
            slopes = script.names["field"](t, y, **parameters)
        # A field of one variable may return that variable's slope by itself.
        is_by_variable = isinstance(slopes, tuple | list) or getattr(slopes, "ndim", 0) == y.ndim
        slope_count = len(slopes) if is_by_variable else 1
        if slopes is None or slope_count != len(y):
            raise InputError(f"field in {file} must return one slope for each of {', '.join(variables)}, as a tuple")
        return slopes[0] if is_by_variable and len(y) == 1 else slopes

    return field


def _distributions(file: Path, section: str, entries: Any) -> dict[str, Distribution]:
    """Read the user's ``PARAMETERS`` or ``INITIAL``."""
    names = list(entries) if isinstance(entries, dict) else []
    if not names or not all(isinstance(name, str) and name.isidentifier() for name in names):
        raise InputError(f'{file}: {section} must be a dict from names to ranges, such as {{"k": (0.5, 2)}}')
    distributions = {}
    for name, value in entries.items():
        distribution = _as_distribution(value)
        if distribution is None or not np.isfinite(distribution(np.array(0.5))):
            raise InputError(
                f"{file}: {name} in {section} must be (low, high), a number, or a SciPy distribution such as "
                f"stats.norm(0, 1), not {value!r}"
            )
        distributions[name] = distribution
    return distributions


def _as_distribution(value: Any) -> Distribution | None:
    """Convert a number, a range or a SciPy distribution to its quantile function. Anything else gives None."""
    match value:
        case Real():
            return uniform(float(value), float(value))
        case (Real() as low, Real() as high) if float(low) <= float(high):
            return uniform(float(low), float(high))
        case _ if hasattr(value, "ppf") and hasattr(value, "dist"):  # stats.norm(0, 1) has dist, and stats.norm has not
            return value.ppf
    return None
