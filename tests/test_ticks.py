"""The labels of log axes."""

from itertools import pairwise

import pytest
from matplotlib.figure import Figure

from icldyn.figures.ticks import log_ticks


def value_of(label):
    mantissa, _, power = label.rpartition("×")
    if power.isascii():
        return float(power)
    return float(mantissa or 1) * 10.0 ** int(power[2:].translate(str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")))


@pytest.mark.parametrize("low", [1.33e-5, 0.0133, 0.71, 410])
@pytest.mark.parametrize("factor", [1.05, 1.3, 2, 3, 3.3, 6, 30, 1e5])
def test_the_labels_of_a_log_axis_of_any_width_are_true_and_apart(low, factor):
    figure = Figure((4, 2))
    axes = figure.add_subplot(xscale="log", xlim=(low, low * factor))
    axes.tick_params(labelsize=9)
    log_ticks(axes.xaxis)
    figure.draw_without_rendering()
    labels = [label for label in axes.get_xticklabels() if low <= label.get_position()[0] <= low * factor]
    assert len(labels) >= 2
    assert [value_of(label.get_text()) for label in labels] == pytest.approx([t.get_position()[0] for t in labels])
    assert not any(a.get_window_extent().overlaps(b.get_window_extent()) for a, b in pairwise(labels))
