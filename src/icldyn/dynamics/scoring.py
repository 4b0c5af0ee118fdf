"""Scoring the predictions of a whole series against its true laws."""

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.losses import Target, score, unresolved
from icldyn.dynamics.pdfs import Bins, HierarchyPDF, TemperatureForm
from icldyn.dynamics.series import Series


def target_of(series: Series, bins: Bins) -> Target:
    """Give what a prediction of this series on these bins is scored against."""
    return Target(bins, series.law, series.codes.ravel(), series.scaled.ravel())


def score_mass(mass: Floats, bins: Bins, series: Series, outside: Floats | None = None) -> dict[str, np.ndarray]:
    """Score a prediction that gives the probability ``mass`` to each of ``bins``.

    Each array of the result has the shape of the series' codes. Besides every loss and moment, there are three arrays
    that say how far to trust a state's numbers:

    unresolved      The true σ is under half a cell, so the loss is mostly quantisation error. Never true of a chain.
    coarse_mass     The predicted probability in bins that are wider than a cell.
    outside_digits  ``outside``, the probability that a model gave to tokens other than digits. NaN if it is not given.
    """
    scores = score(mass, target_of(series, bins))
    # The kurtosis depends on the tails, which coarse bins blur.
    has_coarse_bins = np.bincount(bins.state) < 10**bins.digits
    scores["kurtosis"] = np.where(has_coarse_bins, np.nan, scores["kurtosis"])
    diagnostics: dict[str, np.ndarray] = {
        "unresolved": unresolved(series.law, series.digits) & (series.symbols is None),
        "coarse_mass": bins.total(np.where(bins.size > 1, mass, 0)),
        "outside_digits": np.full(series.codes.size, np.nan) if outside is None else outside,
    }
    return {name: array.reshape(series.codes.shape) for name, array in (scores | diagnostics).items()}


def score_pdfs(pdfs: HierarchyPDF, series: Series, temperature: float, form: TemperatureForm) -> dict[str, np.ndarray]:
    """Score a language model's distributions at this temperature, as ``score_mass`` does."""
    return score_mass(pdfs.mass(temperature, form), pdfs.bins, series, pdfs.outside)
