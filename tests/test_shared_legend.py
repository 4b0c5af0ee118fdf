"""One legend under a figure's panels, and one phrase in its footer for every kind of confidence interval."""

import pytest
from artists import collisions

from icldyn.analysis.intervals import Estimate
from icldyn.analysis.table import CONFIDENCE, Figure, Style, Trace
from icldyn.figures import draw
from icldyn.figures.geometry import geometry
from icldyn.store.formats.tables import from_csv

TRACE = Trace("made up")
NAMES = [f"a forecaster with a long name, {letter}" for letter in "abcde"]


def three_panels(band=CONFIDENCE):
    figure = Figure((9, 4))
    figure.note("{:.0f} seeds", 3, TRACE)
    for column, title in enumerate(("left", "middle", "right")):
        panel = figure.panel(title, "Context", "Loss", column=column, legend="figure")
        for index, name in enumerate(NAMES):
            panel.line(name, [1, 2], [index, column], TRACE, Style(f"model:{index}"))
        panel.band("model", [1, 2], [Estimate(2, 1, 3)] * 2, [TRACE] * 2, Style(), band)
        panel.legend_estimate("model", "α", Estimate(column, -1, 3), TRACE)
    return figure


@pytest.mark.parametrize("notes", [True, False])
@pytest.mark.parametrize("width", [None, 2.2, 7])
def test_a_shared_legend_has_each_entry_once_and_each_number_has_its_panel(width, notes):
    figure = three_panels()
    with draw.style():
        drawn = draw.draw("Title", from_csv(figure.csv()), figure.layout(), width, notes)
        assert not collisions(drawn)
        places = geometry(drawn, figure.layout())
    (legend,) = drawn.legends
    assert not any(axes.get_legend() for axes in drawn.axes)
    entries = [text.get_text().replace("\n", " ") for text in legend.get_texts()]
    assert entries == NAMES + [f"model, α = {alpha}.00 [−1.00, 3.00]" for alpha in range(3)]
    for text, place in zip(legend.get_texts()[-3:], places.values(), strict=True):
        entry = text.get_window_extent().padded(1).transformed(drawn.transFigure.inverted())
        assert len(place["legend"]["numbers"]) == 3
        for _, _, (left, bottom, right, top) in place["legend"]["numbers"]:
            assert entry.contains(left, bottom)
            assert entry.contains(right, top)


@pytest.mark.parametrize(
    ("band", "notes"),
    [
        ("95% interval over seeds", ["95% confidence intervals"]),
        ("interquartile range", ["bands: interquartile range", "95% confidence intervals"]),
    ],
)
def test_the_footer_names_all_confidence_intervals_at_once(band, notes):
    assert [row["text"] for row in three_panels(band).rows if row["kind"] == "note"][1:] == notes
