"""``icldyn.fit``."""

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from icldyn.analysis.dynamics.curves import exponent
from icldyn.analysis.dynamics.evidence import Curves
from icldyn.dynamics.fits import fit_methods
from icldyn.errors import InputError

Losses: TypeAlias = pd.DataFrame | Iterable[pd.DataFrame]


class Exponent(NamedTuple):
    """Of loss ∝ context**alpha, with its 95% interval over seeds. One seed gives no interval."""

    alpha: float
    lo: float
    hi: float
    loss: str


def fit(losses: Losses, loss: str | None = None, method: str = "loglog") -> Exponent:
    """The exponent of a power law through the mean loss, as in ``fits.csv``.

    Args:
        losses: a frame from ``score`` for each seed. They are cut to the shortest. Of several variables the
            mean is fitted; keep one variable's rows to fit that.
        loss: a column. By default the system's own: ``bhattacharyya``, or ``absolute_error`` if it has no noise.
        method: ``loglog``, from a context of 10 to 1,000; ``loglog_early`` or ``loglog_late``, which end and start at
            100; or ``authors``.

    >>> chains = [icldyn.simulate("markov", seed, states=1000) for seed in range(5)]
    >>> found = icldyn.fit([icldyn.score(icldyn.predict("bigram", chain), chain) for chain in chains])
    >>> -1 < found.lo < found.alpha < found.hi < 0
    True
    """
    frames = frames_in(losses)
    curves, methods = curves_of(frames, loss), fit_methods(chain=all(f.attrs.get("chain") for f in frames))
    if not isinstance(method, str) or method not in methods:
        raise InputError(f"method must be one of {', '.join(methods)}, not {method!r}")
    (alpha, lo, hi), _ = exponent(curves, methods[method])
    if np.isnan(methods[method](np.ones_like(curves.values)).alpha):
        raise InputError(f"{curves.states} states are too few for the fit {method}; simulate more")
    if np.isnan(alpha):
        raise InputError(f"no power law fits this {curves.quantity}, whose mean is not always above 0")
    return Exponent(alpha, lo, hi, curves.quantity)


def frames_in(losses: Losses) -> list[pd.DataFrame]:
    frames = list(losses) if isinstance(losses, Iterable) and not isinstance(losses, pd.DataFrame) else [losses]
    if not frames or not all(isinstance(frame, pd.DataFrame) for frame in frames):
        raise InputError("losses must be a list of frames from icldyn.score, one for each seed")
    frames = [_by_state(frame) for frame in frames]
    for frame in frames:
        if "state" not in frame or frame["state"].tolist() != list(range(max(len(frame), 1))):
            raise InputError("each frame must hold one series, with the column state running from 0 and none left out")
    return frames


def _by_state(frame: pd.DataFrame) -> pd.DataFrame:
    """The mean over the variables that it holds, if it has each of them once in every state."""
    if not {"state", "variable"} <= set(frame) or frame.duplicated(["state", "variable"]).any():
        return frame
    means = frame.drop(columns="variable").groupby("state", as_index=False).mean(numeric_only=True)
    means.attrs = frame.attrs
    return means


def curves_of(frames: list[pd.DataFrame], loss: str | None) -> Curves:
    own = {frame.attrs.get("loss") for frame in frames}
    if loss is None and (len(own) > 1 or (loss := own.pop()) is None):
        raise InputError("these frames do not name one loss as their system's own; give one, as loss='bhattacharyya'")
    numbers = [frame.drop(columns="state").select_dtypes("number").dropna(axis=1, how="all") for frame in frames]
    known = [name for name in numbers[0] if all(name in frame for frame in numbers)]
    if loss not in known:
        raise InputError(f"loss must be one of {', '.join(known)}, not {loss!r}")
    values = np.array([frame[loss].to_numpy(float)[: min(map(len, frames))] for frame in frames])
    return Curves(values, [f"frame {place}" for place in range(len(frames))], str(loss), str(loss))
