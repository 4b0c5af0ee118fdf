"""``icldyn.fit``, which fits a power law to the loss against the length of the context."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from icldyn.analysis.dynamics.curves import exponent
from icldyn.analysis.dynamics.evidence import Curves
from icldyn.dynamics.fits import fit_methods
from icldyn.errors import InputError
from icldyn.pipeline.pooling import Losses, frames_by_seed

LABEL_COLUMNS = ("state", "seed", "setup")  # these hold numbers, but no loss


class Exponent(NamedTuple):
    """The exponent of a fitted power law, loss ∝ context**alpha.

    Attributes:
        alpha: the exponent. It is negative if the loss falls as the context grows.
        lo, hi: the ends of its 95% confidence interval over seeds. They are NaN if there is only one seed.
        loss: the name of the loss that was fitted.
    """

    alpha: float
    lo: float
    hi: float
    loss: str


def fit(losses: Losses, loss: str | None = None, method: str = "loglog") -> Exponent:
    """Fit a power law, loss ∝ context**alpha, to the mean loss over seeds, as the workflow does for ``fits.csv``.

    Args:
        losses: a frame from ``score`` for each seed, in a list or concatenated. The frames must differ in nothing but
            their seed. With several variables, the mean over the variables is fitted; to fit one variable, keep only
            its rows.
        loss: the name of the column to fit. By default it is ``bhattacharyya``, or ``absolute_error`` for a system with
            no noise.
        method: ``loglog`` is least squares on log-log axes, for contexts of 10 to 1,000 states. ``loglog_early`` uses
            only 10 to 100, and ``loglog_late`` only 100 to 1,000. ``authors`` is the paper's least squares on linear
            axes, which gives the first few states the most weight.

    Returns:
        A named tuple of the exponent ``alpha``, the ends ``lo`` and ``hi`` of its 95% confidence interval over seeds,
        and the name of the ``loss``. With only one seed, ``lo`` and ``hi`` are NaN.

    Raises:
        InputError: if the frames are not replicates of one experiment, or the series are too short for the method.

    >>> chains = [icldyn.simulate("markov", seed, states=1000) for seed in range(5)]
    >>> exponent = icldyn.fit([icldyn.score(icldyn.predict("bigram", chain), chain) for chain in chains])
    >>> -1 < exponent.lo < exponent.alpha < exponent.hi < 0
    True
    """
    frames = frames_by_seed(losses)
    curves = loss_curves(frames, choose_loss(frames, loss))
    methods = fit_methods(chain=method == "authors" and _is_chain(frames[0]))  # no other method depends on it
    if not isinstance(method, str) or method not in methods:
        raise InputError(f"method must be one of {', '.join(methods)}, not {method!r}")
    (alpha, lo, hi), _ = exponent(curves, methods[method])
    # A constant loss is a power law too, so its fit fails only if there are too few states.
    constant_fit = methods[method](np.ones_like(curves.values))
    if np.isnan(constant_fit.alpha):
        raise InputError(f"{curves.states} states are too few for the fit {method}; simulate longer series")
    if np.isnan(alpha):
        raise InputError(f"no power law fits this {curves.quantity}, whose mean is not always above 0")
    return Exponent(alpha, lo, hi, curves.quantity)


def choose_loss(frames: list[pd.DataFrame], loss: str | None) -> str:
    """Return the name of the column to use: ``loss``, or by default the system's main loss. Each frame must have it."""
    if loss is None:
        main_losses = {frame.attrs.get("loss") for frame in frames}
        loss = main_losses.pop() if len(main_losses) == 1 else None
    if loss is None:
        raise InputError(
            "these frames do not agree on a default loss, or have lost their attrs; give one, as loss='bhattacharyya'"
        )
    if not _is_loss(frames, loss):
        choices = [name for name in frames[0] if _is_loss(frames, name)]
        raise InputError(f"loss must be one of {', '.join(choices)}, not {loss!r}")
    return loss


def loss_curves(frames: list[pd.DataFrame], loss: str) -> Curves:
    """Stack one column of the frames into curves of shape (seeds, states)."""
    values = np.array([frame[loss].to_numpy(float) for frame in frames])
    return Curves(values, [f"frame {index}" for index in range(len(frames))], loss, loss)


def _is_chain(frame: pd.DataFrame) -> bool:
    """Say whether these are the losses of a Markov chain. Its symbols have no order, so it has no CRPS."""
    if "chain" in frame.attrs:
        return bool(frame.attrs["chain"])
    if "crps" not in frame:
        raise InputError(
            "the method authors smooths a Markov chain's losses differently, and recognises a chain by its empty "
            "column crps; keep that column"
        )
    return bool(frame["crps"].isna().all())


def _is_loss(frames: list[pd.DataFrame], name: object) -> bool:
    """Say whether every frame has a column of this name, with numbers that are not labels."""
    if not isinstance(name, str) or name in LABEL_COLUMNS or any(name not in frame for frame in frames):
        return False
    columns = (frame[name] for frame in frames)
    return all(column.dtype.kind in "iuf" and column.notna().any() for column in columns)  # integers or floats
