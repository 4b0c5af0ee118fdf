"""A prediction of each state of a series → its losses."""

import numpy as np

from icldyn.arrays import Floats
from icldyn.dynamics.losses import Target, score, unresolved
from icldyn.dynamics.pdfs import Bins, HierarchyPDF, TemperatureForm
from icldyn.dynamics.series import Series


def target_of(series: Series, bins: Bins) -> Target:
    return Target(bins, series.law, series.codes, series.scaled)


def score_mass(mass: Floats, bins: Bins, series: Series, outside: Floats | None = None) -> dict[str, np.ndarray]:
    """Every loss and moment of each state, and how far to trust them."""
    return score(mass, target_of(series, bins)) | {
        "unresolved": unresolved(series.law, series.digits) & (series.symbols is None),
        "coarse_mass": bins.total(mass * (bins.size > 1)),
        "outside_digits": np.full(len(series), np.nan) if outside is None else outside,
    }


def score_pdfs(pdfs: HierarchyPDF, series: Series, temperature: float, form: TemperatureForm) -> dict[str, np.ndarray]:
    return score_mass(pdfs.mass(temperature, form), pdfs.bins, series, pdfs.outside)
