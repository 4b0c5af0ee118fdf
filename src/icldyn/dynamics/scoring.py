"""A prediction of each state of a series → its losses."""

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.losses import Target, score, unresolved
from icldyn.dynamics.pdfs import Bins, HierarchyPDF, TemperatureForm
from icldyn.dynamics.series import Series


def target_of(series: Series, bins: Bins) -> Target:
    return Target(bins, series.law, series.codes.ravel(), series.scaled.ravel())


def score_mass(mass: Floats, bins: Bins, series: Series, outside: Floats | None = None) -> dict[str, np.ndarray]:
    """Every loss and moment, and how far to trust them, each in the shape of the codes."""
    found = score(mass, target_of(series, bins)) | {
        "unresolved": unresolved(series.law, series.digits) & (series.symbols is None),
        "coarse_mass": bins.total(mass * (bins.size > 1)),
        "outside_digits": np.full(series.codes.size, np.nan) if outside is None else outside,
    }
    has_coarse_bins = np.bincount(bins.state) < 10**bins.digits
    found["kurtosis"] = np.where(has_coarse_bins, np.nan, found["kurtosis"])  # it rests on the tails, which those blur
    return {name: array.reshape(series.codes.shape) for name, array in found.items()}


def score_pdfs(pdfs: HierarchyPDF, series: Series, temperature: float, form: TemperatureForm) -> dict[str, np.ndarray]:
    return score_mass(pdfs.mass(temperature, form), pdfs.bins, series, pdfs.outside)
