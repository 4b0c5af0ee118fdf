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
from icldyn.forecasters.baselines.bayes import OwnBayes
from icldyn.forecasters.forecast import Observed
from icldyn.forecasters.views import blaming
from icldyn.store.user_code import UsersCode, hash_numbers, tried

TRIAL_STATES = 20
TRIAL_DIGITS = 3  # of the past that bayes is tried on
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
    has_bayes: bool
    bayes_code: UsersCode | None = None  # what its bayes reads, once that has been tried too


def inspect_systems(systems: dict[str, OwnSystem]) -> dict[str, list[Inspected]]:
    """Try each system at every value of its sweep. Figures tell systems apart by title, so no two get the same."""
    found = {}
    for name, entry in systems.items():
        try:
            found[name] = [_inspect_with_bayes(name, variant) for variant in entry.variants()]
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
    trial = partial(_trial, file, system)
    (title, has_bayes, series, alike), users_code = tried(file, trial, system.parameters.values())
    title = name if title is None else title
    if not isinstance(title, str) or not re.fullmatch(r"\w.{0,59}", title):
        raise InputError(f"TITLE in {file} must be a line of up to 60 characters that starts with a letter")
    notices = [f"warning: simulate in {file} ignores its rng, so the seeds of {name} are all alike"] if alike else []
    definition = cache(partial(Definition, file, system.parameters))
    trajectory = cache(lambda seed: hash_numbers(definition().trajectory(seed, system.horizon)))
    shape = series.deterministic, series.variables, series.symbols
    return Inspected(system.parameters, users_code, title, *shape, notices, trajectory, has_bayes)


def try_ideal_learner(file: Path, parameters: dict[str, Any], series: Series) -> str:
    """Refuse a ``bayes`` that fails on the start of a series, or does not repeat itself. Hash what it predicts."""
    observed, learner = Observed.of(series.head(TRIAL_STATES)), OwnBayes(series, file, parameters)
    with blaming("bayes", file):
        first, again = (learner.each_state(observed).on_codes(series.digits) for _ in range(2))
    if not np.array_equal(first, again):
        raise InputError(
            f"bayes in {file} gave two predictions for one past. Keep nothing between calls, and seed any generator "
            "inside it, as with np.random.default_rng(len(past))"
        )
    codes = np.arange(first.shape[1])
    return hash_numbers(first @ codes, first @ codes**2)


def _inspect_with_bayes(name: str, system: OwnSystem) -> Inspected:
    inspected = inspect_system(name, system)
    if not inspected.has_bayes:
        return inspected
    file = inspected.users_code.file

    def trial() -> tuple[None, str]:
        definition = Definition(file, system.parameters)
        series = _start(definition, definition.trajectory(0, system.horizon), TRIAL_DIGITS)
        return None, try_ideal_learner(file, system.parameters, series)

    _, bayes_code = tried(file, trial, system.parameters.values(), replayable=False)
    return replace(inspected, bayes_code=bayes_code)


def _trial(file: Path, system: OwnSystem) -> tuple[tuple[object, bool, Series, bool], str]:
    """Try a system, and hash the laws of its first few states.

    The answer has its title, whether it defines ``bayes``, those states, and whether two seeds are alike.
    """
    used, fresh = (Definition(file, system.parameters) for _ in range(2))
    other, values = used.trajectory(1, system.horizon), fresh.trajectory(0, system.horizon)
    if not np.array_equal(values, used.trajectory(0, system.horizon)):
        raise InputError(f"simulate in {file} gave two trajectories for one seed; draw from its rng alone")
    _refuse_symbols(used, np.r_[used.seen(values), used.seen(other)])
    first, again = _start(fresh, values), _start(used, values)
    if not np.array_equal([first.law.mean, first.law.sigma], [again.law.mean, again.law.sigma], equal_nan=True):
        raise InputError(f"law in {file} gave two laws for one past; keep nothing between calls, and draw nothing")
    return (used.title, used.has_bayes, first, np.array_equal(values, other)), hash_numbers(*vars(first.law).values())


def _start(definition: Definition, values: Floats, digits: int = 1) -> Series:
    return serialise_seen(definition, definition.seen(values), definition.laws(values[:TRIAL_STATES]), digits)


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
