import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from support import records, table

from icldyn.figures import draw
from icldyn.report.manuscript import tex


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic", "--disable-gpu"])


@pytest.fixture
def page(browser, copy):
    page, trouble = browser.new_page(offline=True, viewport={"width": 1300, "height": 1400}), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("request", lambda request: request.url.startswith("file:") or trouble.append(request.url))
    page.on("requestfailed", lambda request: trouble.append(request.url))
    page.goto((copy / "report/index.html").as_uri())
    yield page
    page.close()
    assert not trouble


def test_verdicts_come_first_and_every_link_leads_to_a_file(page, copy):
    assert page.locator("section").first.get_attribute("id") == "dynamics_claims"
    assert page.locator("#dynamics_claims .verdict").count() == 7
    assert page.locator(".picture").count() == len(list(copy.glob("figures/*.png")))
    assert page.locator("#dyn04 svg text").all_text_contents()[0] == "simulate × 2"
    links = page.eval_on_selector_all("section a", "links => links.map(link => link.getAttribute('href'))")
    assert links
    assert all((copy / "report" / link).is_file() for link in links)


@pytest.mark.parametrize(
    ("name", "series", "stage"),
    [("dyn09", "mean", "extract"), ("dyn02", "learned", "simulate"), ("ode04", "map", "train")],
)
def test_clicking_a_mark_shows_its_lineage(page, copy, name, series, stage):
    rows = table(copy / f"figures/{name}.csv")
    marks = [mark for mark in rows if mark["series"] == series and mark["kind"] in ("line", "bars", "cell")]
    row = max(marks, key=lambda mark: float(mark["y"])) if marks[0]["kind"] == "bars" else marks[2]
    with draw.style():  # where matplotlib itself puts the mark
        figure = draw.draw("title", rows, records(copy)[f"figures/{name}.csv"]["facts"]["layout"])
    axes = next(panel for panel in figure.axes if panel.get_label() == row["panel"])
    point = float(row["x"]), float(row["y"]) / (8 if row["kind"] == "bars" else 1)
    x, y = figure.transFigure.inverted().transform(axes.transData.transform(point))
    box = (picture := page.locator(f"#{name} img")).bounding_box()
    picture.click(position={"x": x * box["width"], "y": (1 - y) * box["height"]})
    expect(page.locator("#lineage h3")).to_contain_text(f"figures/{name}.csv, row {row['row']}:")
    expect(page.locator("#lineage")).to_contain_text(row["sources"].split("#")[0])
    expect(page.locator("#lineage")).to_contain_text(f"stage {stage}")
    assert np.asarray(Image.open(copy / f"figures/{name}.png")).shape[1] == picture.evaluate(
        "image => image.naturalWidth"
    )


def test_clicking_a_verdict_or_an_exponent_shows_its_lineage(page):
    page.locator("#ode_claims tr[data-row='0']").click()
    expect(page.locator("#lineage h3")).to_contain_text("claims/ode.csv, row 0:")
    page.locator("#fits summary").click()
    page.locator("#fits tr[data-row='1']").click()
    expect(page.locator("#lineage")).to_contain_text("log-log axes")


def test_each_macro_is_the_value_of_the_row_that_it_names(results):
    macros = re.findall(
        r"\\newcommand\{\\([A-Za-z]+)\}\{(.*)\} % (\S+), row (\d+), (\w+)",
        (results / "manuscript/numbers.tex").read_text(),
    )
    tables = {name: table(results / name) for name in {macro[2] for macro in macros}}
    assert sum(column == "alpha" for *_, column in macros) == len(tables["fits.csv"])
    name, text, _, row, _ = next(
        macro for macro in macros if macro[0] == "alphaSmolLMTwoOneThreeFiveMMarkovBhattacharyyaLoglog"
    )
    assert float(re.search(r"-?[\d.]+", text)[0]) == pytest.approx(
        float(tables["fits.csv"][int(row)]["alpha"]), rel=6e-3
    ), name


def test_cells_in_latex():
    cells = [tex(text) for text in ("-0.48171", "3.2e-06", "45", "inf", "", "a_b%")]
    assert cells == [
        r"\ensuremath{-0.482}",
        r"\ensuremath{3.20\times10^{-6}}",
        r"\ensuremath{45}",
        r"\ensuremath{\infty}",
        "--",
        r"a\_b\%",
    ]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on PATH")
def test_the_manuscripts_files_compile(copy):
    files = sorted(path.name for path in (copy / "manuscript").iterdir())
    assert len(files) == 7
    macros = re.findall(r"newcommand\{(\\\w+)\}", (copy / "manuscript/numbers.tex").read_text())
    body = "\n\n".join([rf"\input{{{name}}}" for name in files] + macros)
    (copy / "manuscript/paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"],
        cwd=copy / "manuscript",
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-1500:]
