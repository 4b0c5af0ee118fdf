"""A user's family, from a file that defines ``field``, ``PARAMETERS``, ``INITIAL`` and ``T_END``."""

import math
import re
from functools import partial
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

REQUIRED, OPTIONAL = ("field", "PARAMETERS", "INITIAL", "T_END"), ("TITLE", "POINTS", "NOISE")
FEWEST_POINTS, MOST_POINTS, MOST_VARIABLES = 4, 256, 8


def family_of(name: str, file: Path | None) -> Family:
    """The family that a user's file defines, or else the built-in one of this name."""
    return load_family(file) if file else FAMILIES[name]


def load_family(file: Path) -> Family:
    names = (script := Script(file)).names
    for name in (*REQUIRED, *OPTIONAL):
        if name not in names and (name in REQUIRED or name.lower() in names):
            raise InputError(f"{file} must define {name}, spelt so; see docs/hidden-equations.md")
    title, t_end = names.get("TITLE", file.stem), names["T_END"]
    points, noise = names.get("POINTS", Family.points), names.get("NOISE", Family.noise)
    parameters, initial = (_distributions(file, name, names[name]) for name in ("PARAMETERS", "INITIAL"))
    for met, words in (
        (isinstance(title, str) and re.fullmatch(r"\w.{0,59}", title), "TITLE must be a line of up to 60 characters"),
        (isinstance(t_end, Real) and 0 < float(t_end) < math.inf, "T_END must be a number above 0"),
        (isinstance(noise, Real) and 0 <= float(noise) < math.inf, "NOISE must be a number, 0 or more"),
        (
            isinstance(points, Integral) and FEWEST_POINTS <= int(points) <= MOST_POINTS,
            f"POINTS must be a whole number from {FEWEST_POINTS} to {MOST_POINTS}",
        ),
        (len(initial) <= MOST_VARIABLES, f"INITIAL may have at most {MOST_VARIABLES} variables"),
        (not {"t", "y"} & parameters.keys(), "no parameter may be named t or y"),
        ("t" not in initial, "no variable may be named t"),
    ):
        if not met:
            raise InputError(f"{file}: {words}")

    def field(t: Tensor, y: Tensor, **values: Tensor) -> Any:
        with script.running():
            slopes = names["field"](t, y, **values)
        several = isinstance(slopes, tuple | list) or getattr(slopes, "ndim", 0) == y.ndim
        if slopes is None or (len(slopes) if several else 1) != len(y):
            raise InputError(f"field in {file} must return one slope for each of {', '.join(initial)}, as a tuple")
        return slopes[0] if several and len(y) == 1 else slopes

    return Family(title, field, parameters, initial, float(t_end), int(points), float(noise))


def _distributions(file: Path, section: str, given: Any) -> dict[str, Distribution]:
    if not isinstance(given, dict) or not given or not all(isinstance(n, str) and n.isidentifier() for n in given):
        raise InputError(f'{file}: {section} must be a dict from names to ranges, such as {{"k": (0.5, 2)}}')
    found = {}
    for name, value in given.items():
        match (value, value) if isinstance(value, Real) else value:
            case (Real() as low, Real() as high) if float(low) <= float(high):
                found[name] = uniform(float(low), float(high))
            case _ if hasattr(value, "ppf") and hasattr(value, "dist"):
                found[name] = value.ppf
        if name not in found or not np.isfinite(found[name](np.array(0.5))):
            raise InputError(
                f"{file}: {name} in {section} must be (low, high), a number, or a SciPy distribution such as "
                f"stats.norm(0, 1), not {value!r}"
            )
    return found


def try_family(file: Path) -> list[np.ndarray]:
    """Raise what a training would, and refuse a field that mixes up the problems which it is given together.

    Returns the numbers that the file gave, by which a change to it shows.
    """
    family, generator = load_family(file), stream(CPU, "trial")
    count = MOST_VARIABLES + 3  # no axis of this length can be taken for the variables'
    parameters, initial = draw_problems(family, count, 1, generator)
    y, t = initial[..., 0], torch.linspace(0, family.t_end, count, dtype=torch.float64)
    advice = "It is given many problems at once, with y[0] the first variable, and must work entry by entry"
    try:
        together = vector_field(family, parameters)(t, changed := y.clone())
        alone = torch.cat([vector_field(family, parameters[:, [i]])(t[[i]], y[:, [i]]) for i in range(count)], 1)
    except InputError as error:
        raise InputError(f"{error}. {advice}") from error
    except (RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"field in {file} gave slopes of the wrong shape or kind. {advice}") from error
    if not torch.equal(changed, y):
        raise InputError(f"field in {file} changes y in place; write y = y + …, and not y += …")
    twin = load_family(file)
    drawn = draw_problems(twin, count, 1, stream(CPU, "trial"))
    again = (*drawn, vector_field(twin, parameters)(t, y.clone()))
    if not all(map(partial(torch.allclose, equal_nan=True), (parameters, initial, together), again)):
        raise InputError(f"{file} gave other equations when it was loaded again; it must draw no random numbers")
    if not torch.allclose(together, alone, rtol=1e-9, atol=1e-12, equal_nan=True):
        raise InputError(f"field in {file} mixes up its problems. {advice}")
    training_prompts(family, 256, 4, generator)
    return [np.array([family.t_end, family.points, family.noise]), parameters.numpy(), initial.numpy(), alone.numpy()]
