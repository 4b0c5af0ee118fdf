"""The frames that ``fit`` and ``plot`` average over: one for each seed of one setup."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import pandas as pd

from icldyn.errors import InputError

Losses: TypeAlias = pd.DataFrame | Iterable[pd.DataFrame]

# The columns of losses.csv that say what a row is of.
TABLE_SETUP = ("system", "n_states", "swept_value", "digits", "scaling", "view", "model", "prompt_format")
APART = "Fit each by itself, or give each a line of its own in icldyn.plot"


def frames_in(losses: Losses) -> list[pd.DataFrame]:
    """Give a frame for each seed, with a row per state. Refuse frames that are not replicates of one experiment."""
    given = list(losses) if isinstance(losses, Iterable) and not isinstance(losses, pd.DataFrame) else [losses]
    if not given or not all(isinstance(frame, pd.DataFrame) and len(frame) for frame in given):
        raise InputError("losses must be a list of frames from icldyn.score, one for each seed, and none empty")
    _require_one_setup(given)
    seeds = [part for frame in given for part in _by_seed(frame)]
    _require_alike("variables", [sorted(set(frame["variable"].tolist())) for frame in seeds if "variable" in frame])
    frames = [_by_state(frame) for frame in seeds]
    for frame in frames:
        if "state" not in frame or frame["state"].tolist() != list(range(len(frame))):
            raise InputError("each seed must be there once, with the column state running from 0 and none left out")
    shortest, longest = min(map(len, frames)), max(map(len, frames))
    if shortest < longest:
        raise InputError(
            f"the series have from {shortest} to {longest} states. Leave out the short ones, or cut each with "
            f"frame[frame.state < {shortest}]"
        )
    _refuse_copies(frames)
    return frames


def _require_one_setup(frames: list[pd.DataFrame]) -> None:
    """Go by both ``attrs`` and the columns, since joining frames loses the first and picking columns the second."""
    setups = [frame.attrs["setup"] for frame in frames if "setup" in frame.attrs]
    for name in setups[0] if setups else ():
        _require_alike(name, [setup[name] for setup in setups])
    for name in TABLE_SETUP:
        _require_alike(name, _values_in(frames, name))
    if len(set(_values_in(frames, "setup"))) > 1:
        raise InputError(
            "these losses differ in their column setup, and so in system, parameters, digits, scaling, view, "
            f"predictor, prompt format or temperature. {APART}"
        )


def _values_in(frames: list[pd.DataFrame], column: str) -> list[Any]:
    return [value for frame in frames if column in frame for value in frame[column].dropna().unique().tolist()]


def _require_alike(name: str, values: list[Any]) -> None:
    for value in values:
        if repr(value) != repr(values[0]) and value != values[0]:  # a NaN among parameters is not equal to itself
            raise InputError(f"these losses differ in {name}: {values[0]!r} and {value!r}. {APART}")


def _by_seed(frame: pd.DataFrame) -> list[pd.DataFrame]:
    if "seed" not in frame or frame["seed"].nunique(dropna=False) == 1:
        return [frame]
    return [part for _, part in frame.groupby(frame["seed"].to_numpy(), sort=False, dropna=False)]


def _by_state(frame: pd.DataFrame) -> pd.DataFrame:
    """Average over the variables, if each of them is there once in every state."""
    if not {"state", "variable"} <= set(frame) or frame.duplicated(["state", "variable"]).any():
        return frame
    by_state = frame.drop(columns="variable").groupby("state", as_index=False)
    if len(frame) != by_state.ngroups * frame["variable"].nunique():
        raise InputError("some states lack a variable that others have; keep the same variables in every state")
    means = by_state.mean(numeric_only=True)
    means.attrs = frame.attrs
    return means


def _refuse_copies(frames: list[pd.DataFrame]) -> None:
    """Copies narrow an interval over seeds. Two seeds of a simple system may agree by chance, but all may not."""
    seeds = _values_in(frames, "seed")
    if len(set(seeds)) < len(seeds):
        raise InputError(
            f"seed {max(seeds, key=seeds.count)} is there more than once. Give each series a seed of its own, as "
            "icldyn.simulate(system, seed)"
        )
    numbers = [frame.drop(columns="seed", errors="ignore").select_dtypes("number") for frame in frames]
    distinct = len({each.to_numpy(float).tobytes() for each in numbers})
    seeds_known = len(seeds) == len(frames)
    if distinct < len(frames) and (distinct == 1 or not seeds_known):
        raise InputError(
            "these frames repeat the same losses, so they give no interval over seeds. Give each series a seed of its "
            "own; if the system ignores its rng, give one frame"
        )
