"""Plotting a series that varies only in its late digits, such as one from 1,000,000.1 to 1,000,000.9."""

from typing import NamedTuple

import numpy as np

from icldyn.analysis.user_series.evidence import UserSeriesEvidence

LEVEL_TO_SPREAD = 1e4  # a series gets an offset if its values are more than this many times their own range


class Offset(NamedTuple):
    """A round number that is subtracted from every value of a column before it is plotted. It is usually 0."""

    value: float
    column: str

    @property
    def axis_label(self) -> str:
        if not self.value:
            return self.column
        sign = "−" if self.value > 0 else "+"
        return f"{self.column} {sign} {abs(self.value):.15g}"

    def describe(self, quantity: str) -> str:
        """Say in a trace's words that the offset was subtracted from a quantity."""
        return f"{quantity}, minus {self.value:.15g}" if self.value else quantity


def offset_of(evidence: UserSeriesEvidence) -> Offset:
    """Choose a column's offset: its least value, rounded to a decimal place that is well above the values' range.

    For values from 1,000,000.1 to 1,000,000.9, the offset is 1,000,000.
    """
    lowest = float(np.nanmin(evidence.values))
    spread = np.nanmax(evidence.values) - lowest
    if not 0 < LEVEL_TO_SPREAD * spread < abs(lowest):
        return Offset(0.0, evidence.column)
    decimals = -int(np.ceil(np.log10(spread))) - 1
    return Offset(round(lowest, decimals), evidence.column)
