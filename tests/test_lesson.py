"""The manual's first lesson and its worked examples, as they are written."""

import re
import runpy
import shlex

import pytest
from support import ROOT, command, table


def test_the_first_lesson(tmp_path):
    blocks, said = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/first-lesson.md").read_text("utf-8"), re.DOTALL), []
    for language, text in blocks:
        if language in ("python", "yaml"):
            (tmp_path / text.split()[1]).write_text(text)
        elif language == "sh":
            program, *words = shlex.split(text)
            words = [words[0].removesuffix(".py")] if program == "python" else [program, *words]
            said.append(command(*words, cwd=tmp_path).stdout)
    drawn, traced, printed = said
    (compared,) = table(tmp_path / "stock/comparisons.csv")
    shown = re.search(r"paper +SmolLM2-135M, told +(\S+) +(\S+) +(\S+)", drawn).groups()
    stored = [float(compared[f"late_ratio{end}"]) for end in ("", "_lo", "_hi")]
    assert [*map(float, shown)] == pytest.approx(stored, rel=0.005)
    assert "losses/SmolLM2-135M/stock-seed2-as-told.h5" in traced
    fits = {(row["prompt_format"], row["loss"], row["method"]): row for row in table(tmp_path / "stock/fits.csv")}
    alpha = float(fits["told", "bhattacharyya", "loglog"]["alpha"])
    assert float(re.search(r"alpha=(\S+),", printed)[1]) == pytest.approx(alpha, abs=1e-4)
    assert alpha < 0
    assert (tmp_path / "mine.png").stat().st_size


def test_the_transformer_of_the_example_comes_to_the_unigram_first(tmp_path):
    example = runpy.run_path(str(ROOT / "examples/chain_transformer.py"))
    late = example["main"](str(tmp_path / "curves.png"), measured_at=(0, 100), held_out=20)["late loss"]
    assert late["step 0"] > 1.5 * late["step 100"]
    assert late["step 100"] == pytest.approx(late["unigram"], rel=0.2)
    assert late["unigram"] > 2 * late["bigram"]


def test_the_guide_to_looking_inside_a_model():
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs/inside.md").read_text("utf-8"), re.DOTALL):
        exec(code, names)
    assert names["scores"].max() > 0.8
    late_loss, explained = names["late_loss"], names["explained"]
    assert late_loss["induction"] > 1.3 * max(late_loss["intact"], late_loss["control"])
    assert explained[0] < 0.01
    assert explained[20] > 0.5
