import re
import shutil
import subprocess

import pytest
from support import table

from icldyn.report.manuscript import booktabs, numbers, tex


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


def test_the_papers_claims_and_our_harder_ones_have_macros_of_their_own(results):
    macros = dict(re.findall(r"newcommand\{\\(\w+)\}\{.*\} % (\S+),", (results / "manuscript/numbers.tex").read_text()))
    assert macros["dynamicsClaimOneSmolLMTwoOneThreeFiveMReading"] == "claims/dynamics.csv"
    assert macros["extendedClaimNineSmolLMTwoOneThreeFiveMReading"] == "claims/dynamics_extended.csv"


def test_a_printed_number_stays_on_its_side_of_the_bound():
    row = {"row": "0", "claim": "4", "model": "m", "measured": "4.003", "lo": "3.9996", "hi": "4.5"}
    row |= {"required": "above 2 and below 4", "verdict": "inconclusive", "reading": "inconclusive"}
    for text in (booktabs("claims/dynamics.csv", [row]), numbers({"claims/dynamics.csv": [row]})):
        assert re.findall(r"ensuremath\{(\d\.\d+)", text) == ["4.003", "3.9996", "4.50"]


def test_a_name_that_looks_like_a_number_stays_a_name():
    row = {"row": "0", "model": "1e3", "system": "ou", "surrogate": "truth", "distance": "1e3", "lo": "", "hi": ""}
    assert r"1e3 & ou & truth & \ensuremath{1.00\times10^{3}}" in booktabs("surrogates.csv", [row])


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
    assert len(files) == 13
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
