import pytest
from artists import untabled
from support import records, table

from icldyn.analysis.table import Table, Trace
from icldyn.figures import draw
from icldyn.store.formats.tables import from_csv


def drawn(results, path):
    rows = table(results / path)
    with draw.style():
        return draw.draw("", rows, records(results)[path]["facts"]["layout"]), rows


def test_every_number_of_every_figure_is_in_its_table(results):
    paths = sorted(f"figures/{path.name}" for path in results.glob("figures/*.csv"))
    assert len(paths) >= 34
    assert {path: found for path in paths if (found := untabled(*drawn(results, path)))} == {}


SMUGGLED = {
    "point": lambda axes: axes.plot([3.3], [0.123]),
    "rule": lambda axes: axes.axhline(0.123),
    "band": lambda axes: axes.fill_between([2, 3], 0.11, 0.123),
    "bar": lambda axes: axes.bar([3], [0.123]),
    "scatter": lambda axes: axes.scatter([3], [0.123]),
    "cell": lambda axes: axes.pcolormesh([1, 2], [1, 2], [[1.0, 2], [3, float("nan")]], shading="nearest"),
    "contour": lambda axes: axes.contour([[0, 1], [1, 1]], [0.123]),
    "annotation": lambda axes: axes.annotate("α = 9.87", (3, 1)),
    "legend": lambda axes: axes.get_legend().get_texts()[0].set_text("α = 9.87"),
    "note": lambda axes: axes.figure.text(0, 0, "987 seeds"),
}


@pytest.mark.parametrize("kind", SMUGGLED)
def test_an_untabled_number_is_caught(results, kind):
    figure, rows = drawn(results, "figures/dyn04.csv")
    SMUGGLED[kind](figure.axes[0])
    assert untabled(figure, rows)


def test_text_stays_text_in_a_spreadsheet():
    sheet = Table(["name", "number"], "number")
    sheet.add(Trace(""), name="=1+1", number=-2.0)
    assert [from_csv(sheet.csv())[0][name] for name in ("name", "number")] == ["'=1+1", "-2"]
