"""Users' systems, tried out as the plan is made so that a mistake in one stops the run before any job."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from icldyn.arrays import Floats
from icldyn.config.schema import OwnSystem
from icldyn.dynamics.own_laws import serialise_own
from icldyn.dynamics.own_systems import Definition
from icldyn.dynamics.serialisation import Scale
from icldyn.errors import InputError
from icldyn.store.user_code import Dependencies, tried

TRIAL_STATES = 20
MOST_SYMBOLS = 32  # more different whole numbers than this are taken to lie on a scale


@dataclass(frozen=True)
class Inspected:
    dependencies: Dependencies
    title: str
    deterministic: bool
    notices: list[str]


def inspect_system(name: str, system: OwnSystem) -> Inspected:
    file = Path(system.file).expanduser()
    (title, deterministic, alike), read = tried(file, partial(_trial, file, system), system.parameters.values())
    title = name if title is None else title
    if not isinstance(title, str) or not re.fullmatch(r"\w.{0,59}", title):
        raise InputError(f"TITLE in {file} must be a line of up to 60 characters that starts with a letter")
    notices = [f"warning: simulate in {file} ignores its rng, so the seeds of {name} are all alike"] if alike else []
    return Inspected(read, title, deterministic, notices)


def _trial(file: Path, system: OwnSystem) -> tuple[object, bool, bool]:
    """Its title, whether it has no noise, and whether two seeds are alike."""
    used, fresh = (Definition(file, system.parameters) for _ in range(2))
    other, values = used.trajectory(1, system.horizon), fresh.trajectory(0, system.horizon)
    if not np.array_equal(values, used.trajectory(0, system.horizon)):
        raise InputError(f"simulate in {file} gave two trajectories for one seed; draw from its rng alone")
    _refuse_symbols(used, np.r_[_observed(values), _observed(other)])
    (laws, deterministic), (again, _) = _true_laws(fresh, values), _true_laws(used, values)
    if not np.array_equal(laws, again, equal_nan=True):
        raise InputError(f"law in {file} gave two laws for one past; keep nothing between calls, and draw nothing")
    return used.title, deterministic, np.array_equal(values, other)


def _observed(values: Floats) -> Floats:
    return values.reshape(len(values), -1)[:, 0]


def _true_laws(definition: Definition, values: Floats) -> tuple[Floats, bool]:
    """The means and σ of the first few, and whether they are all points."""
    laws = definition.laws(values := values[:TRIAL_STATES])
    truth = serialise_own(_observed(values), laws, Scale(0, 1), 1).law
    return np.array([truth.mean, truth.sigma]), all(isinstance(law, float) for law in laws)


def _refuse_symbols(definition: Definition, observed: Floats) -> None:
    if not definition.on_a_scale and (observed % 1 == 0).all() and (count := len(set(observed))) <= MOST_SYMBOLS:
        raise InputError(
            f"simulate in {definition.file} gives only {count} different whole numbers, which would be scaled and "
            "written as values: 0, 1, 2 as 15, 50, 85. If they are amounts, such as counts, set OBSERVED = 1 in the "
            "file. If they are symbols, use the system markov: a file cannot set SYMBOLS yet"
        )
