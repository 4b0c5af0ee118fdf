"""``icldyn.simulate``."""

import os
import warnings
from dataclasses import asdict, fields, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from icldyn.config.fields import Digits, Positive, States, Whole
from icldyn.config.schema import OwnSystem, Parameters
from icldyn.dynamics.flows import HORIZON, describe_flow, simulate_flow
from icldyn.dynamics.own_laws import UNLIKELY, simulate_own
from icldyn.dynamics.own_systems import Definition
from icldyn.dynamics.series import Origin, Series, serialise
from icldyn.dynamics.systems import SYSTEMS
from icldyn.errors import InputError
from icldyn.pipeline.arguments import checked, path_in
from icldyn.study.own_systems import inspect_system


def simulate(system: str | Path, seed: int = 0, states: int = 200, digits: int = 2, **parameters: Any) -> Series:
    """One trajectory, as a model reads it, with its true law.

    Args:
        system: a built-in one's name, such as ``ou`` or ``markov``; the Python file of your own; or a flow of dysts.
        digits: to a value, 1 to 4. A chain's states are symbols, and take no notice of it.
        parameters: the system's. It is simulated and scaled over ``horizon`` states (1,000, or a chain's 1,500) and
            then cut, so that a short series is the start of a long one.

    Returns:
        ``values`` in the system's units and ``codes`` as the model reads them, both (states,); and ``truth``,
        (states, 10**digits), whose row t is the law of state t given the past. Several variables add an axis after the
        first, and each one's law is then also given the variables before it.

    >>> series = icldyn.simulate("ou", seed=0, states=200, theta=1.0)
    >>> series.codes.shape, series.truth.shape
    ((200,), (200, 100))
    """
    shape = (
        checked("seed", Annotated[Whole, Field(ge=0)], seed),
        checked("states", States, states),
        checked("digits", Digits, digits),
    )
    if isinstance(system, os.PathLike) or (isinstance(system, str) and system.endswith(".py")):
        return _from_file(path_in("system", system), *shape, parameters)
    if isinstance(system, str) and system in SYSTEMS:
        return _built_in(system, *shape, parameters)
    if not (isinstance(system, str) and system[:1].isupper() and find_spec("dysts")):
        raise InputError(f"system must be a file that ends in .py, or one of {', '.join(SYSTEMS)}; not {system!r}")
    describe_flow(system)
    _refuse_unknown(system, parameters, ["points_per_period"])
    points = checked("points_per_period", Positive, parameters.get("points_per_period", 10))
    horizon = max(HORIZON, shape[1])
    origin = Origin(system, {"horizon": horizon, "points_per_period": points}, shape[0])
    return replace(simulate_flow(system, *shape, horizon, points), origin=origin)


def _refuse_unknown(name: str, parameters: dict[str, Any], known: list[str]) -> None:
    if unknown := parameters.keys() - known:
        raise InputError(f"{name} has no parameter {min(unknown)}; it has {', '.join(known)}")


def _require_horizon(states: int, horizon: int) -> None:
    if states > horizon:
        raise InputError(
            f"states is {states}, past the horizon of {horizon}. Give horizon={states}, which changes the series"
        )


def _built_in(name: str, seed: int, states: int, digits: int, parameters: dict[str, Any]) -> Series:
    _refuse_unknown(name, parameters, [each.name for each in fields(SYSTEMS[name])])
    system = getattr(checked("", Parameters, {name: parameters}), name)
    _require_horizon(states, system.horizon)
    series = serialise(system.simulate(seed), digits, states)
    return replace(series, system=system, origin=Origin(name, asdict(system), seed))


def _from_file(file: Path, seed: int, states: int, digits: int, parameters: dict[str, Any]) -> Series:
    horizon = checked("horizon", States, parameters.pop("horizon", OwnSystem.model_fields["horizon"].default))
    _require_horizon(states, horizon)
    entry = OwnSystem.model_construct(file=str(file), parameters=parameters, horizon=horizon)
    inspected = inspect_system("it", entry)
    series, p_value = simulate_own(Definition(file, parameters), seed, states, digits, horizon)
    for notice in inspected.notices:
        warnings.warn(notice.removeprefix("warning: "), stacklevel=3)
    if p_value < UNLIKELY:
        warnings.warn(f"the trajectory of {file} does not follow its law; check simulate against law", stacklevel=3)
    origin = Origin.of_file(inspected.users_code.version, parameters | {"horizon": horizon}, seed, file.absolute())
    return replace(series, origin=origin)
