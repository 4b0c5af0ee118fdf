"""Reruns, in one quick test that CI also runs with the oldest and the newest Snakemake."""

import ast
import os
import re
import shutil

from local_hub import LocalHub
from support import ROOT, computed, records, serving, snakemake, tiny_config

LAB = """
import icldyn

module study:
    snakefile: icldyn.SNAKEFILE
    config: config

use rule * from study as study_*

rule mine:
    input: "out/series/ou-seed0.h5"
    output: "mine.h5"
    shell: "cp {input} {output}"
"""


def test_a_changed_setting_reruns_what_lies_below_it_and_nothing_else_does(tiny_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "Snakefile").write_text(LAB)
    out, mine = tmp_path / "out", tmp_path / "mine.h5"

    def run(*words, theta=0.5):
        dynamics = {"systems": ["ou", "brownian"], "parameters": {"ou": {"theta": theta}}}
        config, before = tiny_config(tiny_folder, "out", figures=["fits"], dynamics=dynamics), records(out)
        said = snakemake(config, "mine", "out/series/brownian-seed1.h5", "--cores", 2, *words, cwd=tmp_path).stdout
        return {path for path, record in records(out).items() if record != before.get(path)}, "Nothing to be" in said

    assert len(run()[0]) == 4
    first = mine.read_bytes()
    assert run("--dry-run", theta=1) == (set(), False)
    assert run() == (set(), True)
    shutil.rmtree(tmp_path / ".snakemake")
    assert run(theta=1) == ({"series/ou-seed0.h5", "series/ou-seed1.h5"}, False)
    assert first != mine.read_bytes() == (out / "series/ou-seed0.h5").read_bytes()
    os.utime(out / "series/brownian-seed0.h5")
    assert run(theta=1) == (set(), True)
    run()
    assert mine.read_bytes() == first


def test_every_rule_is_read_and_a_dry_run_downloads_nothing(tiny_folder, tmp_path):
    with serving(LocalHub().handler()) as address:  # it has none of the authors' files
        options = {"tree_url": None, "files_url": address}
        config = tiny_config(tiny_folder, tmp_path / "out", published="download", published_options=options)
        said = snakemake(config | {"figures": None}, "fits", "dyn09", "--dry-run").stdout
    assert {"simulate", "extract", "score", "draw"} <= set(re.findall(r"^(\w+) +\d+$", said, re.M))
    assert not (tmp_path / "out").exists()


def test_a_run_that_is_no_module_starts_and_ends_through_its_hooks(tiny_folder, tmp_path):
    config, series = tiny_config(tiny_folder, tmp_path / "out"), "series/brownian-seed0.h5"
    assert "is done" in snakemake(config, tmp_path / "out" / series).stdout
    forced = computed(tmp_path / "out", lambda: snakemake(config, tmp_path / "out" / series, "--force"))
    assert series in forced["simulate"]
    assert "icldyn keep" in snakemake(config, "fits", "--touch", check=False).stdout


def test_no_private_name_of_another_object_is_used_to_run_the_workflow():
    for file in (ROOT / "src/icldyn/study/start.py", ROOT / "src/icldyn/config/load.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Attribute) and node.attr.startswith("_") and not node.attr.endswith("__"):
                assert ast.unparse(node.value) == "self", f"{file.name}: {ast.unparse(node)}"
