"""Ticks of a log axis in plain text. Those of matplotlib are typeset as mathematics, which is slow."""

import math

from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, NullLocator

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def log_ticks(axis: Axis) -> None:
    low, high = sorted(axis.get_view_interval())
    decades, plain = math.log10(high / low), low >= 1e-3 and high < 2e4

    def label(value: float, _: int | None) -> str:
        digit, exponent = f"{value:.0e}".split("e")
        return f"{value:g}" if plain else f"{digit}×" * (digit != "1") + "10" + str(int(exponent)).translate(_RAISED)

    steps = (1,) if decades > 2.4 else (1, 2, 5) if decades > 0.8 else range(1, 10)
    axis.set_major_locator(LogLocator(subs=tuple(steps), numticks=9))
    axis.set_major_formatter(FuncFormatter(label))
    axis.set_minor_locator(LogLocator(subs="auto", numticks=12) if decades < 4.5 else NullLocator())
    axis.set_minor_formatter(NullFormatter())
