"""The manual against the reference results and itself."""

import re
import runpy

import pytest
from support import ROOT

from icldyn.analysis.catalogue import catalogue

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


def test_every_table_of_results_is_what_the_reference_results_give():
    script = runpy.run_path(str(ROOT / "docs/tables.py"))
    asked = [name for page in PAGES for name in re.findall(r"<!-- table: (\w+) -->", text_of(page))]
    assert sorted(asked) == sorted(script["TABLES"])
    for page in PAGES:
        assert text_of(page) == script["filled"](text_of(page)), f"run python docs/tables.py for {page.name}"


def test_the_gallery_has_each_figure_of_the_two_papers_and_a_sentence_on_it():
    entries = re.findall(
        r"<!-- figure: (\w+) -->.*?<!-- end -->\n\n[A-Z]", text_of(ROOT / "docs/gallery.md"), re.DOTALL
    )
    numbered = [name for name in catalogue() if re.fullmatch(r"(dyn|ode)\d+", name)]
    assert entries == numbered
    assert len(entries) == 34


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_reference_pictures_are_the_papers_and_those_that_a_page_shows():
    linked = {(page.parent / link).resolve() for page in PAGES for link in re.findall(r"\]\((\S+png)\)", text_of(page))}
    files = [*ROOT.glob("results/reference/**/*.*")]
    assert not [f for f in files if f.suffix == ".png" and f not in linked and not re.match(r"(dyn|ode)\d", f.name)]
    assert sum(file.stat().st_size for file in files) < 15e6
