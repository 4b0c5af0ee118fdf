"""Averaging a loss over selected states, when each series has a different number of them."""

import numpy as np

from icldyn.analysis.intervals import Estimate, ratio_of_means
from icldyn.arrays import Bools, Floats


def selected_totals(losses: Floats, selected: Bools) -> Floats:
    """Give each series' sum of selected losses and their number, (series, 2). Both arguments are (series, states)."""
    return np.c_[(losses * selected).sum(axis=1), selected.sum(axis=1)]


def selected_mean(losses: Floats, selected: Bools) -> Estimate:
    """Average the selected losses of all series together. The interval leaves out one series at a time.

    The mean is NaN if no state is selected.
    """
    with np.errstate(invalid="ignore"):
        return ratio_of_means(selected_totals(losses, selected))
