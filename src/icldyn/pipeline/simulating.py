"""``icldyn.simulate``, which makes a series from a built-in system, a user's file or a flow of dysts.

dysts is an optional package of chaotic systems. A *flow* is one of its systems of differential equations.
"""

import warnings
from dataclasses import asdict, fields, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from icldyn.config.fields import DigitCount, Positive, Seed, StateCount
from icldyn.config.systems import OwnSystem, Parameters
from icldyn.dynamics.flows import HORIZON, describe_flow, simulate_flow
from icldyn.dynamics.own_laws import SUSPICIOUS_P_VALUE, simulate_own
from icldyn.dynamics.own_systems import UserSystem
from icldyn.dynamics.series import Origin, Series, serialise
from icldyn.dynamics.systems import SYSTEMS
from icldyn.errors import InputError
from icldyn.pipeline.arguments import as_path, is_python_file, validate
from icldyn.study.own_systems import inspect_system

POINTS_PER_PERIOD = 10  # of a flow of dysts, as in config/defaults.yaml


def simulate(system: str | Path, seed: int = 0, states: int = 200, digits: int = 2, **parameters: Any) -> Series:
    """Simulate one trajectory of a system, and write it as the digits that a language model reads.

    The system is simulated for ``horizon`` states, scaled over all of them, and then cut to ``states``. So a short
    series is the start of a long one with the same seed. The horizon is 1,000, or 1,500 for a Markov chain; for a
    longer series, give a larger ``horizon`` among the parameters. A flow's horizon grows with ``states`` by itself.

    Args:
        system: one of:

            - the name of a built-in system: ``markov``, ``brownian``, ``gbm``, ``noisy_logistic``, ``logistic``,
              ``lorenz``, ``ou``, ``gaussian_noise`` or ``uniform_noise``;
            - the path of a Python file that defines a system of your own;
            - the name of a flow of the package dysts, such as ``Rossler``, if that package is installed.
        seed: the seed of the simulation, from 0 up.
        states: the length of the series, at least 5.
        digits: the number of digits that each value is written with, from 1 to 4. A Markov chain ignores it, since its
            states are symbols.
        parameters: the system's parameters, such as ``theta=1.0`` for ``ou``. For a built-in system the defaults are
            the paper's. A flow takes only ``points_per_period``, which is 10 by default.

    Returns:
        A series, to be given to ``predict`` and ``score``. It has these arrays:

        - ``values``, of shape (states,): the trajectory, in the system's own units.
        - ``codes``, of shape (states,): the whole numbers below 10**digits that a model reads.
        - ``truth``, of shape (states, 10**digits): row t is the true law of state t's code, given the states before it.

        With several variables, each array has an axis for them after the first. A variable's law is then also
        conditional on the variables before it in the same state.

    Warns:
        If a user's system ignores its random generator, or if its trajectory does not follow the law that it states.

    >>> series = icldyn.simulate("ou", seed=0, states=200, theta=1.0)
    >>> series.codes.shape, series.truth.shape
    ((200,), (200, 100))
    """
    seed = validate("seed", Seed, seed)
    states = validate("states", StateCount, states)
    digits = validate("digits", DigitCount, digits)
    if is_python_file(system):
        return _simulate_file(as_path("system", system), seed, states, digits, parameters)
    if isinstance(system, str) and system in SYSTEMS:
        return _simulate_built_in(system, seed, states, digits, parameters)
    if isinstance(system, str) and system[:1].isupper() and find_spec("dysts"):  # its flows' names are capitalised
        return _simulate_flow(system, seed, states, digits, parameters)
    raise InputError(f"system must be a file that ends in .py, or one of {', '.join(SYSTEMS)}; not {system!r}")


def _simulate_built_in(name: str, seed: int, states: int, digits: int, parameters: dict[str, Any]) -> Series:
    _refuse_unknown_parameters(name, parameters, [field.name for field in fields(SYSTEMS[name])])
    system = getattr(validate("", Parameters, {name: parameters}), name)
    _require_within_horizon(states, system.horizon)
    series = serialise(system.simulate(seed), digits, states)
    return replace(series, system=system, origin=Origin(name, asdict(system), seed))


def _simulate_file(file: Path, seed: int, states: int, digits: int, parameters: dict[str, Any]) -> Series:
    default_horizon = OwnSystem.model_fields["horizon"].default
    horizon = validate("horizon", StateCount, parameters.pop("horizon", default_horizon))
    _require_within_horizon(states, horizon)
    # This skips validation, since parameters from Python need not be JSON.
    entry = OwnSystem.model_construct(file=str(file), parameters=parameters, horizon=horizon)
    info = inspect_system("the system", entry)
    series, p_value = simulate_own(UserSystem(file, parameters), seed, states, digits, horizon)
    for notice in info.notices:
        warnings.warn(notice.removeprefix("warning: "), stacklevel=3)
    if p_value < SUSPICIOUS_P_VALUE:
        warnings.warn(f"the trajectory of {file} does not follow its law; check simulate against law", stacklevel=3)
    origin = Origin.of_file(info.users_code.version, parameters | {"horizon": horizon}, seed, file.absolute())
    return replace(series, origin=origin)


def _simulate_flow(name: str, seed: int, states: int, digits: int, parameters: dict[str, Any]) -> Series:
    describe_flow(name)  # which refuses a name that dysts does not have
    _refuse_unknown_parameters(name, parameters, ["points_per_period"])
    points = validate("points_per_period", Positive, parameters.get("points_per_period", POINTS_PER_PERIOD))
    horizon = max(HORIZON, states)
    origin = Origin(name, {"horizon": horizon, "points_per_period": points}, seed)
    return replace(simulate_flow(name, seed, states, digits, horizon, points), origin=origin)


def _refuse_unknown_parameters(system: str, parameters: dict[str, Any], known: list[str]) -> None:
    if unknown := parameters.keys() - known:
        raise InputError(f"{system} has no parameter {min(unknown)}; it has {', '.join(known)}")


def _require_within_horizon(states: int, horizon: int) -> None:
    if states > horizon:
        raise InputError(
            f"states is {states}, past the horizon of {horizon}. Give horizon={states}, which changes the series"
        )
