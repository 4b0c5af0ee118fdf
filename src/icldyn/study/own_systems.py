"""Trying out users' systems. That is done at every start, so that a mistake stops the workflow before any job."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from icldyn.arrays import Floats
from icldyn.config.systems import OwnSystem
from icldyn.dynamics.own_laws import serialise_seen
from icldyn.dynamics.own_systems import UserSystem
from icldyn.dynamics.series import Series
from icldyn.dynamics.systems import SYSTEMS
from icldyn.errors import InputError
from icldyn.forecasters.baselines.bayes import OwnBayes
from icldyn.forecasters.forecast import ObservedCodes
from icldyn.forecasters.views import blaming
from icldyn.store.user_code import UsersCode, hash_numbers, run_trial

TRIAL_STATES = 20  # a system's law and its ideal learner are tried on this many states
TRIAL_DIGITS = 3  # of the series that the ideal learner is tried on
MOST_SYMBOLS = 32  # whole numbers with more different values than this are taken to be amounts, and not symbols


@dataclass(frozen=True)
class SystemInfo:
    """What trying out a user's system, with one set of parameters, has shown."""

    parameters: dict[str, Any]
    users_code: UsersCode
    title: str
    deterministic: bool
    variables: int
    symbols: int | None  # how many, if its states are symbols
    notices: list[str]  # warnings for the user
    trajectory_hash: Callable[[int], str]  # gives the hash of the trajectory that it simulates from a seed
    has_bayes: bool  # whether its file defines an ideal learner
    bayes_code: UsersCode | None = None  # the code and files that the ideal learner reads, once it has been tried too


class _TrialResult(NamedTuple):
    title: object  # as the file gives it, not yet checked
    has_bayes: bool
    first_states: Series
    ignores_seed: bool


def inspect_systems(systems: dict[str, OwnSystem]) -> dict[str, list[SystemInfo]]:
    """Try out each system and its ideal learner, at every value of its swept parameter."""
    infos = {}
    for name, system in systems.items():
        try:
            infos[name] = [_inspect_with_ideal_learner(name, variant) for variant in system.variants()]
        except InputError as error:
            raise InputError(f"dynamics.own_systems.{name}: {error}") from error
        if len({info.deterministic for info in infos[name]}) > 1:
            raise InputError(
                f"dynamics.own_systems.{name}: some values of its sweep have no noise and others have, so they would "
                "be scored by different losses; run the two kinds as two systems"
            )
    return _with_distinct_titles(infos)


def _with_distinct_titles(infos: dict[str, list[SystemInfo]]) -> dict[str, list[SystemInfo]]:
    """Add a system's name to its title if another system has that title. Figures tell systems apart by title."""
    titles = [system.title for system in SYSTEMS.values()] + [variants[0].title for variants in infos.values()]
    distinct = dict(infos)
    for name, variants in infos.items():
        if titles.count(variants[0].title) > 1:
            distinct[name] = [replace(info, title=f"{info.title} ({name})") for info in variants]
    return distinct


def inspect_system(name: str, system: OwnSystem) -> SystemInfo:
    """Try out a user's ``simulate`` and ``law``. Raise ``InputError`` if they cannot be used."""
    file = Path(system.file).expanduser()
    trial, users_code = run_trial(file, partial(_try_system, file, system), system.parameters.values())
    title = name if trial.title is None else trial.title
    if not isinstance(title, str) or not re.fullmatch(r"\w.{0,59}", title):
        raise InputError(f"TITLE in {file} must be a line of up to 60 characters that starts with a letter")
    notices = []
    if trial.ignores_seed:
        notices.append(f"warning: simulate in {file} ignores its rng, so every seed of {name} gives the same series")

    load_definition = cache(partial(UserSystem, file, system.parameters))

    @cache
    def trajectory_hash(seed: int) -> str:
        return hash_numbers(load_definition().trajectory(seed, system.horizon))

    return SystemInfo(
        parameters=system.parameters,
        users_code=users_code,
        title=title,
        deterministic=trial.first_states.deterministic,
        variables=trial.first_states.variables,
        symbols=trial.first_states.symbols,
        notices=notices,
        trajectory_hash=trajectory_hash,
        has_bayes=trial.has_bayes,
    )


def try_ideal_learner(file: Path, parameters: dict[str, Any], series: Series) -> str:
    """Run a user's ``bayes`` twice on the start of a series, and return a hash of its predictions.

    Raise ``InputError`` if it fails, or if the two sets of predictions differ.
    """
    observed = ObservedCodes.of(series.head(TRIAL_STATES))
    learner = OwnBayes(series, file, parameters)
    with blaming("bayes", file):
        first = learner.each_state(observed).on_codes(series.digits)
        second = learner.each_state(observed).on_codes(series.digits)
    if not np.array_equal(first, second):
        raise InputError(
            f"bayes in {file} gave two predictions for one past. Keep nothing between calls, and seed any generator "
            "inside it, as with np.random.default_rng(len(past))"
        )
    codes = np.arange(first.shape[1])
    return hash_numbers(first @ codes, first @ codes**2)  # the first two moments of each prediction


def _inspect_with_ideal_learner(name: str, system: OwnSystem) -> SystemInfo:
    """Try out the ideal learner in a trial of its own, since it may read files that the system does not."""
    info = inspect_system(name, system)
    if not info.has_bayes:
        return info
    file = info.users_code.file

    def trial() -> tuple[None, str]:
        definition = UserSystem(file, system.parameters)
        series = _first_states(definition, definition.trajectory(0, system.horizon), TRIAL_DIGITS)
        return None, try_ideal_learner(file, system.parameters, series)

    # Not replayable: records keep no copies of the data files that the ideal learner reads.
    _, bayes_code = run_trial(file, trial, system.parameters.values(), replayable=False)
    return replace(info, bayes_code=bayes_code)


def _try_system(file: Path, system: OwnSystem) -> tuple[_TrialResult, str]:
    """Simulate a system and compute the laws of its first states. Return what that shows, and a hash of the laws.

    The file is loaded twice, and one copy simulates another seed first. If the file keeps something between calls, or
    has random numbers of its own, the two copies then disagree.
    """
    used = UserSystem(file, system.parameters)
    fresh = UserSystem(file, system.parameters)
    other_trajectory = used.trajectory(1, system.horizon)
    trajectory = fresh.trajectory(0, system.horizon)
    if not np.array_equal(trajectory, used.trajectory(0, system.horizon)):
        raise InputError(
            f"simulate in {file} gave two trajectories for one seed; draw every random number from its argument rng"
        )
    _refuse_undeclared_symbols(used, np.r_[used.seen(trajectory), used.seen(other_trajectory)])

    first = _first_states(fresh, trajectory)
    second = _first_states(used, trajectory)
    if not np.array_equal([first.law.mean, first.law.sigma], [second.law.mean, second.law.sigma], equal_nan=True):
        raise InputError(
            f"law in {file} gave two laws for one past; keep nothing between calls, and draw no random numbers in it"
        )
    result = _TrialResult(used.title, used.has_bayes, first, ignores_seed=np.array_equal(trajectory, other_trajectory))
    return result, hash_numbers(*vars(first.law).values())


def _first_states(definition: UserSystem, trajectory: Floats, digits: int = 1) -> Series:
    """Make a series of the first ``TRIAL_STATES`` states, scaled over the whole trajectory."""
    return serialise_seen(definition, definition.seen(trajectory), definition.laws(trajectory[:TRIAL_STATES]), digits)


def _refuse_undeclared_symbols(definition: UserSystem, values: Floats) -> None:
    """Stop if a system's values look like symbols, and its file does not say whether they are."""
    has_fractions = (values % 1).any()
    if definition.declares_values or definition.symbols or has_fractions:
        return
    count = len(set(values))
    if count > MOST_SYMBOLS:
        return
    raise InputError(
        f"simulate in {definition.file} gives only {count} different whole numbers, which would be scaled and "
        "written as values: 0, 1, 2 as 15, 50, 85. If they are amounts, such as counts, set OBSERVED = 1 in the "
        f"file. If they are symbols, numbered from 0, set SYMBOLS = {count}, and have law give their probabilities"
    )
