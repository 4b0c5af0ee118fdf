"""Ticks for a logarithmic axis, labelled in plain text. Matplotlib typesets its own as mathematics, which is slow."""

import math

from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, Locator, LogLocator, MaxNLocator, NullFormatter, NullLocator

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
SMALLEST_DECIMAL, LARGEST_DECIMAL = 1e-3, 2e4  # an axis within this range is labelled 0.002, and not 2×10⁻³
MINOR_TICK_DECADES = 4.5  # a longer axis has no minor ticks


def log_ticks(axis: Axis) -> None:
    """Set the ticks of a logarithmic axis, whose range must be final."""
    low, high = sorted(axis.get_view_interval())
    decades = math.log10(high / low)
    in_decimals = low >= SMALLEST_DECIMAL and high < LARGEST_DECIMAL
    axis.set_major_locator(_major_ticks(decades))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}" if in_decimals else _power_of_ten(value)))
    axis.set_minor_locator(LogLocator(subs="auto", numticks=12) if decades < MINOR_TICK_DECADES else NullLocator())
    axis.set_minor_formatter(NullFormatter())


def _major_ticks(decades: float) -> Locator:
    """Put more ticks in each decade the fewer decades an axis spans, so that it always has several."""
    if decades > 2.4:
        return LogLocator(subs=(1,), numticks=9)
    if decades > 0.8:
        return LogLocator(subs=(1, 2, 5), numticks=9)
    if decades > 0.5:
        return LogLocator(subs=(1, 2, 3, 5, 7), numticks=9)
    return MaxNLocator(4, steps=[1, 2, 5, 10])


def _power_of_ten(value: float) -> str:
    """Write 0.001 as 10⁻³, and 0.002 as 2×10⁻³."""
    mantissa, exponent = f"{value:e}".split("e")
    power = "10" + str(int(exponent)).translate(_SUPERSCRIPTS)
    return power if float(mantissa) == 1 else f"{float(mantissa):g}×{power}"
