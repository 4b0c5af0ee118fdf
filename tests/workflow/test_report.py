"""The report in Chromium, offline and from a copy of the folder, as a referee gets it."""

import re
import shutil
from functools import cache
from itertools import pairwise
from urllib.parse import unquote

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from support import SMOLLM_REVISION, records, snakemake, table, tiny_config

from icldyn.figures import draw
from icldyn.report import page as report
from icldyn.report.rows import data_script
from icldyn.store.records import ResultsFolder

DESK, PHONE = {"width": 1300, "height": 900}, {"width": 390, "height": 800}
THEIRS = "published-llama2-13b"
VERDICTS = {
    "dynamics_claims": ("claims/dynamics.csv", "claims/dynamics_parts.csv"),
    "ode_claims": ("claims/ode.csv", "claims/ode_parts.csv"),
    "dynamics_extended_claims": ("claims/dynamics_extended.csv", "claims/dynamics_extended_parts.csv"),
    "ode_control_claims": ("claims/ode_controls.csv", "claims/ode_parts.csv"),
    "ode_model_free_claims": ("claims/ode_model_free.csv", "claims/ode_parts.csv"),
    "ode_hidden_claims": ("claims/ode_hidden.csv", "claims/ode_hidden_parts.csv"),
}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic", "--disable-gpu"])


@pytest.fixture(scope="module")
def sent(results, tmp_path_factory):
    """Tests add pages of their own to it, and change nothing that is there."""
    return shutil.copytree(results, tmp_path_factory.mktemp("report") / "sent", ignore=shutil.ignore_patterns(".*"))


@pytest.fixture
def visit(browser):
    context, trouble = browser.new_context(offline=True), []
    context.on("weberror", lambda error: trouble.append(error.error))
    context.on("request", lambda request: request.url.startswith("file:") or trouble.append(request.url))

    def opened(folder, fragment="", size=DESK, name="index"):
        page = context.new_page()
        page.set_viewport_size(size)
        page.goto((folder / f"report/{name}.html").as_uri() + fragment)
        return page

    yield opened
    context.close()
    assert not trouble


@pytest.fixture
def page(visit, sent):
    return visit(sent)


@cache
class Drawing:
    """Where matplotlib itself puts things, in fractions of the picture from its top left."""

    def __init__(self, folder, name):
        self.name, self.rows = name, table(folder / f"figures/{name}.csv")
        record = ResultsFolder(folder).record(f"figures/{name}.csv")
        with draw.style():
            self.figure = draw.draw("title", self.rows, record["facts"]["layout"])
            self.figure.canvas.draw()
        self.axes = {axes.get_label(): axes for axes in self.figure.axes}

    def marks(self, kind, series=None):
        return [row for row in self.rows if row["kind"] == kind and series in (None, row["series"])]

    def fraction(self, pixels):
        x, y = self.figure.transFigure.inverted().transform(pixels)
        return np.array([x, 1 - y])

    def place(self, row, height=1):
        return self.fraction(self.axes[row["panel"]].transData.transform((float(row["x"]), float(row["y"]) * height)))

    def point_at(self, page, place):
        picture = page.locator(f"[id='{self.name}'] img")
        picture.evaluate("image => image.scrollIntoView({block: 'end'})")
        box = picture.bounding_box()
        if (y := box["y"] + place[1] * box["height"]) < 0:  # the picture is taller than the screen
            page.evaluate("pixels => scrollBy(0, pixels)", y - 100)
            box = picture.bounding_box()
        page.mouse.move(box["x"] + place[0] * box["width"], box["y"] + place[1] * box["height"])

    def click(self, page, place):
        self.point_at(page, place)
        page.mouse.down()
        page.mouse.up()

    def picks(self, page, places):
        """The row that a click would pick at each place, or None."""
        indices = page.locator(f"[id='{self.name}']").evaluate(
            """async (home, places) => {
                const [data, size] = [await load(home), home.querySelector("img").getBoundingClientRect()];
                return places.map(([x, y]) => pick(data, {x, y}, size));
            }""",
            [list(map(float, place)) for place in places],
        )
        return [None if index is None else self.rows[index] for index in indices]


def expect_row(page, path, row):
    expect(page.locator("#lineage").get_by_role("link")).to_have_text(f"{path}, row {row}")
    expect(page.locator("#lineage")).to_be_visible()


def in_plain_sight(locator):
    """On the screen, and not under the panel."""
    return locator.evaluate(
        """spot => {
            const {left, top, bottom} = spot.getBoundingClientRect();
            const found = [top + 1, bottom - 1].map(y => document.elementFromPoint(left + 8, y));
            return found.every(element => element?.closest("main"));
        }"""
    )


def dead_links(page, folder):
    links, ids = page.evaluate(
        """[[...document.links].map(link => link.getAttribute("href")),
            [...document.querySelectorAll("[id]")].map(element => element.id)]"""
    )
    assert len(set(ids)) == len(ids)
    return [
        link
        for link in map(unquote, links)
        if not (link[1:].partition("/")[0] in ids if link[0] == "#" else (folder / "report" / link).is_file())
        and link != "https://arxiv.org/abs/2402.00795"
    ]


def cut_off(page):
    """What reaches past the screen or past its own cell, outside the boxes that scroll."""
    return page.evaluate(
        """[...document.querySelectorAll("main *, #lineage *")]
            .filter(element => !element.closest(".scroll *, .enlarged .frame *"))
            .filter(element => element.getBoundingClientRect().right > innerWidth
                || (element.matches("main :is(td, th)") && element.scrollWidth > element.clientWidth + 1))
            .map(element => element.outerHTML.slice(0, 80))"""
    )


def rewritten(folder, name, tables=None, edit=lambda rows: None):
    """Another page in the folder, of these tables or with edited rows."""
    results = ResultsFolder(folder)
    tables = tables or results.record(report.PAGE)["params"]["tables"]
    rows = {path: table(folder / path) for path in tables if path.startswith("claims/")}
    edit(rows)
    (folder / f"report/{name}.html").write_text(report.page(results, "smoke", tables, rows), encoding="utf-8")
    return name


def test_it_leads_with_the_papers_the_models_the_verdicts_and_the_main_figure(page, sent):
    first, second = page.locator("#first-paper"), page.locator("#second-paper")
    for words in ("LLMs learn governing principles", "Sarfati", "SmolLM2-135M is not the paper’s model"):
        expect(first).to_contain_text(words)
    assert first.locator("tbody td").all_inner_texts()[1:3] == ["2", "40"]
    expect(second).to_contain_text("From Text to Trajectories")
    expect(second).to_contain_text("y′ + (α₁t + α₂)·y")
    expect(page.locator(".terms")).to_contain_text("sliced MSE")
    expect(page.locator("#forecasters")).to_contain_text("Counts which symbols have followed the last symbol.")
    expect(second).to_contain_text("every model was trained here")
    assert second.locator("tbody tr").first.locator("td").all_inner_texts() == ["2", "64", "28", "small", "1"]
    order = page.eval_on_selector_all("#papers, [data-table]", "found => found.map(element => element.id)")
    assert order[:8] == ["papers", *list(VERDICTS)[:2], "dyn18", *list(VERDICTS)[2:]]
    assert page.locator(".ours [data-table]").evaluate_all("found => found.map(e => e.id)") == list(VERDICTS)[2:]
    expect(page.locator("#dynamics_claims")).to_contain_text("revised")
    assert page.locator(".picture").count() == len(list(sent.glob("figures/*.png")))
    remarks = ResultsFolder(sent).record("figures/dyn18.csv")["facts"]["layout"]["remarks"]
    expect(page.locator("#dyn18 figcaption")).to_contain_text(remarks[0])
    assert page.locator("#dyn04 svg text").all_text_contents()[0] == "simulate × 2"
    assert not dead_links(page, sent)


@pytest.mark.parametrize("name", VERDICTS)
def test_each_verdict_leads_to_its_figures_and_its_parts(page, sent, name):
    rows, parts = (table(sent / path) for path in VERDICTS[name])
    rows.sort(key=lambda row: int(row["claim"]))
    assert page.locator(f"#{name} .verdict").all_inner_texts() == [row["reading"] for row in rows]
    linked = page.locator(f"#{name} td").evaluate_all(
        "cells => cells.map(cell => [...cell.querySelectorAll('.to-figure')].map(link => link.hash.slice(1)))"
    )
    made = {path.stem for path in (*sent.glob("figures/*.png"), *sent.glob("*.csv"))}
    family = "_nonlinear" * (name == "ode_hidden_claims")
    # ode07 shows only the models that were trained on its equation.
    named = [[] if (row["claim"], row["model"]) == ("10", "gpt2-4l") else row["figures"].split() for row in rows]
    assert linked == [[figure + family for figure in figures if figure + family in made] for figures in named]
    page.locator(f"#{name} .to-figure").first.click()
    expect(page.locator(f"#{linked[0][0]}").locator("img, tr").first).to_be_in_viewport()

    page.locator(f"#{name} .verdict").last.click()
    own = [part for part in parts if (part["claim"], part["model"]) == (rows[-1]["claim"], rows[-1]["model"])]
    own.sort(key=lambda part: part["decides"], reverse=True)
    lines = page.locator("details:target tr[data-row]")
    expect(lines.locator("td:first-child")).to_have_text([part["quantity"] for part in own])
    expect(lines.first).to_be_in_viewport()
    lines.first.click()
    expect_row(page, VERDICTS[name][1], own[0]["row"])


def test_a_verdict_shows_enough_digits_and_its_text_is_not_markup(visit, sent):
    def edit(rows):
        for path in VERDICTS["dynamics_claims"]:
            rows[path][0] |= {"measured": "4.003", "lo": "4.0001", "hi": "4.51234", "required": "below 4"}
            rows[path][0] |= {"verdict": "fails", "parts_in_all": "1", "statement": "<i>a</i>", "quantity": "<i>b</i>"}

    page = visit(sent, name=rewritten(sent, "close", edit=edit))
    expect(page.locator("#dynamics_claims .to-parts").first).to_have_text("4.003 [4.0001, 4.51], needs below 4")
    page.locator("#dynamics_claims .verdict").first.click()
    expect(page.locator("details:target tr[data-row='0']")).to_contain_text("4.003 [4.0001, 4.51]")
    page.locator("details:target").get_by_role("link", name="4.003 [4.0001, 4.51]").click()
    expect_row(page, "claims/dynamics.csv", 0)
    assert page.locator("i").count() == 0


@pytest.mark.parametrize("tables", [["figures/dyn04.csv"], ["claims/ode.csv", "figures/ode02.csv"]])
def test_a_run_of_one_study_and_few_figures_has_no_dead_link_or_empty_heading(visit, sent, tables):
    page = visit(sent, name=rewritten(sent, "few", tables))
    assert not dead_links(page, sent)
    assert page.locator("#papers").get_by_text("This report has no results on this paper.").count() == 1
    assert page.locator(".group").count() == page.locator(".picture").count() == 1
    assert page.locator("#verdicts").count() == len(tables) - 1


@pytest.mark.parametrize(
    ("name", "kind", "series", "stage", "label"),
    [
        ("dyn09", "line", "mean", "extract", "ylabel"),
        ("dyn02", "bars", "learned", "simulate", "ylabel"),
        ("ode04", "cell", "map", "train", "colourbar"),
        ("leaderboard_losses", "points", "linear AR1", "score_baselines", "xlabel"),
    ],
)
def test_a_mark_is_named_on_hover_and_traced_on_a_click(page, sent, name, kind, series, stage, label):
    drawing = Drawing(sent, name)
    marks = drawing.marks(kind, series)
    row = max(marks, key=lambda mark: float(mark["y"])) if kind == "bars" else marks[2]
    panels = ResultsFolder(sent).record(f"figures/{name}.csv")["facts"]["layout"]["panels"]
    quantity = next(panel[label] for panel in panels if panel["name"] == row["panel"])
    place = drawing.place(row, 1 / 8 if kind == "bars" else 1)
    drawing.point_at(page, place)
    expect(page.locator("#tip")).to_contain_text(f"{quantity}: ")
    promised = page.locator("#tip").inner_text().splitlines()[-1]
    assert float(promised.rpartition(": ")[2]) == pytest.approx(float(row["value"] or row[label[0]]), rel=1e-5)
    drawing.click(page, place)
    expect_row(page, f"figures/{name}.csv", row["row"])
    expect(page.locator("#lineage h3")).to_have_text(promised)
    expect(page.locator("#lineage")).to_contain_text(row["sources"].split("#")[0])
    expect(page.locator("#lineage")).to_contain_text(f"stage {stage}")
    with Image.open(sent / f"figures/{name}.png") as picture:
        expect(page.locator(f"#{name} img")).to_have_js_property("naturalWidth", picture.width)


def test_a_click_along_a_curve_picks_that_curve(page, sent):
    drawing = Drawing(sent, "dyn18")
    curves = {row["series"] for row in drawing.marks("legend")}  # the fits have no entries
    clicks = [
        (drawing.place(a) * (1 - share) + drawing.place(b) * share, b if share > 0.5 else a)
        for series in curves
        for a, b in pairwise(drawing.marks("line", series))
        for share in (0.1, 0.3, 0.45, 0.55, 0.7, 0.9)
    ]
    assert len(clicks) > 300
    picked = drawing.picks(page, [place for place, _ in clicks])
    wrong = [(found, wanted) for found, (_, wanted) in zip(picked, clicks, strict=True) if found != wanted]
    assert not wrong


def test_a_fit_or_a_bands_edge_gives_way_to_data_only_when_they_are_close(page):
    def line(series, kind, y):
        return [{"panel": "p", "series": series, "kind": kind, "x": x, "y": y} for x in ("0.1", "0.9")]

    styles = {"data": {"dash": "-", "opacity": 1, "legend": True}, "fit": {"dash": "--", "opacity": 1, "legend": False}}
    data = {"panels": {"p": {"box": [0, 0, 1, 1], "x": [0, 1, "linear"], "y": [1, 0, "linear"], "styles": styles}}}
    data["rows"] = line("fit", "line", "0.48") + line("data", "band_lo", "0.52") + line("data", "line", "0.5")
    data["rows"] += line("data", "band_hi", "0.2")
    picks = "([data, heights]) => heights.map(y => pick(data, {x: 0.4, y}, {width: 100, height: 100}))"
    assert page.evaluate(picks, [data, [0.48, 0.52, 0.21, 0.35, 0.7]]) == [4, 4, 6, None, None]


def test_a_legend_gives_the_number_that_was_clicked_and_empty_space_gives_nothing(page, sent):
    drawing = Drawing(sent, "dyn18")
    panel = drawing.rows[0]["panel"]
    text = drawing.axes[panel].get_legend().get_texts()[1]
    own = [row for row in drawing.marks("legend") if text.get_text().startswith(row["series"])]
    box = text.get_window_extent()
    along = [drawing.fraction((x, (box.y0 + box.y1) / 2)) for x in np.linspace(box.x0 + 1, box.x1 - 1, 80)]
    assert list(dict.fromkeys(row["row"] for row in drawing.picks(page, along))) == [row["row"] for row in own]

    assert drawing.picks(page, [(0.5, 0.02), (0.01, 0.99)]) == [None, None]
    drawing.click(page, (0.5, 0.02))
    assert page.locator("#lineage").is_hidden()
    assert page.locator("#tip").is_hidden()

    drawing = Drawing(sent, "dyn09")  # its legend lies inside its axes
    box = drawing.axes[drawing.rows[0]["panel"]].get_legend().get_window_extent().padded(-2)
    inside = [drawing.fraction((x, y)) for x in np.linspace(*box.intervalx, 9) for y in np.linspace(*box.intervaly, 9)]
    assert {row["kind"] for row in drawing.picks(page, inside) if row} <= {"legend"}


def test_an_empty_cell_has_no_number(page, sent):
    drawing = Drawing(sent, "ode09")
    empty = next(row for row in drawing.marks("cell") if not row["value"])
    drawing.click(page, drawing.place(empty) + 0.008)  # off the training range's outline
    expect_row(page, "figures/ode09.csv", empty["row"])
    expect(page.locator("#lineage h3")).to_have_text("Fine-grid slope (lower: error falls faster): no number")


def test_a_point_has_a_link_and_back_closes_its_panel(page, visit, sent):
    drawing = Drawing(sent, "dyn09")
    for row in drawing.marks("line", "mean")[2:4]:
        drawing.click(page, drawing.place(row))
        expect_row(page, "figures/dyn09.csv", row["row"])
    fragment = page.evaluate("location.hash")
    assert fragment == f"#dyn09/{row['row']}"
    page.go_back()
    expect(page.locator("#lineage")).to_be_hidden()
    assert page.locator("#marker").count() == 0
    expect(page.locator("#dyn09 img")).to_be_in_viewport(ratio=0.95)
    page.go_forward()
    expect_row(page, "figures/dyn09.csv", row["row"])

    again = visit(sent, fragment)
    expect_row(again, "figures/dyn09.csv", row["row"])
    assert in_plain_sight(again.locator("#marker"))
    seeds = again.locator("#lineage .seeds tbody tr")
    expect(seeds.locator("td:nth-child(1)")).to_have_text(["0", "1"])
    expect(seeds.last).to_be_in_viewport()
    shown = [float(text) for text in seeds.locator("td:nth-child(2)").all_inner_texts()]
    assert shown == pytest.approx([float(part) for part in row["parts"].strip("[]").split(";")], rel=1e-5)
    again.get_by_role("button", name="Close").click()
    assert again.locator("#lineage").is_hidden()
    assert "#" not in again.url
    drawing.click(again, drawing.place(row))
    expect_row(again, "figures/dyn09.csv", row["row"])
    again.go_back()  # to the report, though it was entered at a point
    expect(again.locator("#lineage")).to_have_attribute("hidden", "")


def test_a_link_to_a_tables_row_opens_the_table_and_a_wrong_one_says_so(visit, sent):
    last = len(table(sent / "ode_errors.csv")) - 1
    page = visit(sent, f"#ode_errors/{last}")
    expect_row(page, "ode_errors.csv", last)
    assert in_plain_sight(page.locator(f"#ode_errors tr[data-row='{last}']"))
    page.evaluate(f"location.hash = 'ode_errors/{last + 1}'")
    expect(page.locator("#lineage")).to_contain_text(f"has no row {last + 1}")


def test_every_point_is_reached_by_keyboard(page, sent):
    rows, picture = table(sent / "figures/dyn09.csv"), page.locator("#dyn09 .picture")
    page.locator("#dyn09 .enlarge").focus()
    page.keyboard.press("Shift+Tab")
    expect(page.locator("#tip")).to_be_visible()
    for key in ("ArrowRight", "ArrowRight", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect_row(page, "figures/dyn09.csv", 1)
    expect(page.locator("#lineage")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator("#lineage")).to_be_hidden()
    expect(picture).to_be_focused()
    page.wait_for_function("aimed?.index === 1")  # the keyboard's place is kept
    reached = picture.evaluate(
        """async (picture) => {
            const reached = new Set();
            const isNew = async (key) => {
                picture.dispatchEvent(new KeyboardEvent("keydown", {key}));
                await new Promise((resolve) => setTimeout(resolve));
                return !reached.has(aimed.index) && reached.add(aimed.index);
            };
            await isNew("Home");
            do {
                while (await isNew("ArrowRight"));
                await isNew("Home");
            } while (await isNew("ArrowDown"));
            return reached.size;
        }"""
    )
    assert reached == len(rows)


@pytest.mark.parametrize("size", [DESK, PHONE], ids=["desk", "phone"])
def test_the_panel_never_covers_what_was_clicked(visit, sent, size):
    page, drawing = visit(sent, size=size), Drawing(sent, "dyn18")
    row = drawing.marks("line", drawing.marks("legend")[-1]["series"])[-1]  # at the picture's right
    drawing.click(page, drawing.place(row))  # and the picture at the screen's foot
    expect_row(page, "figures/dyn18.csv", row["row"])
    assert in_plain_sight(page.locator("#marker"))
    page.keyboard.press("Escape")
    page.locator("#fits .list summary").click()
    (line := page.locator("#fits tr[data-row='1']")).evaluate("line => line.scrollIntoView({block: 'end'})")
    line.click(position={"x": 5, "y": 5})
    expect(page.locator("#lineage")).to_contain_text("log-log axes")
    assert in_plain_sight(line)


def test_on_a_phone_nothing_is_cut_off_and_a_figure_can_be_enlarged(visit, sent):
    page, drawing = visit(sent, size=PHONE), Drawing(sent, "dyn18")
    page.eval_on_selector_all(".claim details", "found => found.forEach(details => details.open = true)")
    page.locator("#dyn18 .enlarge").click()
    assert page.locator("#dyn18 img").bounding_box()["width"] > 3 * PHONE["width"]
    row = drawing.marks("line")[1]
    drawing.click(page, drawing.place(row))
    expect_row(page, "figures/dyn18.csv", row["row"])
    assert not cut_off(page)


def test_a_long_table_has_a_filter_and_keeps_its_header(page, sent):
    rows = table(sent / "figures/ode09.csv")
    page.locator("#ode09 .list summary").click()
    lines, box = page.locator("#ode09 tr[data-row]"), page.locator("#ode09 .list .scroll")
    expect(lines).to_have_count(200)
    box.scroll_into_view_if_needed()
    box.evaluate("box => box.scrollTop = box.scrollHeight")
    expect(lines).to_have_count(400)
    assert page.locator("#ode09 th").first.bounding_box()["y"] == pytest.approx(box.bounding_box()["y"], abs=1)
    page.locator("#ode09").get_by_label("Filter").fill("CONTOUR implicit")
    wanted = [row["row"] for row in rows if row["kind"] == "contour" and "implicit" in row["panel"]]
    assert lines.evaluate_all("lines => lines.map(line => line.dataset.row)") == wanted
    lines.first.focus()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect_row(page, "figures/ode09.csv", wanted[1])


def test_the_leaderboard_leads_to_its_figure_and_a_row_to_its_own_input_and_model(page, sent):
    link = page.get_by_role("navigation").get_by_role("link", name="Leaderboard: loss")
    assert link.get_attribute("href") == "#leaderboard_losses"
    expect(page.locator("#leaderboard_losses")).to_contain_text("The oracle knows the law")
    rows, home = table(sent / "leaderboard.csv"), page.locator("#leaderboard")
    home.get_by_text("Rows", exact=True).click()
    for words in ("ou", "Ornstein"):
        home.get_by_label("Filter").fill(words)
        expect(home.locator("output")).to_have_text(f"{sum(row['system'] == 'ou' for row in rows)} of {len(rows)} rows")
    home.get_by_label("Filter").fill("ou increments bhattacharyya")
    home.locator("tr[data-row]").click()
    first_input = page.locator("#lineage h4 + details > ul > li > details > summary").first
    expect(first_input).to_contain_text("baselines/increments/ou-seed0.h5, its own predictions")
    assert home.locator("th").all_inner_texts()[:3] == ["system", "rank", "forecaster"]
    expect(page.locator("#lineage p", has_text="Forecaster:")).to_contain_text("increments")
    assert page.locator("#lineage p", has_text="SmolLM2").count() == 0
    home.get_by_label("Filter").fill("ou bhattacharyya")
    home.locator("tr[data-row]", has=page.locator("td:nth-child(3)", has_text="SmolLM2-135M")).click()
    expect(page.locator("#lineage p", has_text="Model:")).to_contain_text(SMOLLM_REVISION)


def test_a_cell_of_a_map_names_its_solver_and_any_weights(visit, sent):
    cells = [row for row in table(sent / "figures/ode04.csv") if row["kind"] == "cell"]
    trained, classical = (next(row for row in cells if name in row["sources"]) for name in ("gpt2-2l", "euler"))
    page = visit(sent, f"#ode04/{trained['row']}")
    weights = "ode/models/linear-gpt2-2l-seed0/final.safetensors"
    expect(page.locator("#lineage p", has_text="Solver:")).to_contain_text("a GPT-2 of 2 layers")
    sha256 = records(sent)[weights]["outputs"][weights]
    expect(page.locator("#lineage p", has_text="Weights:")).to_contain_text(f"{weights} (SHA-256 {sha256[:12]}")
    page.evaluate(f"location.hash = 'ode04/{classical['row']}'")
    expect(page.locator("#lineage p", has_text="Solver:")).to_contain_text("Euler, which needs no training")
    assert page.locator("#lineage p", has_text="Weights:").count() == 0


def test_on_a_laptop_figures_are_legible_and_fit_when_enlarged_and_a_link_shows_the_title(visit, sent):
    page = visit(sent, "#dyn09", size={"width": 1280, "height": 800})
    expect(page.locator(".product:has(#dyn09) h3")).to_be_in_viewport(ratio=1)
    page.locator("#dyn09").evaluate("figure => figure.scrollIntoView()")  # as a browser does again while it loads
    expect(page.locator(".product:has(#dyn09) h3")).to_be_in_viewport(ratio=1)
    widths = page.locator("figure:visible").evaluate_all(
        "figures => figures.map(figure => [+figure.style.getPropertyValue('--inches'), figure.offsetWidth])"
    )
    assert all(pixels >= 90 * min(inches, 10) for inches, pixels in widths)
    page.locator("#dyn18 .enlarge").click()
    assert page.locator("#dyn18 .frame").evaluate("frame => frame.scrollWidth <= frame.clientWidth")


def test_a_fit_with_no_exponent_says_why_and_every_cell_of_a_map_can_be_picked(visit, sent):
    blank = next(row for row in table(sent / "fits.csv") if not row["alpha"])
    page = visit(sent, f"#fits/{blank['row']}")
    expect(page.locator("#lineage h3 + p")).to_have_text("40 states are too few for this fit")
    drawing = Drawing(sent, "ode04")
    assert drawing.picks(page, map(drawing.place, cells := drawing.marks("cell"))) == cells
    assert not [row for row in cells if "e-" in row["x"] + row["y"]]


@pytest.mark.parametrize("then", ["another click", "Escape"])
def test_a_slow_answer_replaces_nothing_newer(page, then):
    page.evaluate(
        """() => {
            const loaded = icldynLoaded;
            icldynLoaded = (table, data) =>
                table === "claims/ode_parts.csv" ? (window.release = () => loaded(table, data)) : loaded(table, data);
            document.querySelector("[data-rows-of=ode_claim_parts] [data-row]").click();
        }"""
    )
    page.wait_for_function("'release' in window")
    if then == "Escape":
        page.keyboard.press("Escape")
    else:
        page.locator("[data-rows-of=dynamics_claim_parts] [data-row='0']").dispatch_event("click")
        expect_row(page, "claims/dynamics_parts.csv", 0)
    state = "[location.hash, lineage.hidden, lineage.textContent]"
    before = page.evaluate(state)
    page.evaluate("async () => { release(); await new Promise((resolve) => setTimeout(resolve)); }")
    assert page.evaluate(state) == before


def test_rows_reach_the_page_as_text_and_a_missing_script_is_reported(visit, sent, tmp_path):
    (tmp_path / "report/data").mkdir(parents=True)
    shutil.copy(sent / report.PAGE, tmp_path / report.PAGE)
    page = visit(tmp_path, "#fits/0")
    expect(page.locator("#lineage")).to_contain_text("data/fits.js is missing")
    rows = [row | {"model": "<i>m</i>", "reduction": "<i>how</i>"} for row in table(sent / "fits.csv")]
    (tmp_path / report.data_path("fits.csv")).write_text(data_script(ResultsFolder(sent), "fits.csv", rows))
    page.evaluate("location.hash = 'fits/1'")
    expect(page.locator("#lineage")).to_contain_text("<i>how</i>")
    expect(page.locator("#fits tr[data-row='1']")).to_contain_text("<i>m</i>")
    assert page.locator("i").count() == 0


def test_with_the_authors_files_each_model_has_its_own_column_and_figure(
    visit, published_folder, tiny_folder, tmp_path
):
    (tmp_path / "theirs").mkdir()
    shutil.copy(published_folder / "markov_chain_0.pkl", tmp_path / "theirs")
    out = tmp_path / "out"
    changes = {"published": str(tmp_path / "theirs"), "dynamics": {"systems": ["markov"], "seeds": [0]}}
    snakemake(tiny_config(tiny_folder, out, figures=["dyn18", "dynamics_claims"], **changes))
    page = visit(out)
    expect(page.locator("#first-paper")).to_contain_text("tiny is not the paper’s model")
    expect(page.locator("#first-paper")).to_contain_text(f"{THEIRS} are from the authors’ own stored outputs")
    expect(page.locator("#dynamics_claims thead th")).to_have_text(["Claim", re.compile(THEIRS), re.compile("^tiny")])
    links = page.locator("#dynamics_claims tbody tr").first.locator(".to-figure")
    assert links.evaluate_all("links => links.map(link => link.hash)") == [f"#dyn18_{THEIRS}", "#dyn18"]
    assert not dead_links(page, out)
    expect(page.locator("#dyn18 + figure")).to_have_id(f"dyn18_{THEIRS}")
    expect(page.locator(f"#dyn18_{THEIRS} img")).to_be_visible()

    drawing = Drawing(out, f"dyn18_{THEIRS}")
    drawing.click(page, drawing.place(row := drawing.marks("line")[3]))
    expect_row(page, f"figures/dyn18_{THEIRS}.csv", row["row"])
    expect(page.locator("#lineage p", has_text="Model:")).to_contain_text(f"{THEIRS}, from the authors' stored outputs")
    (run,) = records(out)[f"figures/dyn18_{THEIRS}.csv"]["params"]["evidence"]["runs"]
    expect(page.locator("#lineage .seeds td").first).to_have_text(str(run["seed"]))
    assert not cut_off(visit(out, size=PHONE))
