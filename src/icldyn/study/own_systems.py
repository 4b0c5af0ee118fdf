"""Users' systems, tried out at each start, so that a mistake in one stops the run before any job."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from icldyn.arrays import Floats
from icldyn.config.schema import OwnSystem
from icldyn.dynamics.own_laws import serialise_seen
from icldyn.dynamics.own_systems import Definition
from icldyn.dynamics.series import Series
from icldyn.dynamics.systems import SYSTEMS
from icldyn.errors import InputError
from icldyn.store.user_code import UsersCode, hash_numbers, tried

TRIAL_STATES = 20
MOST_SYMBOLS = 32  # more different whole numbers than this are taken to lie on a scale


@dataclass(frozen=True)
class Inspected:
    parameters: dict[str, Any]
    users_code: UsersCode
    title: str
    deterministic: bool
    variables: int
    symbols: int | None
    notices: list[str]
    trajectory: Callable[[int], str]  # the hash of what it simulates from a seed


def inspect_systems(systems: dict[str, OwnSystem]) -> dict[str, list[Inspected]]:
    """Try each system at every value of its sweep. Figures tell systems apart by title, so no two get the same."""
    found = {}
    for name, entry in systems.items():
        try:
            found[name] = [inspect_system(name, variant) for variant in entry.variants()]
        except InputError as error:
            raise InputError(f"dynamics.own_systems.{name}: {error}") from error
        if len({each.deterministic for each in found[name]}) > 1:
            raise InputError(
                f"dynamics.own_systems.{name}: some values of its sweep have no noise, and so another loss"
            )
    titles = [each.title for each in SYSTEMS.values()] + [variants[0].title for variants in found.values()]
    for name, variants in found.items():
        if titles.count(variants[0].title) > 1:
            found[name] = [replace(each, title=f"{each.title} ({name})") for each in variants]
    return found


def inspect_system(name: str, system: OwnSystem) -> Inspected:
    file = Path(system.file).expanduser()
    (title, series, alike), users_code = tried(file, partial(_trial, file, system), system.parameters.values())
    title = name if title is None else title
    if not isinstance(title, str) or not re.fullmatch(r"\w.{0,59}", title):
        raise InputError(f"TITLE in {file} must be a line of up to 60 characters that starts with a letter")
    notices = [f"warning: simulate in {file} ignores its rng, so the seeds of {name} are all alike"] if alike else []
    definition = cache(partial(Definition, file, system.parameters))
    trajectory = cache(lambda seed: hash_numbers(definition().trajectory(seed, system.horizon)))
    shape = series.deterministic, series.variables, series.symbols
    return Inspected(system.parameters, users_code, title, *shape, notices, trajectory)


def _trial(file: Path, system: OwnSystem) -> tuple[tuple[object, Series, bool], str]:
    """Give its title, its first few states and whether two seeds are alike; and a hash of those states' laws."""
    used, fresh = (Definition(file, system.parameters) for _ in range(2))
    other, values = used.trajectory(1, system.horizon), fresh.trajectory(0, system.horizon)
    if not np.array_equal(values, used.trajectory(0, system.horizon)):
        raise InputError(f"simulate in {file} gave two trajectories for one seed; draw from its rng alone")
    _refuse_symbols(used, np.r_[used.seen(values), used.seen(other)])
    first, again = _start(fresh, values), _start(used, values)
    if not np.array_equal([first.law.mean, first.law.sigma], [again.law.mean, again.law.sigma], equal_nan=True):
        raise InputError(f"law in {file} gave two laws for one past; keep nothing between calls, and draw nothing")
    return (used.title, first, np.array_equal(values, other)), hash_numbers(*vars(first.law).values())


def _start(definition: Definition, values: Floats) -> Series:
    return serialise_seen(definition, definition.seen(values), definition.laws(values[:TRIAL_STATES]), 1)


def _refuse_symbols(definition: Definition, seen: Floats) -> None:
    """Stop if a system's values look like symbols, and its file does not say what they are."""
    if definition.on_a_scale or definition.symbols or (seen % 1).any():
        return
    count = len(set(seen))
    if count > MOST_SYMBOLS:
        return
    raise InputError(
        f"simulate in {definition.file} gives only {count} different whole numbers, which would be scaled and "
        "written as values: 0, 1, 2 as 15, 50, 85. If they are amounts, such as counts, set OBSERVED = 1 in the "
        f"file. If they are symbols, numbered from 0, set SYMBOLS = {count}, and have law give their probabilities"
    )
