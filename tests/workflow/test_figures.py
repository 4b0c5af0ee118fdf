import pytest
from artists import collisions, column, undrawn, untabled
from captions import unfounded_in
from PIL import Image
from support import ROOT, snakemake, table, tiny_config

from icldyn.analysis.rebuild import find_product
from icldyn.analysis.table import Table, Trace
from icldyn.figures import draw
from icldyn.store.formats.tables import from_csv
from icldyn.store.records import ResultsFolder


def drawn(results, path):
    rows = table(results / path)
    with draw.style():
        return draw.draw("", rows, ResultsFolder(results).record(path)["facts"]["layout"]), rows


def test_every_figure_shows_its_table_and_nothing_else(results):
    paths = sorted(f"figures/{path.name}" for path in results.glob("figures/*.csv"))
    assert len(paths) >= 34
    figures = ((path, drawn(results, path)) for path in paths)
    assert {path: found for path, figure in figures if (found := untabled(*figure) + undrawn(*figure))} == {}


def test_at_a_columns_width_nothing_overlaps_or_is_cut_off(results):
    found = {}
    for path in (f"figures/{path.name}" for path in results.glob("figures/*.csv")):
        rows, record = table(results / path), ResultsFolder(results).record(path)
        with draw.style():
            figure = draw.draw(find_product(record["params"]).title, rows, record["facts"]["layout"], width=3.4)
            found[path] = collisions(figure) + undrawn(figure, rows)
    assert {path: faults for path, faults in found.items() if faults} == {}
    figure.set_figwidth(1)
    assert collisions(figure)


def test_a_style_redraws_the_figures_and_nothing_else(project):
    rows = (project.outdir / "figures/dyn08.csv").read_bytes()
    ran = project.run(figure_style={"width": 3.4, "titles": False, "rc": {"font.size": 8, "savefig.dpi": 200}})
    assert ran.keys() == {"figure", "report"}
    assert len(ran["figure"]) == len(pictures := list(project.outdir.glob("figures/*.png")))
    assert {Image.open(picture).width for picture in pictures} == {680}
    assert (project.outdir / "figures/dyn08.csv").read_bytes() == rows
    assert not project.problems()


def test_every_figures_words_are_about_what_it_shows(results):
    found = unfounded_in(results)
    assert len(found) >= 50
    assert {path: words for path, words in found.items() if words} == {}


def test_a_singular_cell_does_not_take_the_contours_off_a_map(results):
    rows = [row for row in table(results / "figures/ode03.csv") if row["panel"] == "implicit Euler"]
    cells, levels = (column([row for row in rows if row["kind"] == kind], "value") for kind in ("cell", "contour"))
    assert cells.max() > 1e24
    assert (cells > levels.max()).sum() > 10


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


def test_a_system_of_ones_own_has_the_scaling_figures_with_their_whole_captions(tiny_folder, tmp_path):
    dynamics = {"systems": [], "own_systems": {"well": str(ROOT / "examples/double_well.py")}}
    config = tiny_config(tiny_folder, out := tmp_path / "out", dynamics=dynamics, figures=["dyn01", "dyn18", "fits"])
    snakemake(config)
    (fit,) = (row for row in table(out / "fits.csv") if (row["loss"], row["method"]) == ("bhattacharyya", "loglog"))
    shown = next(row for row in table(out / "figures/dyn18.csv") if row["kind"] == "legend")
    assert shown["value"] == fit["alpha"]
    assert {row["series"] for row in table(out / "figures/dyn01.csv") if row["panel"]} == {shown["series"]}
    snakemake(config, "--report", tmp_path / "report.html")
    assert "has the exponents by both methods" in (tmp_path / "report.html").read_text()
