"""Ticks of a log axis in plain text. Those of matplotlib are typeset as mathematics, which is slow."""

import math

from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter, NullLocator

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def log_ticks(axis: Axis) -> None:
    low, high = sorted(axis.get_view_interval())
    decades, plain = math.log10(high / low), low >= 1e-3 and high < 2e4

    def label(value: float, _: int | None) -> str:
        mantissa, exponent = f"{value:e}".split("e")
        power = "10" + str(int(exponent)).translate(_RAISED)
        return f"{value:g}" if plain else f"{float(mantissa):g}×" * (float(mantissa) != 1) + power

    steps = (1,) if decades > 2.4 else (1, 2, 5) if decades > 0.8 else (1, 2, 3, 5, 7)
    axis.set_major_locator(LogLocator(subs=steps, numticks=9) if decades > 0.5 else MaxNLocator(4, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(label))
    axis.set_minor_locator(LogLocator(subs="auto", numticks=12) if decades < 4.5 else NullLocator())
    axis.set_minor_formatter(NullFormatter())
