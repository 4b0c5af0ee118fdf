"""Checking that the frames given to ``fit`` or ``plot`` can be averaged: one for each seed of one experiment."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import pandas as pd

from icldyn.errors import InputError

Losses: TypeAlias = pd.DataFrame | Iterable[pd.DataFrame]

# The columns of a results folder's losses.csv that say which experiment a row belongs to.
EXPERIMENT_COLUMNS = ("system", "n_states", "swept_value", "digits", "scaling", "view", "model", "prompt_format")
MIXTURE_ADVICE = "Fit each by itself, or give each a line of its own in icldyn.plot"


def frames_by_seed(losses: Losses) -> list[pd.DataFrame]:
    """Return a frame for each seed, with a row for each state. Refuse frames that are not of one experiment."""
    given = list(losses) if isinstance(losses, Iterable) and not isinstance(losses, pd.DataFrame) else [losses]
    if not given or not all(isinstance(frame, pd.DataFrame) and len(frame) > 0 for frame in given):
        raise InputError("losses must be a list of frames from icldyn.score, one for each seed, and none empty")
    _require_one_experiment(given)
    frames = [part for frame in given for part in _split_by_seed(frame)]
    variables = [sorted(set(frame["variable"].tolist())) for frame in frames if "variable" in frame]
    _require_equal("variables", variables)
    frames = [_mean_over_variables(frame) for frame in frames]
    _require_same_states(frames)
    _refuse_copies(frames)
    return frames


def _require_one_experiment(frames: list[pd.DataFrame]) -> None:
    """Refuse frames that differ in anything but their seed.

    Both ``attrs`` and the columns are checked, since concatenating frames loses the first and selecting columns may
    lose the second. ``attrs["setup"]`` describes the experiment, and the column ``setup`` is a checksum of that.
    """
    setups = [frame.attrs["setup"] for frame in frames if "setup" in frame.attrs]
    if setups:
        for name in setups[0]:
            _require_equal(name, [setup[name] for setup in setups])
    for column in EXPERIMENT_COLUMNS:
        _require_equal(column, _values_in(frames, column))
    if len(set(_values_in(frames, "setup"))) > 1:
        raise InputError(
            "these losses differ in their column setup, and so in system, parameters, digits, scaling, view, "
            f"predictor, prompt format or temperature. {MIXTURE_ADVICE}"
        )


def _values_in(frames: list[pd.DataFrame], column: str) -> list[Any]:
    """List each frame's distinct values in a column. A value comes once for each frame that has it."""
    values = []
    for frame in frames:
        if column in frame:
            values += frame[column].dropna().unique().tolist()
    return values


def _require_equal(name: str, values: list[Any]) -> None:
    for value in values:
        # The texts are compared too, since a NaN among a system's parameters is not equal to itself.
        if repr(value) != repr(values[0]) and value != values[0]:
            raise InputError(f"these losses differ in {name}: {values[0]!r} and {value!r}. {MIXTURE_ADVICE}")


def _split_by_seed(frame: pd.DataFrame) -> list[pd.DataFrame]:
    if "seed" not in frame or frame["seed"].nunique(dropna=False) == 1:
        return [frame]
    return [part for _, part in frame.groupby(frame["seed"].to_numpy(), sort=False, dropna=False)]


def _mean_over_variables(frame: pd.DataFrame) -> pd.DataFrame:
    """Average each state's rows over the variables. A frame with repeated rows is left for a later check to refuse."""
    if "state" not in frame or "variable" not in frame or frame.duplicated(["state", "variable"]).any():
        return frame
    by_state = frame.drop(columns="variable").groupby("state", as_index=False)
    if len(frame) != by_state.ngroups * frame["variable"].nunique():
        raise InputError("some states lack a variable that others have; keep the same variables in every state")
    means = by_state.mean(numeric_only=True)
    means.attrs = frame.attrs
    return means


def _require_same_states(frames: list[pd.DataFrame]) -> None:
    for frame in frames:
        if "state" not in frame or frame["state"].tolist() != list(range(len(frame))):
            raise InputError("each seed must be there once, with the column state running from 0 and none left out")
    lengths = [len(frame) for frame in frames]
    if min(lengths) < max(lengths):
        raise InputError(
            f"the series have from {min(lengths)} to {max(lengths)} states. Leave out the short ones, or cut each with "
            f"frame[frame.state < {min(lengths)}]"
        )


def _refuse_copies(frames: list[pd.DataFrame]) -> None:
    """Refuse a series that is given twice, which would make the confidence interval too narrow.

    Two different seeds of a simple system may have equal losses by chance. So if the seeds are known to differ, equal
    losses are refused only if all the frames have them.
    """
    seeds = _values_in(frames, "seed")
    if len(set(seeds)) < len(seeds):
        raise InputError(
            f"seed {max(seeds, key=seeds.count)} is there more than once. Give each series a seed of its own, as "
            "icldyn.simulate(system, seed)"
        )
    numbers = [frame.drop(columns="seed", errors="ignore").select_dtypes("number") for frame in frames]
    distinct_frames = len({frame.to_numpy(float).tobytes() for frame in numbers})
    seeds_are_known = len(seeds) == len(frames)
    if distinct_frames < len(frames) and (distinct_frames == 1 or not seeds_are_known):
        raise InputError(
            "these frames repeat the same losses, so they give no interval over seeds. Give each series a seed of its "
            "own; if the system ignores its rng, give one frame"
        )
