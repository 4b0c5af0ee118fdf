"""``icldyn.fit``."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from icldyn.analysis.dynamics.curves import exponent
from icldyn.analysis.dynamics.evidence import Curves
from icldyn.dynamics.fits import fit_methods
from icldyn.errors import InputError
from icldyn.pipeline.pooling import Losses, frames_in


class Exponent(NamedTuple):
    """Of loss ∝ context**alpha, with its 95% interval over seeds. One seed gives no interval."""

    alpha: float
    lo: float
    hi: float
    loss: str


def fit(losses: Losses, loss: str | None = None, method: str = "loglog") -> Exponent:
    """The exponent of a power law through the mean loss, as in ``fits.csv``.

    Args:
        losses: a frame from ``score`` for each seed, in a list or concatenated. They must differ in nothing but the
            seed. Of several variables the mean is fitted; keep one variable's rows to fit that.
        loss: a column. By default the system's own: ``bhattacharyya``, or ``absolute_error`` if it has no noise.
        method: ``loglog``, from a context of 10 to 1,000; ``loglog_early`` or ``loglog_late``, which end and start at
            100; or ``authors``.

    >>> chains = [icldyn.simulate("markov", seed, states=1000) for seed in range(5)]
    >>> found = icldyn.fit([icldyn.score(icldyn.predict("bigram", chain), chain) for chain in chains])
    >>> -1 < found.lo < found.alpha < found.hi < 0
    True
    """
    frames = frames_in(losses)
    curves = curves_of(frames, chosen_loss(frames, loss))
    methods = fit_methods(chain=method == "authors" and _is_chain(frames[0]))
    if not isinstance(method, str) or method not in methods:
        raise InputError(f"method must be one of {', '.join(methods)}, not {method!r}")
    (alpha, lo, hi), _ = exponent(curves, methods[method])
    if np.isnan(methods[method](np.ones_like(curves.values)).alpha):
        raise InputError(f"{curves.states} states are too few for the fit {method}; simulate more")
    if np.isnan(alpha):
        raise InputError(f"no power law fits this {curves.quantity}, whose mean is not always above 0")
    return Exponent(alpha, lo, hi, curves.quantity)


def _is_chain(frame: pd.DataFrame) -> bool:
    if "chain" in frame.attrs:
        return bool(frame.attrs["chain"])
    if "crps" not in frame:
        raise InputError(
            "the method authors smooths a chain differently, and tells one by its empty column crps; keep it"
        )
    return bool(frame["crps"].isna().all())


def chosen_loss(frames: list[pd.DataFrame], loss: str | None) -> str:
    """Check that every frame has the column ``loss``, which is by default the system's own."""
    if loss is None:
        loss, *others = {frame.attrs.get("loss") for frame in frames}
        if loss is None or others:
            raise InputError(
                "these frames do not name one loss as their system's own; give one, as loss='bhattacharyya'"
            )
    if not _is_loss(frames, loss):
        known = [name for name in frames[0] if _is_loss(frames, name)]
        raise InputError(f"loss must be one of {', '.join(known)}, not {loss!r}")
    return loss


def _is_loss(frames: list[pd.DataFrame], name: object) -> bool:
    """Whether every frame has numbers in this column, and they are not labels."""
    if not isinstance(name, str) or name in ("state", "seed", "setup") or any(name not in frame for frame in frames):
        return False
    columns = (frame[name] for frame in frames)
    return all(column.dtype.kind in "iuf" and column.notna().any() for column in columns)


def curves_of(frames: list[pd.DataFrame], loss: str) -> Curves:
    values = np.array([frame[loss].to_numpy(float) for frame in frames])
    return Curves(values, [f"frame {place}" for place in range(len(frames))], loss, loss)
